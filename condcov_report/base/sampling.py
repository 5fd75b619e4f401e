"""The options that say how the rows were sampled. Each names a column, which gets that role."""

import numpy as np

from ..engine.variances import variance_roles
from .estimator import TakesWeights
from .options import Number, check_option, declares_options

_POSITION = Number(-np.inf, whole=True)


def check_column(option: str, value: object) -> None:
    """Refuse anything but None, or a column's name or position."""
    check_option(option, value, None, str, _POSITION)


@declares_options
class ClusterOptions(TakesWeights):
    """
    Parameters
    ----------
    cluster : None, or the name or position of a column
        Rows that share its value may depend on one another, as the visits of one patient do.
    sampling_weights : None, or the name or position of a column
        One over each row's chance of being sampled. Standard errors are then design-based.
    """

    cluster: str | int | None = None
    sampling_weights: str | int | None = None

    def check_options(self) -> None:
        super().check_options()
        check_column("cluster", self.cluster)
        check_column("sampling_weights", self.sampling_weights)

    def roles(self) -> dict[str, str | int]:
        named = {"cluster": self.cluster, "sampling_weights": self.sampling_weights}
        return super().roles() | {role: key for role, key in named.items() if key is not None}


def with_variance_options[Class: type](cls: Class) -> Class:
    """Give the class an option for each registered variance's column, unless it has one."""
    for role in variance_roles():
        if not hasattr(cls, role):
            cls.__annotations__[role] = str | int | None
            setattr(cls, role, None)
    return cls


@declares_options
@with_variance_options
class SamplingOptions(ClusterOptions):
    """
    Parameters
    ----------
    time : None, or the name or position of a column
        Dates or numbers that order the rows. Variances are then long-run ones, and folds only
        look ahead.

    The other options are those of `ClusterOptions`.
    """

    time: str | int | None = None

    def check_options(self) -> None:
        super().check_options()
        for role in variance_roles():
            check_column(role, getattr(self, role))

    def roles(self) -> dict[str, str | int]:
        named = {role: getattr(self, role) for role in variance_roles()}
        return super().roles() | {role: key for role, key in named.items() if key is not None}
