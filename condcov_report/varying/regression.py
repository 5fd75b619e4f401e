"""An unpenalised regression on given columns, for any family, variance and absorbed effects."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..data.design import Roles
from ..engine.families import BINOMIAL, Outcome
from ..engine.irls import Iterate, irls, working_problem
from ..engine.solver import Block, Solution
from ..engine.variances.base import MOST_LEVERAGE
from ..threads import blocks, map_tasks, split_rows, sum_blocks

if TYPE_CHECKING:
    from .inputs import Specification

# The (rows, k) columns of a block of rows, with each row multiplied by its factor.
RowBlocks = Callable[[slice, np.ndarray], np.ndarray]

_COLLINEAR = 1e-9  # A column is left out if earlier ones leave less than this share of its square.
_TOLERANCE = 1e-6  # Newton's next step would change the deviance by about the square of this.
_EXACT_LEVERAGE_BELOW = 100  # Events a column. With more, Firth's correction hardly matters.
_FIRTH_ROUNDS = 2  # The second takes its leverages from a fit that is no longer separated.
_DISPERSION_Z = 2.0  # Standard errors by which Pearson's dispersion must differ from 1 to count.
_NOISE_FLOOR = 1e-24  # Of the response's square. Below it, residuals are rounding errors.


class Regression:
    """The fit of the columns that earlier ones and the absorbed effects leave room for.

    Binomial and Poisson fits have Firth's (1993) correction, as pseudo-observations. It takes out
    the bias of having many columns or absorbed levels, and keeps separated estimates finite.
    Where `events` are many, every row is given the mean leverage for it. Independent rows have the
    sandwich HC2, which is unbiased, and dependent ones their variance's own.

    Attributes
    ----------
    used : (k,) which columns were fitted. `choose` may leave out more, given their Gram matrix.
    coefficients, root : (k,) and (k, used), where root rootᵀ inverts the information.
    """

    def __init__(
        self,
        spec: Specification,
        design: RowBlocks,
        events: float = np.inf,
        choose: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self._spec, self._design, self._choose = spec, design, choose
        self._n, self._width = spec.data.n, design(slice(0, 1), np.ones(1)).shape[1]
        self._places: np.ndarray | None = None
        self._own_leverage: np.ndarray | None = None
        self._residuals: np.ndarray | None = None
        self._levels = 0 if spec.absorbed is None else spec.absorbed.df
        if spec.outcome.family.linear:
            self._solve(*working_problem(spec.outcome, spec.weights))
            return
        if not spec.outcome.family.discrete:
            self._fit(spec.outcome, spec.weights)
            return
        parameters = self._width + self._levels
        self._fit(*with_firth(spec, parameters * spec.weights / spec.weights.sum()))
        for _ in range(_FIRTH_ROUNDS if events < _EXACT_LEVERAGE_BELOW * parameters else 0):
            self._fit(*with_firth(spec, self._leverage()))

    def weighted(self, rows: slice) -> np.ndarray:
        """The columns less their absorbed effects, times the root of the working weights."""
        block = self._design(rows, self._roots[rows])
        if self._absorbed is not None:
            block -= self._absorbed.fitted(rows)[:, :-1] * self._roots[rows, None]
        return block

    def within(self, rows: slice) -> np.ndarray:
        """The same without the weights: the slope of `eta` in the coefficients."""
        return self.weighted(rows) / self._roots[rows, None]

    def level(self, roles: Roles, n: int) -> np.ndarray:
        """What n new rows' linear predictor has beside the columns' part and the offset."""
        if self._absorbed is None:
            return np.array(self._origin)
        return self._origin + self._absorbed.predict(roles, n) @ np.append(-self.coefficients, 1.0)

    @cached_property
    def eta(self) -> np.ndarray:
        """(n,) the whole linear predictor."""
        offset = self._spec.outcome.offset
        return self._linear if offset is None else self._linear + offset

    @cached_property
    def residual_df(self) -> float:
        return self._spec.variance.size - self.root.shape[1] - self._levels

    @cached_property
    def model_based(self) -> bool:
        """Whether the family's own variance holds: rows are independent, and not overdispersed."""
        spec = self._spec
        outcome = spec.outcome
        if not outcome.family.discrete or spec.variance.kind != "independent":
            return False
        if outcome.labels is not None and outcome.trials is None:
            return True
        eta = self.eta
        pearson = outcome.family.dispersion(outcome.y, eta, spec.weights, self.residual_df)
        return bool(abs(pearson - 1) < _DISPERSION_Z * np.sqrt(2 / max(self.residual_df, 1.0)))

    @cached_property
    def errors(self) -> np.ndarray:
        """(k, used) E, where E Eᵀ is the coefficients' covariance. NaN if no noise is left."""
        if self.model_based:
            return self.root
        if self.residual_df < 1:
            return np.full(self.root.shape, np.nan)
        values, axes = np.linalg.eigh(self._middle())
        floor = _NOISE_FLOOR * self._size / self._spec.variance.size
        return self.root @ (axes * np.sqrt(values.clip(min=floor)))

    def df(self, contrasts: np.ndarray) -> np.ndarray:
        """Satterthwaite's degrees of freedom for each of the (q, k) contrasts."""
        variance = self._spec.variance
        if self.model_based or not len(contrasts):
            return np.full(len(contrasts), np.inf)
        found = variance.contrast_df(self.weighted, self.root @ self.root.T, contrasts)
        return found if variance.dependent else found.clip(max=max(self.residual_df, 1.0))

    def _orthonormal(self, rows: slice) -> np.ndarray:
        return self.weighted(rows) @ self.root

    def _residuals_at(self, rows: slice, weighted: np.ndarray | None = None) -> np.ndarray:
        """Working residuals times the root of their weights, for these `weighted` rows."""
        if self._residuals is not None:
            return self._residuals[rows]
        weighted = self.weighted(rows) if weighted is None else weighted
        return self._target(rows) - weighted @ self.coefficients

    def _middle(self) -> np.ndarray:
        """The covariance of the orthonormal columns' coefficients."""
        variance, levels = self._spec.variance, self.level_leverage()
        repeats = np.broadcast_to(1.0, self._n) if variance.repeats is None else variance.repeats
        # A row that is fitted exactly, or one of a level with hardly an event, says nothing of its
        # own noise. It is given the average.
        uninformative = np.zeros(self._n, dtype=bool)

        def leveraged(rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            weighted = self.weighted(rows)
            block = weighted @ self.root
            own = np.einsum("ij,ij->i", block, block)
            leverage = (own + levels[rows]) / repeats[rows]
            uninformative[rows] = leverage > MOST_LEVERAGE
            if self._spec.outcome.family.discrete:
                uninformative[rows] |= own > self._roots[rows] ** 2
            return block, self._residuals_at(rows, weighted), leverage

        def scores(rows: slice) -> np.ndarray:
            block, residuals, leverage = leveraged(rows)
            block *= (residuals / np.sqrt(1 - np.minimum(leverage, MOST_LEVERAGE)))[:, None]
            return block

        def uninformative_gram(rows: slice) -> np.ndarray:
            block = self.weighted(rows)[uninformative[rows]] @ self.root
            return block.T @ block

        if variance.dependent:
            residuals = self._by_rows(lambda rows: leveraged(rows)[1])
            middle = variance.covariance(self._orthonormal, residuals, np.eye(self.root.shape[1]))
        else:
            middle = variance.meat(scores)
        if not uninformative.any():
            return middle
        dispersion = np.sum(self._by_rows(self._residuals_at) ** 2) / max(self.residual_df, 1.0)
        return middle + dispersion * sum_blocks(uninformative_gram, self._n, self._width)

    def level_leverage(self) -> np.ndarray:
        """(n,) the absorbed levels' part of each row's leverage."""
        if self._spec.absorbed is None:
            return np.broadcast_to(0.0, self._n)
        if self._own_leverage is None:
            self._own_leverage = self._spec.absorbed.leverage(self._roots**2)
        return self._own_leverage

    def _leverage(self) -> np.ndarray:
        own = self._by_rows(lambda rows: np.square(self._orthonormal(rows)).sum(axis=1))
        return own + self.level_leverage()

    def _by_rows(self, work: Callable[[slice], np.ndarray]) -> np.ndarray:
        values = np.empty(self._n)

        def task(part: slice) -> None:
            for rows in blocks(part, self._width):
                values[rows] = work(rows)

        map_tasks(task, split_rows(self._n, self._width))
        return values

    def _fit(self, outcome: Outcome, weights: np.ndarray) -> None:
        """Always from the family's own start: from a nearly separated fit, Newton overshoots."""

        def step(working: np.ndarray, response: np.ndarray) -> Iterate:
            self._solve(working, response)
            return Iterate(self.coefficients, self._predictor(), np.empty(0))

        last = irls(outcome, weights, step, None, _TOLERANCE).step
        self.coefficients, self._linear = last.coefficients, last.eta
        whole = last.eta if outcome.offset is None else last.eta + outcome.offset
        family, mean = outcome.family, outcome.family.mean(whole)
        self._residuals = weights * family.score_factor(mean) * (outcome.y - mean) / self._roots

    @cached_property
    def _linear(self) -> np.ndarray:
        """(n,) the linear predictor without the offset. Least squares is solved without it."""
        return self._predictor()

    def _predictor(self) -> np.ndarray:
        return self._by_rows(
            lambda rows: (
                self._baseline(rows) + self.weighted(rows) @ self.coefficients / self._roots[rows]
            )
        )

    def _baseline(self, rows: slice) -> np.ndarray | float:
        """What the origin and the absorbed effects take out of the working response."""
        return self._origin + (0 if self._absorbed is None else self._absorbed.fitted(rows)[:, -1])

    def _target(self, rows: slice) -> np.ndarray:
        return (self._response[rows] - self._baseline(rows)) * self._roots[rows]

    def _solve(self, weights: np.ndarray, response: np.ndarray) -> None:
        """One weighted least squares fit."""
        self._roots = weights if weights.strides == (0,) else np.sqrt(weights)
        self._response, self._absorbed, self._own_leverage, self._origin = response, None, None, 0.0
        if self._spec.data.intercept and self._spec.outcome.family.linear:
            self._origin = float(response[0])  # So that a large offset costs no digits.

        def bordered(rows: slice) -> np.ndarray:
            shifted = response[rows] - self._origin
            return np.column_stack([self._design(rows, np.ones(len(shifted))), shifted])

        absorbed_squares = np.zeros(self._width)
        if self._spec.absorbed is not None:
            levels = self._spec.absorbed.effects(bordered, np.ascontiguousarray(weights))
            self._absorbed = levels
            if self._places is None:
                absorbed_squares = sum_blocks(
                    lambda rows: weights[rows] @ levels.fitted(rows)[:, :-1] ** 2,
                    self._n,
                    self._width,
                )

        def products(rows: slice) -> np.ndarray:
            block, target = self.weighted(rows), self._target(rows)
            gram = np.empty((self._width + 1,) * 2)
            gram[:-1, :-1], gram[-1, -1] = block.T @ block, target @ target
            gram[-1, :-1] = gram[:-1, -1] = target @ block
            return gram

        gram = sum_blocks(products, self._n, self._width)
        self._size = float(gram[-1, -1]) or 1.0
        gram[-1, -1] = 2 * self._size  # So that the factorisation stands where the fit is exact.
        if self._places is None:
            own = gram[:-1, :-1]
            allowed = np.ones(self._width, bool) if self._choose is None else self._choose(own)
            self.used = independent_columns(own, own.diagonal() + absorbed_squares, allowed)
            self._places = np.flatnonzero(self.used)
        solution = Solution(gram, [Block(self._places)])
        self.coefficients, self.root = solution.coefficients, solution.inverse_root


def with_firth(spec: Specification, leverage: np.ndarray) -> tuple[Outcome, np.ndarray]:
    """Each row gains half its leverage in events, and for a binomial as much in non-events."""
    outcome, weights = spec.outcome, spec.weights
    gained = weights + leverage * (outcome.family is BINOMIAL)
    return replace(outcome, y=(weights * outcome.y + leverage / 2) / gained), gained


def independent_columns(gram: np.ndarray, squares: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Which of the allowed columns keep a share of `squares` beside the earlier ones that do."""
    lower, used = np.zeros(gram.shape), allowed.copy()
    for j in np.flatnonzero(allowed):
        left = gram[j:, j] - lower[j:, :j] @ lower[j, :j]
        used[j] = left[0] > _COLLINEAR * squares[j]
        if used[j]:
            lower[j:, j] = left / np.sqrt(left[0])
    return used
