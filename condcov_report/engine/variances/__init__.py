"""From rows' scores to a covariance, its degrees of freedom, and the units of folds and resamples.

A new kind of variance is one file with a subclass of `Variance`, and one line in `VARIANCES`.
"""

from ...data import ModelData
from .axis import is_evenly_spaced
from .base import Resample, Variance
from .clustered import Clustered
from .correlation import WorkingCorrelation
from .independent import Independent
from .long_run import LongRun
from .rows import Rows
from .serial import SerialCorrelation, along_index, serial_correlation
from .survey import Survey
from .wald import Test, inflation, rao_scott_test, wald_test

# The first whose role the data has is used. All of them take sampling weights and repeats.
VARIANCES: tuple[type[Variance], ...] = (Clustered, LongRun, Survey, Independent)


def variance_roles() -> list[str]:
    """The options that name a column and so choose a variance, such as "cluster"."""
    return [variance.role for variance in VARIANCES if variance.role]


def variance_of(data: ModelData) -> Variance:
    """The variance that the data's roles ("cluster", "time", "sampling_weights") call for."""
    return next(v for v in VARIANCES if v.role is None or v.role in data.roles).of(data)


__all__ = [
    "VARIANCES",
    "Clustered",
    "Independent",
    "LongRun",
    "Resample",
    "Rows",
    "SerialCorrelation",
    "Survey",
    "Test",
    "Variance",
    "WorkingCorrelation",
    "along_index",
    "inflation",
    "is_evenly_spaced",
    "rao_scott_test",
    "serial_correlation",
    "variance_of",
    "variance_roles",
    "wald_test",
]
