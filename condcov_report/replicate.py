"""Seeded replications on joblib's workers.

Each replication has a generator of its own, spawned from `random_state`, and BLAS on one thread.
So the results depend on neither the number of workers nor the backend.
"""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral
from operator import call

import numpy as np

from . import progress
from .errors import InputError
from .threads import serial_blas

Seed = int | Sequence[int] | np.random.Generator | None


def generator(random_state: Seed) -> np.random.Generator:
    """numpy's generator for a seed. A generator is returned as it is; None seeds afresh."""
    if isinstance(random_state, np.random.RandomState):  # scikit-learn's kind cannot spawn.
        random_state = random_state.randint(2**31, size=4).tolist()
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"random_state must be a whole number from 0 up, not {random_state!r}."
        ) from error


def replicate[Result](
    work: Callable[[np.random.Generator], Result],
    count: int,
    *,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    label: str = "Replications",
) -> list[Result]:
    """`work(rng)`, `count` times. A larger count repeats the results of a smaller one first."""
    return replicate_each(
        lambda _, rng: work(rng),
        range(count),
        random_state=random_state,
        n_jobs=n_jobs,
        label=label,
    )


def replicate_each[Item, Result](
    work: Callable[[Item, np.random.Generator], Result],
    items: Sequence[Item],
    *,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    label: str = "Replications",
) -> list[Result]:
    """`work(item, rng)` for each item, in the items' order.

    `n_jobs` is joblib's: −1 uses every core, and None one, unless `joblib.parallel_config` has
    chosen a backend such as Dask's.
    """
    from joblib import Parallel, delayed, wrap_non_picklable_objects
    from joblib.parallel import get_active_backend

    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    seeds = generator(random_state).spawn(len(items))
    tasks = [partial(_run, work, item, rng) for item, rng in zip(items, seeds, strict=True)]
    streams = get_active_backend()[0].supports_return_generator
    if not streams:  # The multiprocessing backend, which cannot pickle a closure either.
        tasks = [wrap_non_picklable_objects(task, keep_wrapper=False) for task in tasks]
    parallel = Parallel(n_jobs=n_jobs, return_as="generator" if streams else "list")
    results = parallel(delayed(call)(task) for task in tasks)
    return list(progress.track(results, total=len(items), label=label))


def _run[Item, Result](
    work: Callable[[Item, np.random.Generator], Result], item: Item, rng: np.random.Generator
) -> Result:
    with serial_blas(), progress.without_bars():
        return work(item, rng)
