"""Errors that quote what was given and what was expected."""

from torch import Tensor

from segcrf.errors import SegcrfError


def require_shape(name: str, tensor: Tensor, *shapes: tuple[int | str, ...]) -> None:
    """Refuse a tensor that has none of the shapes. A string in a shape names an axis that may have any size."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}.")
    if tensor.shape in shapes:
        return
    for shape in shapes:
        if len(shape) == tensor.dim() and all(
            isinstance(wanted, str) or wanted == size for wanted, size in zip(shape, tensor.shape, strict=True)
        ):
            return
    expected = " or ".join(str(tuple(shape)).replace("'", "") for shape in shapes)
    raise SegcrfError(f"{name} has shape {tuple(tensor.shape)}; expected {expected}.")
