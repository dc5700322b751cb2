"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_IS_HIDDEN = ContextVar("progress_is_hidden", default=False)


@contextmanager
def no_progress() -> Iterator[None]:
    """For a part of some work that has a bar of its own."""
    token = _IS_HIDDEN.set(True)
    try:
        yield
    finally:
        _IS_HIDDEN.reset(token)


@contextmanager
def progress_bar(has_end: bool = True) -> Iterator[Callable[[str, float | None], None]]:
    """Yield a function to call with a caption and the share done, if known. Only a terminal or notebook shows it."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        "left" * has_end,
    )
    shown = (console.is_interactive or console.is_jupyter) and not _IS_HIDDEN.get()
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4, disable=not shown
    ) as bar:
        task = bar.add_task("Starting", total=1 if has_end else None)
        yield lambda caption, share: bar.update(task, description=caption, completed=share)
