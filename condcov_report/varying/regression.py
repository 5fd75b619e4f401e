"""An unpenalised regression on given columns, for any family, variance and absorbed effects."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..data.design import Roles
from ..engine.families import Outcome
from ..engine.irls import Step, irls
from ..engine.solver import Block, Solution
from ..engine.variances.base import MOST_LEVERAGE
from ..threads import blocks, map_tasks, split_rows, sum_blocks

if TYPE_CHECKING:
    from .inputs import Specification

# The (rows, k) columns of a block of rows, with each row multiplied by its factor.
Design = Callable[[slice, np.ndarray], np.ndarray]

_COLLINEAR = 1e-9  # A column is left out if earlier ones leave less than this share of its square.
_TOLERANCE = 1e-6  # Newton's next step would change the deviance by about the square of this.
_EXACT_LEVERAGE_BELOW = 100  # Events a column. With more, Firth's correction hardly matters.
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
    eta : (n,) the whole linear predictor.
    residuals : (n,) working residuals, times the root of their weights.
    """

    def __init__(
        self,
        spec: "Specification",
        design: Design,
        events: float = np.inf,
        choose: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self._spec, self._design, self._choose = spec, design, choose
        self._n, self._width = spec.data.n, design(slice(0, 1), np.ones(1)).shape[1]
        self._places: np.ndarray | None = None
        self._own_leverage: np.ndarray | None = None
        self._levels = 0 if spec.absorbed is None else spec.absorbed.df
        if spec.outcome.family.linear:
            self._fit(spec.outcome, spec.weights)
            return
        parameters = self._width + self._levels
        self._fit(*self._with_firth(parameters * spec.weights / spec.weights.sum()))
        for _ in range(2 if events < _EXACT_LEVERAGE_BELOW * parameters else 0):
            self._fit(*self._with_firth(self._leverage()), start=self._linear)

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
    def residual_df(self) -> float:
        return self._spec.variance.size - self.root.shape[1] - self._levels

    @cached_property
    def dispersion(self) -> float:
        return float(self.residuals @ self.residuals) / max(self.residual_df, 1.0)

    @cached_property
    def model_based(self) -> bool:
        """Whether the family's own variance holds: rows are independent, and not overdispersed."""
        spec = self._spec
        outcome = spec.outcome
        if outcome.family.linear or spec.variance.kind != "independent":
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

    def _middle(self) -> np.ndarray:
        """The covariance of the orthonormal columns' coefficients."""
        variance, size = self._spec.variance, self.root.shape[1]
        leverage = self._level_leverage().copy()
        repeats = np.ones(self._n) if variance.repeats is None else variance.repeats

        def scores(rows: slice) -> np.ndarray:
            block = self._orthonormal(rows)
            leverage[rows] = self._level_leverage()[rows] + np.einsum("ij,ij->i", block, block)
            spare = 1 - np.minimum(leverage[rows] / repeats[rows], MOST_LEVERAGE)
            block *= (self.residuals[rows] / np.sqrt(spare))[:, None]
            return block

        if variance.dependent:
            middle = variance.covariance(self._orthonormal, self.residuals, np.eye(size))
            leverage = self._leverage()
        else:
            middle = variance.meat(scores)
        # A row that is fitted exactly, or one of a level with hardly an event, says nothing of its
        # own noise. It is given the average.
        silent = leverage > MOST_LEVERAGE * repeats
        if not self._spec.outcome.family.linear:
            silent |= leverage - self._level_leverage() > self._roots**2
        if silent.any():

            def gram(rows: slice) -> np.ndarray:
                block = self.weighted(rows)[silent[rows]] @ self.root
                return block.T @ block

            middle = middle + self.dispersion * sum_blocks(gram, self._n, self._width)
        return middle

    def _level_leverage(self) -> np.ndarray:
        if self._own_leverage is None:
            absorbed = self._spec.absorbed
            none = np.zeros(self._n)
            self._own_leverage = none if absorbed is None else absorbed.leverage(self._roots**2)
        return self._own_leverage

    def _leverage(self) -> np.ndarray:
        own = self._by_rows(lambda rows: np.square(self._orthonormal(rows)).sum(axis=1))
        return own + self._level_leverage()

    def _by_rows(self, work: Callable[[slice], np.ndarray]) -> np.ndarray:
        def task(part: slice) -> np.ndarray:
            return np.concatenate([work(rows) for rows in blocks(part, self._width)])

        return np.concatenate(map_tasks(task, split_rows(self._n, self._width)))

    def _with_firth(self, leverage: np.ndarray) -> tuple[Outcome, np.ndarray]:
        """Each row gains half its leverage in events, and for a binomial as much in non-events."""
        outcome, weights = self._spec.outcome, self._spec.weights
        gained = weights + leverage * (outcome.family.name == "binomial")
        return replace(outcome, y=(weights * outcome.y + leverage / 2) / gained), gained

    def _fit(self, outcome: Outcome, weights: np.ndarray, start: np.ndarray | None = None) -> None:
        step = irls(outcome, weights, self._solve, start, _TOLERANCE).step
        self.coefficients, self.root = step.coefficients, step.solution.inverse_root
        self._linear, family = step.eta, outcome.family
        self.eta = step.eta if outcome.offset is None else step.eta + outcome.offset
        self.residuals = weights * (outcome.y - family.mean(self.eta)) / self._roots

    def _solve(self, weights: np.ndarray, response: np.ndarray) -> Step:
        self._roots, self._absorbed, self._own_leverage = np.sqrt(weights), None, None
        ones, self._origin = np.ones(self._n), 0.0
        if self._spec.data.intercept and self._spec.outcome.family.linear:
            self._origin = float(response[0])  # So that a large offset costs no digits.
            response = response - self._origin

        def bordered(rows: slice) -> np.ndarray:
            return np.column_stack([self._design(rows, ones[rows]), response[rows]])

        left, absorbed_squares = response, np.zeros(self._width)
        if self._spec.absorbed is not None:
            self._absorbed = levels = self._spec.absorbed.effects(bordered, weights)
            left = response - self._by_rows(lambda rows: levels.fitted(rows)[:, -1])
            if self._places is None:
                absorbed_squares = sum_blocks(
                    lambda rows: weights[rows] @ levels.fitted(rows)[:, :-1] ** 2,
                    self._n,
                    self._width,
                )
        target = left * self._roots

        def products(rows: slice) -> np.ndarray:
            block = self.weighted(rows)
            return np.vstack([block.T @ block, target[rows] @ block])

        found = sum_blocks(products, self._n, self._width)
        self._size = float(target @ target) or 1.0
        # Doubled, so that the factorisation also stands where the fit is exact.
        gram = np.column_stack([found, np.append(found[-1], 2 * self._size)])
        if self._places is None:
            own = gram[:-1, :-1]
            allowed = np.ones(self._width, bool) if self._choose is None else self._choose(own)
            self.used = independent_columns(own, own.diagonal() + absorbed_squares, allowed)
            self._places = np.flatnonzero(self.used)
        solution = Solution(gram, [Block(self._places)])
        fitted = self._by_rows(lambda rows: self.weighted(rows) @ solution.coefficients)
        eta = self._origin + (response - left) + fitted / self._roots
        return Step(solution.coefficients, eta, np.empty(0), solution)


def independent_columns(gram: np.ndarray, squares: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Which of the allowed columns keep a share of `squares` beside the earlier ones that do."""
    lower, used = np.zeros(gram.shape), allowed.copy()
    for j in np.flatnonzero(allowed):
        left = gram[j:, j] - lower[j:, :j] @ lower[j, :j]
        used[j] = left[0] > _COLLINEAR * squares[j]
        if used[j]:
            lower[j:, j] = left / np.sqrt(left[0])
    return used
