"""Threads over fixed blocks of work.

The blocks depend on the data alone and their results are combined in order, so no result depends
on the number of threads. `NUMBA_NUM_THREADS` sets that number; joblib's workers set it themselves.
"""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cache, cached_property, reduce
from itertools import pairwise
from operator import add
from typing import TYPE_CHECKING, Any

import numba
import scipy.linalg  # noqa: F401  Loads scipy's own BLAS, so that the controller sees it.
from threadpoolctl import ThreadpoolController

_BLOCK_VALUES = 2**15  # A block of this many doubles stays in a core's own cache.
_MAX_BLOCK_VALUES = 2**21  # Bounds the memory of a block of very wide rows.
_TASK_VALUES = 2**17  # Less work than this does not repay waking a thread.
_MAX_TASKS = 16  # Each task holds a partial sum, and passes are bound by memory before this.


class _State:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.threads: int = vars(numba.config)["NUMBA_NUM_THREADS"]
        self.pool = ThreadPoolExecutor(self.threads)
        self.lock = threading.Lock()
        self.holders: dict[int, int] = {}  # How often each thread has entered `serial_blas`.
        self.limited: list[tuple[Any, int]] = []  # Each library's own number of threads.


_state = _State()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_state.reset)  # A child inherits the pool but no threads.


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _set_threads(counts: list[tuple[Any, int]]) -> None:
    """Through the libraries' own calls, which take a tenth of the time of a `limit`."""
    for library, count in counts:
        library.set_num_threads(count)
    # A recent threadpoolctl ignores other threads' limits until this one lets go of OpenBLAS.
    for kind in {type(library) for library, _ in counts}:
        if release := getattr(kind, "clear_controlling_thread", None):
            release()


def _held() -> bool:
    return threading.get_ident() in _state.holders


class serial_blas(ContextDecorator):
    """Keep BLAS on one thread, whose rounding is reproducible. Nests, also across threads.

    Some builds of BLAS have a limit for each thread and others one for the process. So every thread
    sets it on its way in, and only the last one out restores it.
    """

    def __enter__(self) -> None:
        thread, holders = threading.get_ident(), _state.holders
        if thread in holders:
            holders[thread] += 1
            return
        with _state.lock:
            counts = [(library, library.get_num_threads()) for library in _blas().lib_controllers]
            if limited := [(library, count) for library, count in counts if count != 1]:
                _set_threads([(library, 1) for library, _ in limited])
            if not holders:
                _state.limited = limited
            holders[thread] = 1

    def __exit__(self, *_: object) -> None:
        thread, holders = threading.get_ident(), _state.holders
        if holders.get(thread, 1) > 1:  # A forked child has no record of its parent's entries.
            holders[thread] -= 1
            return
        with _state.lock:
            holders.pop(thread, None)
            if not holders and _state.limited:
                _set_threads(_state.limited)


class on_first_use[Result](cached_property[Result]):
    """A result that is computed on first use, and then under `serial_blas` like the fit."""

    if not TYPE_CHECKING:  # The parent's overloads describe this method too.

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            if _held():  # Small fits come here often, and entering again takes time.
                value = self.func(instance)
            else:
                with serial_blas():
                    value = self.func(instance)
            instance.__dict__[self.attrname] = value
            return value


def thread_count() -> int:
    return _state.threads


def map_tasks[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]`, on the package's threads. `work` may call it again."""
    if len(items) == 1:
        if _held():
            return [work(items[0])]
        with serial_blas():
            return [work(items[0])]
    results: dict[int, Result] = {}
    waiting = list(reversed(range(len(items))))

    @serial_blas()
    def drain() -> None:
        while True:
            try:
                index = waiting.pop()
            except IndexError:
                return
            results[index] = work(items[index])

    # The caller works too, and waits only for helpers that began: a full pool cannot deadlock.
    with serial_blas():
        helpers = [_state.pool.submit(drain) for _ in range(min(_state.threads, len(items)) - 1)]
        try:
            drain()
        finally:
            waiting.clear()
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return [results[index] for index in range(len(items))]


def split_rows(n: int, p: int, most: int = _MAX_TASKS) -> list[slice]:
    """Equal ranges of n rows of p values, one a task: a power of two of them, at most `most`."""
    # Each task may hold a p × p partial sum, which its rows must outweigh.
    if n * p < 2 * _TASK_VALUES:
        return [slice(0, n)]
    count = max(1, min(n * p // _TASK_VALUES, n // (4 * p + 1), most, _MAX_TASKS))
    count = 1 << (count.bit_length() - 1)
    return [slice(a, b) for a, b in pairwise(n * i // count for i in range(count + 1))]


def blocks(rows: slice, p: int) -> list[slice]:
    """A task's rows in cache-sized blocks, each tall enough for BLAS to run at full speed."""
    width = max(p, 1)
    step = max(_BLOCK_VALUES // width, min(256, _MAX_BLOCK_VALUES // width), 1)
    return [slice(a, min(a + step, rows.stop)) for a in range(rows.start, rows.stop, step)]


def total[Result](parts: Iterable[Result]) -> Result:
    """The sum of arrays, from first to last."""
    return reduce(add, parts)


def sum_blocks[Result](work: Callable[[slice], Result], n: int, p: int) -> Result:
    """The sum of `work(rows)` over cache-sized blocks of n rows of p values, on threads."""
    if 0 < n * p <= _BLOCK_VALUES and _held():
        return work(slice(0, n))
    return total(map_tasks(lambda rows: total(map(work, blocks(rows, p))), split_rows(n, p)))
