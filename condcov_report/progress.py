"""A progress bar for long loops, drawn on a terminal only."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_hidden = ContextVar("hidden", default=False)


@contextmanager
def without_bars() -> Iterator[None]:
    """Draw no bar in here: for work that is itself one step of a bar."""
    token = _hidden.set(True)
    try:
        yield
    finally:
        _hidden.reset(token)


def track[Item](items: Iterable[Item], *, total: int | None = None, label: str) -> Iterator[Item]:
    """Yield the items under a bar on standard error, which vanishes at the end."""
    if _hidden.get() or sys.stderr is None or not sys.stderr.isatty():
        yield from items
        return
    from rich import markup, progress
    from rich.console import Console

    with progress.Progress(
        *progress.Progress.get_default_columns(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,  # Results printed meanwhile may be on their way to a file.
    ) as bar:
        yield from bar.track(items, total=total, description=markup.escape(label))
