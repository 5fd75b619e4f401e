"""The final fit of the textbook estimator, with its sandwich errors."""

import numpy as np

from ..engine.irls import Iterate, irls
from ..engine.terms.scales import spread_out
from ..engine.variances import Variance
from ..engine.variances.base import MOST_LEVERAGE
from .cells import Cells, cell_coefficients
from .curves import Curves, StructureFit, covariance_root
from .inputs import VARYING, FitOptions
from .local import (
    KERNEL,
    KERNEL_SD,
    CellMoments,
    ProfileFit,
    choose_bandwidth,
    local_columns,
    profile_fit,
    pseudo_inverse,
    regularised,
    singular,
    window_moments,
)
from .pilot import Pilot
from .proposals import Windows
from .solving import dispersion_at

_CV_BANDWIDTHS = np.geomspace(0.1, 6.0, 25)  # Multiples of n^(−1/5).
# The covariance is found at so many anchors, for so many values of curves in all, and interpolated.
_ERROR_ANCHORS, _LEAST_ERROR_ANCHORS, _ERROR_VALUES = 50, 12, 400


def cross_validated(pilot: Pilot, verdicts: np.ndarray, degree: int) -> float:
    """The one bandwidth that suits these verdicts best, on the scale from 0 to 1."""
    working, problem = pilot.working, pilot.parts.problem
    cells, moments = working.design.cells, working.moments
    if pilot.clipped:
        moments = cells.moments(problem.weights, problem.outcome.y).cells
    local = CellMoments(cells, moments * (problem.n / pilot.parts.mass))
    grid = (_CV_BANDWIDTHS * problem.n**-0.2).clip(2 / max(cells.count, 50))
    return choose_bandwidth(local, verdicts, degree, grid)[0]


def fit_local(
    pilot: Pilot, windows: Windows, verdicts: np.ndarray, options: FitOptions, variance: Variance
) -> StructureFit:
    """Local polynomials with one bandwidth. Other families than the Gaussian use local scoring."""
    cells, fine, h = windows.anchored, windows.fine, windows.h
    problem, outcome = cells.problem, cells.problem.outcome
    varying = problem.columns_of(verdicts == VARYING)
    used = local_columns(varying, problem.columns + 1, options.degree)

    def step(weights: np.ndarray, response: np.ndarray) -> Iterate:
        local = CellMoments(cells, cells.moments(weights, response).cells)
        near = local if fine is cells else CellMoments(fine, fine.moments(weights, response).cells)
        sums = window_moments(near, cells.anchors, h)
        thin = singular(sums, used)
        unsettled = int(singular(sums[thin], varying).sum())
        sums[thin] = regularised(local, sums[thin])
        fit = profile_fit(local, sums, verdicts, options.degree)
        parts, own = _rows(cells, fit, response)
        residuals = parts[:, -1] - parts[:, :-1] @ fit.constants
        kept = fit, parts[:, :-1], own, residuals, unsettled
        return Iterate(fit.values, response - residuals, np.empty(0), kept)

    found = irls(outcome, problem.weights, step, pilot.fit.eta, tolerance=1e-6)
    fit, parts, own, residuals, unsettled = found.step.solution
    influence = parts @ pseudo_inverse(fit.gram[:-1, :-1], problem.n)
    leverage = (found.weights * (own + np.einsum("ij,ij->i", influence, parts))).clip(0, 1)
    dispersion = dispersion_at(pilot.working.design, found.step.eta, fit.df)
    if variance.repeats is None:  # A row that is fitted exactly is given the average noise.
        typical = (1 - MOST_LEVERAGE) * np.sqrt(dispersion / found.weights)
        residuals = np.where(leverage > MOST_LEVERAGE, typical, residuals)
    count = np.clip(_ERROR_VALUES // max(len(varying), 1), _LEAST_ERROR_ANCHORS, _ERROR_ANCHORS)
    chosen = spread_out(cells.anchors, int(count))
    inverse = np.zeros((len(chosen), len(varying), 2 * len(varying)))
    inverse[:, :, : len(used)] = fit.inverse[chosen]
    positions, every = cells.scale(problem.spec.index), np.arange(problem.columns)

    def scores(rows: slice) -> np.ndarray:
        """Each row's influence on the constants, and on the curves given the constants."""
        Z, here = problem.standardised(rows, every)[:, varying], cells.anchors[chosen]
        kernel = KERNEL((fine.middles[fine.places[rows].astype(np.intp), None] - here) / h)
        distance = (positions[rows, None] - here) / (min(h, 1.0) * KERNEL_SD)
        levels, slopes = (np.tensordot(Z, half, (1, 2)) for half in np.split(inverse, 2, axis=2))
        curves = kernel[:, :, None] * (levels + distance[:, :, None] * slopes)
        whole = np.column_stack([influence[rows], curves.reshape(len(Z), -1)])
        return whole * (found.weights[rows] * residuals[rows])[:, None]

    root = covariance_root(variance.meat(scores, leverage))
    constants = len(fit.constants)
    errors = fit.remainder[chosen, :-1, :-1] @ root[:constants]
    errors[:, varying] += root[constants:].reshape(len(chosen), len(varying), len(root))
    curves = Curves(
        cells.scale,
        cells.anchors,
        problem.in_units(found.step.coefficients),
        cells.anchors[chosen],
        problem.by_column(problem.units @ errors),
        max(min(problem.n - fit.df, variance.df), 1.0),
    )
    linear, varies = (
        problem.whole_predictor(found.step.eta),
        problem.by_term(verdicts, 0) == VARYING,
    )
    return StructureFit(
        curves,
        {},
        linear,
        problem.spec.outcome,
        leverage,
        dispersion * problem.spread**2,
        fit.df,
        np.where(varies, h * cells.scale.span, np.nan),
        [KERNEL.name if each else "" for each in varies],
        converged=found.converged,
        thin_windows=unsettled,
    )


def _rows(cells: Cells, fit: ProfileFit, response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What smoothing leaves of the constant columns and the response, and each row's own weight."""
    problem, lines = cells.problem, cell_coefficients(fit.remainder)
    filler, every = cells.filler(problem.columns + 1, {}), np.arange(problem.columns)
    parts, own = np.empty((len(response), lines.shape[2])), np.empty(len(response))
    for rows, pieces in cells.sorted_blocks(slice(0, len(response)), filler.width):
        Z = problem.standardised(rows, every)
        Z[:, -1] = response[rows]
        D = filler(Z, cells.places[rows], np.ones(len(rows)))
        for cell, piece in pieces:
            parts[rows[piece]] = D[piece] @ lines[cell]
            own[rows[piece]] = np.einsum("ij,ij->i", D[piece] @ fit.forms[cell], D[piece])
    return parts, own
