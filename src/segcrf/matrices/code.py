"""Writing LLVM code on Numba's arrays."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import NDArray

from segcrf.lattice.vector import broadcast
from segcrf.matrices.processor import LANES

Floats: TypeAlias = NDArray[np.float32]

INDEX, WORD, FLOAT = ir.IntType(64), ir.IntType(32), ir.FloatType()
# Fused multiply-adds, but no reordering, which Numba would allow an instruction that has no flags.
IN_ORDER = ("contract",)
# Callers leave out the first argument, which Numba supplies.
intrinsic: Callable[[Callable[..., Any]], Callable[..., None]] = extending.intrinsic


class Code(NamedTuple):
    """Works on contiguous arrays, and checks no index."""

    context: Any
    builder: Any

    def unpack(self, signature: Any, arguments: Any) -> list[Any]:
        return [
            self.context.make_array(kind)(self.context, self.builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def size(self, array: Any, axis: int) -> Any:
        return self.builder.extract_value(array.shape, axis)

    def address(self, array: Any, position: Any, *indices: Any) -> Any:
        for axis, index in enumerate(indices, 1):
            position = self.builder.add(self.builder.mul(position, self.size(array, axis)), index)
        return self.builder.gep(array.data, [position])

    def load(self, address: Any, lanes: int, item: Any = None) -> Any:
        """Fetch a vector of the array's own items, or of the same bits as another kind of `item`."""
        pointer = ir.VectorType(item or address.type.pointee, lanes).as_pointer()
        return self.builder.load(self.builder.bitcast(address, pointer), align=1)

    def store(self, vector: Any, address: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(address, vector.type.as_pointer()), align=1)

    def columns(self, width: Any) -> Iterator[tuple[int, Any]]:
        """Open a loop for each size of vector, which together cover a row. Yield its lanes, and its first column."""
        start = INDEX(0)
        for lanes in LANES, LANES // 2, 1:
            stop = self.builder.and_(width, INDEX(-lanes))
            with cgutils.for_range_slice(self.builder, start, stop, INDEX(lanes)) as (column, _):
                yield lanes, column
                self._leave_as_written()
            start = stop

    def multiply_add(self, left: Any, right: Any, addend: Any) -> Any:
        return self.builder.fadd(self.builder.fmul(left, right, flags=IN_ORDER), addend, flags=IN_ORDER)

    def clip(self, vector: Any, low: Any, high: Any, keeps_nan: bool) -> Any:
        compare = self.builder.fcmp_ordered if keeps_nan else self.builder.fcmp_unordered
        for sign, number in ("<", low), (">", high):
            limit = broadcast(self.builder, number, vector.type.count)
            vector = self.builder.select(compare(sign, vector, limit), limit, vector)
        return vector

    def _leave_as_written(self) -> None:
        """Unrolling loops of a few steps makes them slower, to compile and to run."""
        self.builder.function.attributes.add("optsize")
