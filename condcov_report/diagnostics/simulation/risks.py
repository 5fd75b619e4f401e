"""How far fits to simulated data are from the truth, as inner products of their errors.

Errors of independent replications have the squared bias for their mean product. So a few fits at a
time give bias and variance apart, and no mean of p × p matrices is ever held.
"""

import warnings
from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from sklearn.base import clone

from ...errors import DataWarning
from .design_types import Design, VaryingDesign

_GRID = (np.arange(50) + 0.5) / 50  # Quantiles of the index, at which curves are compared.


class Factored(NamedTuple):
    """The matrix F Fᵀ."""

    factor: np.ndarray


class Target(NamedTuple):
    """A quantity's truth, its estimate from a fit, and what its sum of squares is divided by."""

    truth: Any
    estimate: Callable[[Any], Any]
    divisor: float = 1.0


def targets(model: Any, design: Design | VaryingDesign) -> dict[str, Target]:
    """What this fitted model estimates of what the design knows, by name."""
    if isinstance(design, VaryingDesign):
        return _varying_targets(design)
    found = {}
    truth = design.covariance if design.factor is None else Factored(design.factor)
    if truth is not None and hasattr(model, "covariance_"):
        p = len(model.columns_)
        whole = getattr(model, "regularization", None) is not None
        found["matrix" if whole else "entries"] = Target(truth, _covariance, p if whole else p * p)
    if design.dimension and hasattr(model, "components_"):

        def projection(fit: Any) -> Factored:
            # The true number of directions, so that this error stays apart from that of choosing.
            d = design.dimension
            if hasattr(fit, "spectrum_"):
                leading = fit.data_.widen(fit.spectrum_.loadings(d)[0])
            elif fit.n_components_ == d:
                leading = fit.components_
            else:
                leading = clone(fit).set_params(n_components=d).fit_data(fit.data_).components_
            return Factored(linalg.orth(leading.T) if len(leading) else leading.T)

        true = linalg.orth(np.atleast_2d(np.asarray(design.directions, dtype=float)).T)
        found["directions"] = Target(Factored(true), projection)
    return found


def _covariance(fit: Any) -> Any:
    # A column that was constant in this sample has NaN, and no variance to explain.
    matrix = fit.covariance_
    return np.nan_to_num(matrix) if isinstance(matrix, np.ndarray) else matrix


def _varying_targets(design: VaryingDesign) -> dict[str, Target]:
    at = np.quantile(design.sample(20_000)[0][design.index], _GRID, method="inverted_cdf")
    true = design.curves(at)

    def target(terms: list[str]) -> Target:
        def estimate(fit: Any) -> np.ndarray:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DataWarning)  # A sample may not span the grid.
                return fit.coefficients(at).reindex(columns=terms, fill_value=0.0).to_numpy()

        return Target(true[terms].to_numpy(), estimate, len(at))

    curves = [term for term, verdict in design.structure.items() if verdict == "varying"]
    # The intercept varies with any predictor, so it is never estimated as a constant beside one.
    constants = [term for term in design.constants if term != "Intercept" or not curves]
    named = {"curves": curves, "constants": constants}
    return {name: target(terms) for name, terms in named.items() if terms}


def selected_rightly(fit: Any, design: Design | VaryingDesign) -> float:
    """1 if every predictor's verdict, or the number of directions, is right. NaN if not chosen."""
    if isinstance(design, VaryingDesign):
        terms = design.structure.keys() - {"Intercept"}
        right = all(fit.structure_.get(term, "zero") == design.structure[term] for term in terms)
        return float(right) if fit.structure == "auto" else np.nan
    if design.dimension is None or getattr(fit, "n_components", None) != "auto":
        return np.nan
    return float(fit.n_components_ == design.dimension)


def error_products(estimates: Sequence[Any], target: Target) -> np.ndarray:
    """⟨a − truth, b − truth⟩ for each two estimates, over the target's divisor."""
    items = [target.truth, *estimates]
    gram = np.empty((len(items), len(items)))
    for i, j in combinations_with_replacement(range(len(items)), 2):
        gram[i, j] = gram[j, i] = _inner(items[i], items[j])
    return (gram[1:, 1:] - gram[:1, 1:] - gram[1:, :1] + gram[0, 0]) / target.divisor


def _inner(a: Any, b: Any) -> float:
    """Σ a_ij b_ij, for full, sparse and factored matrices."""
    if not isinstance(a, Factored):
        return float((a * b).sum())
    if isinstance(b, Factored):
        return float(np.sum((a.factor.T @ b.factor) ** 2))
    return float(np.sum(a.factor * (b @ a.factor)))
