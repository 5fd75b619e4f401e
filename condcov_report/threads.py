"""Threads over fixed blocks of work.

The blocks depend on the data alone and their results are combined in order, so no result depends
on the number of threads. `NUMBA_NUM_THREADS` sets that number; joblib's workers set it themselves.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property, reduce
from itertools import pairwise
from operator import add
from typing import Any, TypeVar

import numba
import scipy.linalg  # noqa: F401  Loads scipy's own BLAS, so that the controller sees it.
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK_VALUES = 2**15  # A block of this many doubles stays in a core's own cache.
_MAX_BLOCK_VALUES = 2**21
_TASK_VALUES = 2**17  # Less work than this does not repay waking a thread.
_MAX_TASKS = 16


class _State:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.threads: int = vars(numba.config)["NUMBA_NUM_THREADS"]
        self.pool = ThreadPoolExecutor(self.threads)
        self.lock = threading.Lock()
        self.holders: set[int] = set()
        self.limit: Any = None


_state = _State()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_state.reset)  # A child inherits the pool but no threads.


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _set_blas_threads(counts: list[int]) -> None:
    """Through the libraries' own calls, which take a tenth of the time of a `limit`."""
    for library, count in zip(_blas().lib_controllers, counts, strict=True):
        library.set_num_threads(count)
        # A recent threadpoolctl ignores other threads' limits until this one lets go of OpenBLAS.
        if release := getattr(library, "clear_controlling_thread", None):
            release()


def _held() -> bool:
    return threading.get_ident() in _state.holders


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread, whose rounding is reproducible. Nests, also across threads.

    Some builds of BLAS have a limit for each thread and others one for the process. So every thread
    sets it on its way in, and only the last one out restores it.
    """
    thread = threading.get_ident()
    if thread in _state.holders:
        yield
        return
    with _state.lock:
        if not _state.holders:
            _state.limit = [library.num_threads for library in _blas().lib_controllers]
        _set_blas_threads([1] * len(_state.limit))
        _state.holders.add(thread)
    try:
        yield
    finally:
        with _state.lock:
            _state.holders.discard(thread)
            if not _state.holders:
                _set_blas_threads(_state.limit)


class lazy(cached_property[Result]):
    """A result that is computed on first use, and then under `serial_blas` like the fit."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        super().__init__(serial_blas()(compute))


def thread_count() -> int:
    return _state.threads


def map_tasks(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]`, on the package's threads. `work` may call it again."""
    if len(items) == 1:
        if _held():  # Small fits come here often, and entering the context again takes time.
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


def total(parts: Iterable[Result]) -> Result:
    """The sum of arrays, from first to last."""
    return reduce(add, parts)


def sum_blocks(work: Callable[[slice], Result], n: int, p: int) -> Result:
    """The sum of `work(rows)` over cache-sized blocks of n rows of p values, on threads."""
    if 0 < n * p <= _BLOCK_VALUES and _held():
        return work(slice(0, n))
    return total(map_tasks(lambda rows: total(map(work, blocks(rows, p))), split_rows(n, p)))
