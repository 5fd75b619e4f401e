"""The faces that every estimator shares."""

from .directions import DirectionEstimator
from .estimator import Estimator, TakesWeights, warn_at_caller
from .inference import tube_quantile, wald_table
from .options import Number, check_option, declares_options
from .sampling import ClusterOptions, SamplingOptions
from .summary import Summary

__all__ = [
    "ClusterOptions",
    "DirectionEstimator",
    "Estimator",
    "Number",
    "SamplingOptions",
    "Summary",
    "TakesWeights",
    "check_option",
    "declares_options",
    "tube_quantile",
    "wald_table",
    "warn_at_caller",
]
