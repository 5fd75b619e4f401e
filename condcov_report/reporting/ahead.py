"""A model's slowest result, computed in a copy of this process while the report gets on.

Only the command line allows it. A notebook or a server may hold threads and locks that a copy
would inherit in mid-use, and only Linux makes such copies safely.
"""

import atexit
import os
import pickle
import select
import signal
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from .. import registry

Chores = Iterable[Callable[[], object]]
_allowed = False


def allow() -> None:
    """Let reports use a second core, if there is one."""
    global _allowed
    _allowed = sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1


def _slow_results(results: Iterable[Any]) -> list[tuple[Any, str]]:
    entries = ((result, registry.entry_of(result)) for result in results)
    return [
        (result, entry.slow)
        for result, entry in entries
        if entry and entry.slow and entry.slow not in vars(result)
    ]


def _compute(wanted: list[tuple[Any, str]], answer: int) -> None:
    """In the copy. After an error or a warning it answers nothing, and the original meets it."""
    try:
        with warnings.catch_warnings(record=True) as raised, open(answer, "wb") as pipe:
            values = [getattr(result, name) for result, name in wanted]
            if not raised:
                pickle.dump(values, pipe)
    finally:
        os._exit(0)


def start(results: Iterable[Any]) -> Callable[[Chores], None] | None:
    """Start on the results that the registry calls slow.

    The function returned waits for them, and does chores for as long as they have not come.
    """
    wanted = _slow_results(results) if _allowed else []
    if not wanted:
        return None
    reading, writing = os.pipe()
    try:
        with warnings.catch_warnings(action="ignore"):  # Of threads, which are idle here.
            child = os.fork()
    except OSError:
        os.close(reading)
        os.close(writing)
        return None
    if not child:
        _compute(wanted, writing)
    os.close(writing)

    def stop() -> None:
        atexit.unregister(stop)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)

    def collect(chores: Chores) -> None:
        for chore in chores:
            if not select.select([reading], [], [], 0)[0]:
                chore()
        with open(reading, "rb") as pipe, suppress(EOFError, pickle.UnpicklingError):
            for (result, name), value in zip(wanted, pickle.load(pipe), strict=True):
                setattr(result, name, value)
        stop()

    atexit.register(stop)
    return collect
