"""The final fit of the selected structure, with its errors, to the response as it was given."""

from dataclasses import dataclass, replace

import numpy as np

from ..engine.solver import Solution
from ..engine.terms.curve import SHAPES
from ..engine.variances import Clustered, Variance
from ..engine.variances.base import MOST_LEVERAGE
from ..engine.variances.rows import Rows, reader
from .cells import row_blocks
from .curves import Bend, Curves, StructureFit, covariance_root
from .design import DesignMatrix
from .inputs import CONSTANT, ZERO
from .pilot import Pilot
from .predictor import Coefficients, LinearPredictor, continued_trend
from .problem import Problem
from .solving import BlockFit, dispersion_of, fit_blocks, is_binary, linearise
from .tuning import Tuned

# Under separation every Newton step moves some rows' log odds by about 1, for ever.
_SEPARATION_DRIFT = 0.5
_SEPARATION_SPREAD = 2.5  # Gelman, Jakulin, Pittau and Su's (2008) prior, a standard deviation.
_MAX_STEPS = 50
# With more clusters, an estimate's own degrees of freedom seldom widen its interval by 3%.
_FEW_UNITS = 120
_EXACT = 1e-14  # A tolerance at which the last working weights, too, have converged.


def is_classical(problem: Problem) -> bool:
    """Whether the user fixed an ordinary linear model, whose results must be the usual ones."""
    spec = problem.spec
    return bool(np.isin(spec.fixed, (ZERO, CONSTANT)).all() and not spec.may_bend.any())


@dataclass(frozen=True, eq=False)
class FinalModel:
    """What the final fits need of the pilot, whose other arrays of rows can then be freed."""

    tuned: Tuned
    scale: float  # of the priors' spreads
    start: np.ndarray | None  # the linear predictor from which IRLS sets out
    clipped: bool  # `tuned.working` is then not of the response as it was given

    @property
    def design(self) -> DesignMatrix:
        return self.tuned.working.design


def final_model(tuned: Tuned, pilot: Pilot) -> FinalModel:
    start = None if pilot.outcome.family.linear else pilot.fit.eta
    return FinalModel(tuned, _prior_scale(tuned) if pilot.clipped else 1.0, start, pilot.clipped)


def _prior_scale(tuned: Tuned) -> float:
    """What the priors' spreads shrink by, as they are relative to a noise that was clipped."""
    design, blocks = tuned.working.design, tuned.blocks(tuned.roots)
    whole = Solution(linearise(design, design.problem.outcome, None, blocks).gram, blocks)
    return min(1.0, tuned.solution().penalised_rss / whole.penalised_rss) ** 0.5


def fit_structure(model: FinalModel) -> tuple[BlockFit, float | None]:
    """The structure's fit, and the prior spread that its constants needed, if they did."""
    tuned, design, problem = model.tuned, model.design, model.design.problem
    known = None if model.clipped else tuned.working
    tolerance = _EXACT if is_classical(problem) else 1e-8

    def fitted(spread: float | None) -> BlockFit:
        blocks = tuned.blocks(tuned.roots, model.scale, spread)
        return fit_blocks(
            design, problem.outcome, blocks, model.start, known, tolerance, _MAX_STEPS
        )

    fit = fitted(None)
    if fit.drift < _SEPARATION_DRIFT:
        return fit, None
    return fitted(_SEPARATION_SPREAD), _SEPARATION_SPREAD


