"""Every estimator and kind of result, named once, with what the other layers do with it.

Registrations hold only strings, so that a module is imported when it is first used. A place is
written "module:name", with the module relative to this package.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Registration:
    """One class of results.

    Attributes
    ----------
    name, module : the class, and the module that defines it
    result_name : its default name in the JSON and the .rds
    estimator : whether users fit it, so that it is a public name and a choice in analysis files
    method : the method's name within a sentence
    sections : the modules of `reporting.sections` whose `build` serves it, in order. The default
        shows its tables as they are.
    figures : each kind of figure and its function in `plotting`. The first is the default.
    method_text : the function that writes its full methods
    probe : the function from a fitted model to the `Probe` that the rate diagnostics follow
    r_comparison : the function from a fitted model to its comparisons with R
    slow : a result that is computed on first use, and is worth a second process
    """

    name: str
    module: str
    result_name: str
    estimator: bool = False
    method: str = ""
    sections: tuple[str, ...] = ("plain",)
    figures: Mapping[str, str] = field(default_factory=dict)
    method_text: str | None = None
    probe: str | None = None
    r_comparison: str | None = None
    slow: str | None = None


def _figures(module: str, *kinds: str) -> dict[str, str]:
    return {kind: f"plotting.{module}:{kind}" for kind in kinds}


_DIRECTIONS = _figures("directions", "response", "scree", "loadings", "plane")
_SELECTION = _figures("selection", "elimination", "hidden")
_COVARIANCE = {"covariance": "plotting.covariance:matrix", **_figures("covariance", "explained")}
_CURVES = _figures("covariance", "curves")


def _forward(name: str, module: str, result_name: str) -> Registration:
    return Registration(
        name,
        module,
        result_name,
        estimator=True,
        method="forward regression on a few directions",
        sections=("forward",),
        slow="comparison_",
        figures=_figures("forward", "link", "loadings", "profile", "plane", "held_out", "residuals")
        | _figures("time_series", "lags"),
        r_comparison="rbridge.forward:comparisons",
        probe="diagnostics.probes.forward:ForwardProbe",
    )


def _moment_method(
    name: str, module: str, method: str, matrix: str, probe: str = "MomentProbe"
) -> Registration:
    return Registration(
        name,
        f"reduction.classical.{module}",
        name.lower(),
        estimator=True,
        method=method,
        sections=("directions", "hidden", "selection"),
        figures=_DIRECTIONS | _SELECTION | _CURVES,
        method_text=f"reporting.sections.method_text:{matrix}",
        probe=f"diagnostics.probes.moments:{probe}",
        r_comparison="rbridge.sliced:comparisons",
    )


_ENTRIES = (
    _forward("DirectionRegressor", "forward.regressor", "directions"),
    _forward("DirectionClassifier", "forward.classifier", "class_directions"),
    Registration(
        "ConditionalCovariance",
        "covariance.estimator",
        "conditional_covariance",
        estimator=True,
        method="kernel estimation of the conditional covariance",
        sections=("covariance",),
        figures=_COVARIANCE | _CURVES,
        probe="diagnostics.probes.kernel:CovarianceProbe",
        r_comparison="rbridge.kernel:comparisons",
    ),
    Registration(
        "KernelSIR",
        "reduction.kernel_sir",
        "kernel_sir",
        estimator=True,
        method="kernel inverse regression",
        sections=("directions", "hidden", "selection", "covariance"),
        figures=_DIRECTIONS | _SELECTION | _COVARIANCE | _CURVES,
        method_text="reporting.sections.method_text:kernel_matrix",
        probe="diagnostics.probes.kernel:KernelProbe",
        r_comparison="rbridge.kernel:comparisons",
    ),
    _moment_method("SIR", "sir", "sliced inverse regression", "sliced_means", "MeansProbe"),
    _moment_method("SAVE", "save", "sliced average variance estimation", "sliced_covariances"),
    _moment_method(
        "PHD", "phd", "the method of principal Hessian directions", "hessian", "HessianProbe"
    ),
    replace(
        _moment_method("IRE", "ire", "inverse regression estimation", "discrepancy"),
        probe="diagnostics.probes.kernel:DirectionsProbe",
        r_comparison="rbridge.ire:comparisons",
    ),
    Registration(
        "SparseSIR",
        "reduction.sparse.estimator",
        "sparse_sir",
        estimator=True,
        method="sparse inverse regression",
        sections=("sparse", "directions"),
        figures=_DIRECTIONS | _figures("sparse", "stability", "path") | _CURVES,
        probe="diagnostics.probes.kernel:SparseProbe",
    ),
    Registration(
        "TimeSeriesSIR",
        "reduction.series.estimator",
        "time_series_sir",
        estimator=True,
        method="kernel inverse regression",
        sections=("time_series", "directions", "hidden", "selection", "covariance"),
        figures=_figures("time_series", "importance", "lags")
        | _DIRECTIONS
        | _SELECTION
        | _COVARIANCE
        | _CURVES,
        method_text="reporting.sections.method_text:kernel_matrix",
        probe="diagnostics.probes.kernel:SeriesProbe",
        r_comparison="rbridge.kernel:comparisons",
    ),
    Registration(
        "VaryingCoefficientRegressor",
        "varying.estimator",
        "varying_coefficients",
        estimator=True,
        method="a varying-coefficient model",
        sections=("varying",),
        figures=_figures("varying", "curves", "trend", "bends", "effects")
        | _figures("varying_checks", "path", "stability", "residuals", "influence"),
        probe="diagnostics.probes.varying:VaryingProbe",
        r_comparison="rbridge.varying:comparisons",
    ),
    Registration("Choices", "analysis.plan", "choices", sections=("choices",)),
    Registration(
        "ConvergenceDiagnostics",
        "diagnostics.convergence",
        "convergence_diagnostics",
        sections=("diagnostics",),
        figures=_figures("rates", "rate", "sensitivity", "decay"),
    ),
    Registration(
        "RateStudy",
        "diagnostics.simulation.study",
        "rate_study",
        sections=("rates",),
        figures=_figures("rates", "errors", "selection"),
    ),
    Registration("RCheck", "rbridge.comparison", "rcheck", sections=("rcheck",)),
)

ENTRIES = {entry.name: entry for entry in _ENTRIES}
ESTIMATORS = tuple(entry.name for entry in _ENTRIES if entry.estimator)

# The package's public names, and the place of each.
PUBLIC = {name: f"{ENTRIES[name].module}:{name}" for name in ESTIMATORS} | {
    place.partition(":")[2]: place
    for place in (
        "analysis.runner:run_analysis",
        "data.files:read_table",
        "diagnostics.convergence:convergence_diagnostics",
        "diagnostics.simulation.study:simulate_rates",
        "errors:DataWarning",
        "errors:InputError",
        "plotting.kinds:plot",
        "rbridge.compare:compare_with_r",
        "reporting.report:Report",
    )
}


def load(place: str) -> Any:
    """What "module:name" names, or the module itself if there is no colon."""
    path, _, name = place.partition(":")
    module = import_module(f".{path}", __package__)
    return getattr(module, name) if name else module


def _own_entry(cls: type) -> Registration | None:
    return ENTRIES.get(cls.__name__) if cls.__module__.startswith(f"{__package__}.") else None


def entry_of(result: object) -> Registration | None:
    """The entry of a result's class or, for a user's subclass, of its nearest ancestor."""
    return next(filter(None, map(_own_entry, type(result).__mro__)), None)


def is_a(result: object, *names: str) -> bool:
    """Whether a result is of one of these registered classes, without importing them."""
    entries = filter(None, map(_own_entry, type(result).__mro__))
    return any(entry.name in names for entry in entries)


def default_name(result: object) -> str:
    """A result's name in the JSON. That of a user's class is the class's name in snake case."""
    if entry := _own_entry(type(result)):
        return entry.result_name
    words = type(result).__name__.replace("Regressor", "s")
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", words).lower()
