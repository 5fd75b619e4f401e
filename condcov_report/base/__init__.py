"""The faces that every estimator shares."""

from .estimator import Estimator, TakesWeights
from .inference import wald_table
from .options import Number, check_option, declares_options
from .sampling import ClusterOptions, SamplingOptions
from .summary import Summary

__all__ = [
    "ClusterOptions",
    "Estimator",
    "Number",
    "SamplingOptions",
    "Summary",
    "TakesWeights",
    "check_option",
    "declares_options",
    "wald_table",
]