def fit_with_errors(model: FinalModel, variance: Variance) -> tuple[StructureFit, LinearPredictor]:
    """The structure's fit. Its errors allow for smoothing bias and for doubt about the bandwidths.

    They are those of a fit under the average of the priors, each weighted by its likelihood.
    """
    tuned, design, problem = model.tuned, model.design, model.design.problem
    fit, spread = fit_structure(model)
    blocks, outcome = tuned.blocks(tuned.averaged, model.scale, spread), problem.outcome
    working = tuned.working
    if model.clipped or not outcome.family.linear:
        working = linearise(design, outcome, fit, blocks)
    posterior = Solution(working.gram, blocks)
    rows, root = design.rows(posterior.blocks, working.weights), posterior.unknowns_root
    leverage, absorbed = _leverage(rows, root, len(fit.eta)), problem.spec.absorbed
    dispersion, classical = dispersion_of(design, fit), is_classical(problem)
    residuals = design.whiten(working.response - fit.eta, working.weights)
    if absorbed:
        own = leverage
        leverage = own + absorbed.leverage(np.ascontiguousarray(working.weights))
        if not variance.dependent:  # HC3 is far too wide in short panels, unless it is asked for.
            lost = (1 - own.clip(0, MOST_LEVERAGE)) / (1 - leverage.clip(0, MOST_LEVERAGE))
            residuals = residuals * lost ** (1.0 if classical else 0.5)

    bread, df = root @ root.T, fit.solution.df + problem.n - problem.free_rows
    independent = variance.kind == "independent"
    modelled = independent and not outcome.family.linear and (classical or is_binary(problem))
    if modelled or not len(bread):
        # Firth's pseudo-observations add weight, but no information.
        covariance = dispersion * bread * (design.weights.sum() / problem.weights.sum())
    elif classical and not independent:
        read = reader(rows)
        by_size = outcome.family.linear and variance.sampling_weights is None
        meat = variance.meat(lambda at: read(at) * residuals[at, None], None, df if by_size else 1)
        covariance = bread @ meat @ bread
    else:
        residuals = _with_exact_rows(residuals, leverage, dispersion, variance)
        covariance = variance.covariance(rows, residuals, bread)
        covariance += dispersion * root @ posterior.prior_part @ root.T

    errors, bend_errors = design.split(posterior.to_columns(covariance_root(covariance)))
    predictor = to_predictor(design, fit)
    residual_df = max(min(problem.n - df, variance.df), 1.0)
    column_df = None
    if isinstance(variance, Clustered) and variance.n_units < _FEW_UNITS and not classical:
        column_df = _column_df(design, posterior, rows, variance).clip(max=residual_df)
    anchors, errors = design.cells.anchors, problem.by_column(problem.units @ errors)
    bends = {
        int(problem.given[j]): Bend(*predictor.bends[problem.given[j]], problem.spread * each)
        for j, each in bend_errors.items()
        if problem.given[j] in predictor.bends
    }
    kernels, bandwidths = (
        np.full(len(problem.terms), "", object),
        np.full(len(problem.terms), np.nan),
    )
    for term, shape in tuned.shapes.items():
        kernels[term], bandwidths[term] = SHAPES[shape]
    linear = problem.whole_predictor(fit.eta)
    selected = StructureFit(
        Curves(*predictor.curves[0][:3], anchors, errors, residual_df, column_df),
        bends,
        linear,
        problem.spec.outcome,
        leverage.clip(0, 1, out=leverage),
        dispersion * problem.spread**2,
        df,
        problem.by_term(bandwidths * design.cells.scale.span, np.nan),
        problem.by_term(kernels, "").tolist(),
        separated=spread is not None,
        converged=fit.converged,
    )
    return selected, predictor


def _column_df(
    design: DesignMatrix, posterior: Solution, rows: Rows, variance: Variance
) -> np.ndarray:
    """(columns,) Satterthwaite's degrees of freedom for each coefficient's mean along the index."""
    problem, root = design.problem, posterior.unknowns_root
    lines = posterior.to_columns(np.eye(len(root)))[design.line(np.arange(problem.columns))]
    contrasts = problem.by_column((problem.units @ lines)[None])[0]
    used, df = contrasts.any(axis=1), np.full(len(contrasts), variance.df, float)
    if used.any():
        df[used] = variance.contrast_df(rows, root @ root.T, contrasts[used])
    return df


def _leverage(rows: Rows, root: np.ndarray, n: int) -> np.ndarray:
    leverage, read = np.empty(n), reader(rows)
    for block in row_blocks(slice(0, n), len(root)):
        whitened = read(block) @ root
        leverage[block] = np.einsum("ij,ij->i", whitened, whitened)
    return leverage


def _with_exact_rows(
    residuals: np.ndarray, leverage: np.ndarray, dispersion: float, variance: Variance
) -> np.ndarray:
    """A row that is fitted exactly says nothing of its own noise, and is given the average."""
    exact = leverage > MOST_LEVERAGE
    if variance.dependent or variance.repeats is not None or not exact.any():
        return residuals
    return np.where(exact, (1 - MOST_LEVERAGE) * dispersion**0.5, residuals)


def to_predictor(design: DesignMatrix, fit: BlockFit) -> LinearPredictor:
    """A fit in the data's units."""
    problem, levels = design.problem, fit.levels
    curves, heights = design.split(fit.coefficients[:, None])
    values, bends = problem.in_units(curves[:, :, 0]), {}
    for j, height in heights.items():
        source = j - problem.intercept
        knots = problem.centre[source] + design.bends[j].knots / problem.whitener[source, j]
        bends[int(problem.given[j])] = knots, problem.spread * height[:, 0]
    if levels is not None:
        # The levels' mean goes to the intercept, where there is one.
        has_level = problem.intercept and problem.fixed[0] != ZERO
        means = np.array(levels.means) * has_level
        values[:, : int(has_level)] += problem.spread * means.sum()
        pairs = zip(levels.values, means, strict=True)
        levels = replace(levels, values=tuple(problem.spread * (v - mean) for v, mean in pairs))
    cells = design.cells
    index = np.interp(cells.anchors, cells.scale.positions, cells.scale.knots)
    level = problem.spread * curves[:, 0, 0] * problem.intercept  # For average predictors.
    trend = continued_trend(index, level, cells.anchor_mass)
    coefficients = Coefficients(cells.scale, cells.anchors, values, trend)
    return LinearPredictor((coefficients,), bends, problem.kept, levels)
