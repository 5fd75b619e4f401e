"""Passes over each column of a table."""

from collections.abc import Callable, Iterable

from ...threads import map_tasks

_LONG = 50_000  # Rows. On shorter columns, threads would only wait for each other's Python.


def each_column[Column, Result](
    work: Callable[[Column], Result], columns: Iterable[Column], n: int
) -> list[Result]:
    """`work` on each column of n rows, and on threads if they are long."""
    return map_tasks(work, list(columns)) if n >= _LONG else list(map(work, columns))
