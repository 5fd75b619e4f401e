"""`Variance`: what every kind of dependence between rows has in common."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ...data import ModelData
from ...threads import sum_blocks, total
from .correlation import WorkingCorrelation
from .rows import Rows, reader, width
from .wald import Test, rao_scott_test, wald_test

Folds = list[tuple[np.ndarray, np.ndarray]]
# Functions from a slice of the rows, or their positions, to those rows' (rows, a) and (rows, b).
Pairs = list[tuple[Callable[[Any], np.ndarray], Callable[[Any], np.ndarray]]]

FOLDS = 5  # Of cross-validation. Each fit sees most of the rows, and five fits are quick.
MOST_LEVERAGE = 0.99  # A row that is fitted exactly has no residual to scale up.
# Hotelling's test inverts the estimated covariance, which takes several degrees of freedom for
# each coefficient tested. With fewer, Rao and Scott's test is the more powerful.
_DF_A_COEFFICIENT = 5


class Resample(NamedTuple):
    rows: np.ndarray
    variance: Variance  # of those rows: its weights, and a new label for each cluster drawn


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Variance:
    """How n rows depend on one another, and how much each counts.

    A fit weights its rows by `weights`. A row's *score* is its term of the estimating equations,
    weight included, as `sandwich::estfun` gives it. Its *leverage* is its diagonal entry of the
    weighted fit's hat matrix. A `design` and its `residuals` are both multiplied by the root of the
    whole working weight, so that the scores are their product, and `bread` is the inverse of
    designᵀ design plus any penalty.

    Attributes
    ----------
    repeats : (n,) how many identical rows each row stands for, or None.
    sampling_weights : (n,) inverse chances of being sampled, scaled to a mean of 1, or None.
    names : the column that has each role.
    """

    kind: ClassVar[str]
    errors: ClassVar[str]  # What its standard errors are called: "cluster-robust".
    role: ClassVar[str | None] = None  # The option, naming a column, that calls for this variance.
    unit: ClassVar[str] = "rows"
    dependent: ClassVar[bool] = False
    in_time: ClassVar[bool] = False  # The units have an order, so subsamples are not random.
    per_row: ClassVar[tuple[str, ...]] = ("repeats", "sampling_weights")

    n: int
    repeats: np.ndarray | None = None
    sampling_weights: np.ndarray | None = None
    names: dict[str, str] | None = None

    @classmethod
    def of(cls, data: ModelData) -> Self:
        column = data.roles.get("sampling_weights")
        return cls(
            n=data.n,
            repeats=data.weights,
            sampling_weights=None if column is None else _scaled_weights(column, data.weights),
            names={role: str(values.name) for role, values in data.roles.items()},
            **cls.read(data),
        )

    @classmethod
    def read(cls, data: ModelData) -> dict[str, Any]:
        """The subclass's own fields."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n_units} {self.unit})"

    @cached_property
    def weights(self) -> np.ndarray | None:
        """(n,) the weights to fit with: repeats times sampling weights. None if all are 1."""
        if self.repeats is None or self.sampling_weights is None:
            return self.sampling_weights if self.repeats is None else self.repeats
        return self.repeats * self.sampling_weights

    @cached_property
    def size(self) -> float:
        """The number of rows, repeats included."""
        return self.n if self.repeats is None else float(self.repeats.sum())

    @cached_property
    def effective_size(self) -> float:
        """Kish's number of equally weighted rows that would give a mean as precisely."""
        if self.sampling_weights is None or self.weights is None:
            return self.size
        return float(self.weights.sum() ** 2 / (self.weights @ self.sampling_weights))

    @property
    def n_units(self) -> int:
        """The number of rows, clusters or times."""
        return round(self.size)

    @property
    def df(self) -> float:
        """The degrees of freedom of `meat`."""
        return max(self.n_units - 1, 1)

    @property
    def simple(self) -> bool:
        """Whether the rows are a simple random sample, for which textbook tests hold."""
        return not self.dependent and self.sampling_weights is None

    def describe(self) -> str:
        """What is taken to be independent, in a sentence or two."""
        if self.sampling_weights is None:
            return self.independence()
        return (
            f"{self.independence()} Rows are weighted by the sampling weights"
            f"{self.named('sampling_weights', ' in ')}, and standard errors are design-based."
        )

    def independence(self) -> str:
        raise NotImplementedError

    def named(self, role: str, before: str) -> str:
        return f"{before}{self.names[role]!r}" if self.names and self.names.get(role) else ""

    def take(self, rows: np.ndarray | slice) -> Self:
        """The variance of these rows alone."""
        parts: dict[str, Any] = {name: getattr(self, name) for name in self.per_row}
        parts = {name: values[rows] for name, values in parts.items() if values is not None}
        return replace(self, n=len(np.arange(self.n)[rows]), **parts)

    def sums(self, scores: Rows, leverage: np.ndarray | None = None) -> np.ndarray:
        """(m, k) nearly independent sums of the scores, whose cross product is `meat`."""
        raise NotImplementedError

    def meat(
        self, scores: Rows, leverage: np.ndarray | None = None, n_params: float = 1
    ) -> np.ndarray:
        """(k, k) the covariance of the scores' total.

        With `leverage`, each row's score is divided by one less its own (HC3). `n_params` gives
        the factor (n − 1) / (n − n_params), which `sandwich::vcovCL` applies to a linear model.
        Between two breads this equals R's `vcovHC` ("HC0", or "HC3" with `leverage`), `vcovCL`
        (its default for `glm`, or for `lm` with `n_params`) and `svyglm`.
        """
        sums = self.sums(scores, leverage)
        return sums.T @ sums * self.residual_factor(n_params)

    def product_sums(self, pairs: Pairs) -> np.ndarray:
        """(m, a, b) `sums` for the weighted mean of Σ left rightᵀ over the (left, right) pairs."""
        weights = np.ones(self.n) if self.weights is None else self.weights
        a, b = (width(side) for side in pairs[0])

        def moment(rows: slice) -> np.ndarray:
            return total((left(rows).T * weights[rows]) @ right(rows) for left, right in pairs)

        def scores(rows: slice) -> np.ndarray:
            values = total(left(rows)[:, :, None] * right(rows)[:, None] for left, right in pairs)
            values -= mean
            return values.reshape(-1, a * b) * (weights[rows, None] / weights_sum)

        weights_sum = weights.sum()
        mean = sum_blocks(moment, self.n, a + b) / weights_sum
        return self.sums(scores).reshape(-1, a, b)

    @property
    def n_sums(self) -> int:
        """m, the number of `sums`."""
        return self.n

    def residual_factor(self, n_params: float) -> float:
        return (self.size - 1) / max(self.size - n_params, 1)

    def without_leverage(self, scores: Rows, leverage: np.ndarray | None) -> Rows:
        """The scores as they would be, had each row been left out of the fit."""
        if leverage is None:
            return scores
        own = leverage if self.repeats is None else leverage / self.repeats
        factor, read = 1 / (1 - np.minimum(own, MOST_LEVERAGE))[:, None], reader(scores)
        return lambda rows: read(rows) * factor[rows]

    def covariance(self, design: Rows, residuals: np.ndarray, bread: np.ndarray) -> np.ndarray:
        """(k, k) the sandwich, corrected for what fitting took out of the residuals."""
        read = reader(design)

        def scores(rows: slice) -> np.ndarray:
            block = read(rows)
            influence = block @ bread
            own = np.einsum("ij,ij->i", influence, block)
            own = own if self.repeats is None else own / self.repeats[rows]
            return influence * (residuals[rows] / (1 - np.minimum(own, MOST_LEVERAGE)))[:, None]

        return self.meat(scores)

    def contrast_df(self, design: Rows, bread: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
        """(q,) the degrees of freedom of `covariance` for each row of the (q, k) `contrasts`."""
        read, directions = reader(design), bread @ contrasts.T
        return self.satterthwaite(lambda rows: read(rows) @ directions)

    def satterthwaite(self, loads: Rows) -> np.ndarray:
        """(q,) the degrees of freedom of q estimates, from each row's (n, q) load in them.

        An estimate's error is the sum of the loads times the residuals. One that a few units decide
        has few degrees of freedom.
        """
        return self.bounded_df(*self.load_moments(reader(loads)))

    def load_moments(self, loads: Callable[[slice], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The square of the sum, and the sum of the squares, of the units' squared loads."""

        def moments(rows: slice) -> np.ndarray:
            shares = loads(rows) ** 2
            each = shares if self.repeats is None else shares / self.repeats[rows, None]
            return np.array([shares.sum(axis=0), np.einsum("ij,ij->j", shares, each)])

        total, square = sum_blocks(moments, self.n, width(loads))
        return total**2, square

    def bounded_df(self, squared_trace: np.ndarray, square: np.ndarray) -> np.ndarray:
        df = np.divide(squared_trace, square, out=np.full(len(square), np.inf), where=square > 0)
        return df.clip(1, self.df)

    def critical_value(self, conf_level: float = 0.95) -> float:
        """The number of standard errors on each side of an interval."""
        return float(stdtrit(self.df, 0.5 + conf_level / 2))

    def test(
        self,
        estimate: np.ndarray,
        covariance: np.ndarray,
        model_based: np.ndarray | None = None,
        df: float | None = None,
    ) -> Test:
        """Test that all of `estimate` is zero, given its sandwich `covariance`.

        Pass the `model_based` covariance too, on any scale: with few clusters or a short series it
        lets many coefficients be tested at once. `df` replaces the variance's own.
        """
        df = self.df if df is None else df
        if model_based is not None and df < _DF_A_COEFFICIENT * len(estimate):
            return rao_scott_test(estimate, covariance, model_based, df)
        return wald_test(estimate, covariance, df)

    def working_correlation(
        self, residuals: np.ndarray, design: np.ndarray | None = None
    ) -> WorkingCorrelation:
        """The correlation of unweighted (Pearson) residuals, for generalised least squares.

        With the unweighted `design`, a series' estimate allows for what the fit has absorbed.
        """
        return WorkingCorrelation()

    def design_effect(self, residuals: np.ndarray, column: np.ndarray) -> float:
        """How far a simple model of the dependence inflates the variance of a column's slope."""
        return 1.0

    def folds(self, k: int, seed: int = 0) -> Folds:
        """At most k pairs of ascending (train, test) rows, which split no unit."""
        raise NotImplementedError

    def resample(self, rng: np.random.Generator) -> Resample:
        """A bootstrap sample of whole units."""
        raise NotImplementedError

    def subsample(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """About `size` ascending rows, in whole units drawn without replacement."""
        raise NotImplementedError

    @property
    def least_piece(self) -> float:
        """The fewest rows that one of `pieces` can usefully hold."""
        return 1

    def pieces(self, rng: np.random.Generator, size: int, count: int) -> list[Resample]:
        """At most `count` disjoint, nearly independent subsamples of about `size` rows each."""
        raise NotImplementedError


def dealt(count: int, k: int, seed: int) -> np.ndarray:
    """A fold for each of `count` ordered units: each run of k units goes to k different folds."""
    runs = np.tile(np.arange(k), (-(-count // k), 1))
    return np.random.default_rng(seed).permuted(runs, axis=1).ravel()[:count]


def fold_pairs(fold: np.ndarray) -> Folds:
    return [(np.flatnonzero(fold != j), np.flatnonzero(fold == j)) for j in np.unique(fold)]


def rooted(design: Rows, bread: np.ndarray) -> tuple[np.ndarray, Callable[[slice], np.ndarray]]:
    """A root R of `bread`, and the rows of Z = design R, for which the hat matrix is ZZᵀ."""
    scale = np.sqrt(np.where(bread.diagonal() > 0, bread.diagonal(), 1.0))
    values, vectors = np.linalg.eigh(bread / np.outer(scale, scale))
    root, read = scale[:, None] * vectors * np.sqrt(values.clip(min=0)), reader(design)
    return root, lambda rows: read(rows) @ root


def _scaled_weights(column: pd.Series, repeats: np.ndarray | None) -> np.ndarray:
    weights = column.to_numpy(float)
    return weights / np.average(weights, weights=repeats)
