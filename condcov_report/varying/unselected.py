"""Estimates and tests from fits that select nothing, so that no verdict can bias them.

Every term has its line, its bend and its variation along the index, with as many functions as the
number of rows allows. A small such fit gives the average effects, and a larger one the curves and
the tests.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from ..engine.variances.wald import inverse_root, mixture_test
from .expansion import (
    BEND,
    LINE,
    VARIATION,
    BasisSize,
    Expansion,
    expand,
    information,
    size_for_averages,
    size_for_curves,
)
from .regression import Regression

if TYPE_CHECKING:
    from .inputs import Specification

ESTABLISHED = 0.01  # A term whose average effect has an adjusted p-value below this is never zero.

# A test weighs its k-th smoothest component by k to minus this power. So it has most power against
# a steady change, and still sees a wave.
_DECAY = 1.0
# A bend that explains so much of another term's line is that line, as with x + I(x^2).
_SAME_SHAPE = 0.95
# Where a predictor hardly varies over part of the index, its average over the rows rests on
# extrapolation. Its variation is cut until it multiplies that average's variance by at most this.
_MOST_INFLATION = 4.0


class Unselected:
    """The regression on one expansion. Its contrasts are rows of k numbers."""

    def __init__(
        self,
        spec: Specification,
        kept: np.ndarray,
        sizing: Callable[[float], BasisSize],
    ) -> None:
        self.spec, self.kept, events = spec, kept, information(spec)
        size = sizing(events)
        self.expansion = expansion = expand(spec, kept, size)
        choose = partial(_estimable, expansion, spec) if size.averages else None
        self.regression = Regression(spec, expansion.rows, events, choose)

    def test(self, hypotheses: list[tuple[np.ndarray, float]], known: bool = False) -> np.ndarray:
        """(len(hypotheses), 3) the statistic, degrees of freedom and p-value of each.

        A hypothesis is a mask of the columns that it drops, and the decay of their weights. Those
        columns are made orthonormal, smoothest first, and the weighted sum of the squared effects
        is referred to its law under the robust covariance, by Rao and Scott's approximation.
        With `known`, that covariance is taken to have no sampling error, which saves a pass.
        """
        fit, found = self.regression, np.full((len(hypotheses), 3), np.nan)
        if np.isnan(fit.errors).any():
            return found
        axes = [self._components(mask & fit.used, decay) for mask, decay in hypotheses]
        every = np.concatenate([np.empty((0, len(fit.used))), *axes])
        dfs = np.full(len(every), np.inf) if known else fit.df(every)
        for row, contrasts in enumerate(axes):
            df, dfs = dfs[: len(contrasts)], dfs[len(contrasts) :]
            if len(contrasts):
                variances = np.sum((contrasts @ fit.errors) ** 2, axis=1)
                total = float(np.sum((contrasts @ fit.coefficients) ** 2))
                trace, variances = variances.sum(), variances / variances.sum()
                square = variances @ variances
                pooled = np.inf if np.isinf(df).all() else square / (variances**2 @ (1 / df))
                test = mixture_test(total / trace, 1.0, square, len(contrasts), pooled)
                found[row] = test.statistic, test.df, test.p_value
        return found

    def _components(self, dropped: np.ndarray, decay: float) -> np.ndarray:
        """Uncorrelated contrasts whose squares add up to the weighted statistic."""
        fit, order = self.regression, self.expansion.order
        places = np.flatnonzero(dropped)
        places = places[np.argsort(order[places], kind="stable")]
        contrasts = np.zeros((len(places), len(dropped)))
        if not len(places):
            return contrasts
        # Backwards, so that each component is the effect with the rougher ones left out.
        upper = np.linalg.qr(fit.root[places[::-1]].T, mode="r")
        weights = (1.0 + order[places] - order[places[0]]) ** (-decay / 2)
        contrasts[:, places] = np.linalg.inv(np.transpose(upper))[::-1, ::-1] * weights[:, None]
        return np.linalg.svd(contrasts @ fit.errors, full_matrices=False)[0].T @ contrasts


class AverageFit(Unselected):
    """The fit behind the average effects."""

    def __init__(self, spec: Specification, kept: np.ndarray) -> None:
        super().__init__(spec, kept, size_for_averages)

    @cached_property
    def tests(self) -> np.ndarray:
        """(terms, 3) the test that all of a term's average effects are zero; NaN if untested."""
        return self._tests(known=False)

    @cached_property
    def adjusted(self) -> np.ndarray:
        """(terms,) their p-values after Holm's correction, which counts screened-out terms too."""
        return self._adjusted(self.tests)

    def established(self, doubted: np.ndarray) -> np.ndarray:
        """(terms,) which are significant at 1% after that correction, if any `doubted` one is."""
        # Degrees of freedom take a pass of their own, and they only raise a small p-value.
        if (self._adjusted(self._tests(known=True))[doubted] < 2 * ESTABLISHED).any():
            found = self.adjusted < ESTABLISHED
            if found[doubted].any():
                return found
        return np.zeros(len(self.spec.terms), dtype=bool)

    def _tests(self, known: bool) -> np.ndarray:
        spec, lines = self.spec, self.expansion.part == LINE
        tested = self.kept[self.kept >= spec.data.intercept]
        hypotheses = [(self.expansion.of(spec.terms[term]) & lines, 0.0) for term in tested]
        tests = np.full((len(spec.terms), 3), np.nan)
        tests[tested] = self.test(hypotheses, known)
        return tests

    def _adjusted(self, tests: np.ndarray) -> np.ndarray:
        return holm(tests[:, 2], len(self.spec.terms) - len(self.kept))


class CurveFit(Unselected):
    """The fit behind the tests, and behind the curves of the terms that do not vary."""

    def __init__(self, spec: Specification, kept: np.ndarray) -> None:
        super().__init__(spec, kept, size_for_curves)

    @cached_property
    def tests(self) -> np.ndarray:
        """(terms, 2, 3) the tests that each term is zero and that it is constant; NaN for none."""
        spec, expansion = self.spec, self.expansion
        hypotheses = []
        for term in self.kept:
            own = expansion.of(spec.terms[term])
            # Whether the intercept is zero depends on the data's offsets.
            hypotheses.append((own & (term >= spec.data.intercept), _DECAY))
            hypotheses.append((own & (expansion.part == VARIATION), _DECAY))
        tests = np.full((len(spec.terms), 2, 3), np.nan)
        tests[self.kept] = self.test(hypotheses).reshape(-1, 2, 3)
        return tests


def combined_tests(averages: AverageFit, shapes: CurveFit) -> np.ndarray:
    """(terms, 2, 3) `shapes.tests`, where "zero" is also tested by the average effect.

    That test has more power against a steady effect. The clearer of the two is given, and
    Bonferroni's correction allows for the choice, and for any screening.
    """
    spec, tests = shapes.spec, shapes.tests.copy()
    both = ~np.isnan(averages.tests[:, 2] + tests[:, 0, 2])
    clearer = ~(tests[:, 0, 2] <= averages.tests[:, 2]) & ~np.isnan(averages.tests[:, 2])
    tests[clearer, 0] = averages.tests[clearer]
    tests[both, 0, 2] *= 2
    if len(shapes.kept) < len(spec.terms):
        searched = ~spec.focus & (np.arange(len(spec.terms)) >= spec.data.intercept)
        tests[searched, :, 2] *= searched.sum()
    tests[:, :, 2] = tests[:, :, 2].clip(max=1.0)
    return tests


def holm(p_values: np.ndarray, unseen: int = 0) -> np.ndarray:
    """Holm's adjusted p-values, among those given and `unseen` more that are larger."""
    order = np.argsort(p_values, kind="stable")[: np.count_nonzero(~np.isnan(p_values))]
    scaled = p_values[order] * (len(order) + unseen - np.arange(len(order)))
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1.0)
    return adjusted


def _estimable(expansion: Expansion, spec: Specification, gram: np.ndarray) -> np.ndarray:
    """The columns that leave the average effects well determined. The response has no say."""
    allowed = _without_rival_bends(expansion, int(spec.data.intercept), gram)
    level = expansion.of(np.arange(int(spec.data.intercept)))
    lines, variation = expansion.part == LINE, expansion.part == VARIATION
    for columns in spec.terms[int(spec.data.intercept) :]:
        own = expansion.of(columns)
        if not (own & variation).any():
            continue
        root = inverse_root(_left_by(gram, own & lines, level))
        for order in range(expansion.order[own & variation].max(), 0, -1):
            left = _left_by(gram, own & lines, level | (own & variation & allowed))
            if np.linalg.eigvalsh(root.T @ left @ root).min(initial=1.0) * _MOST_INFLATION >= 1:
                break
            allowed[own & variation & (expansion.order == order)] = False
    return allowed


def _left_by(gram: np.ndarray, own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The Gram matrix of what the columns `others` leave of the columns `own`. Both are masks."""
    cross = gram[np.ix_(others, own)]
    slopes = np.linalg.lstsq(gram[np.ix_(others, others)], cross, rcond=1e-10)[0]
    return gram[np.ix_(own, own)] - cross.T @ slopes


def _without_rival_bends(expansion: Expansion, first: int, gram: np.ndarray) -> np.ndarray:
    """All columns but the bends of terms whose curvature another term's line already models."""
    allowed = np.ones(len(gram), dtype=bool)
    lines, bends = expansion.part == LINE, expansion.part == BEND
    for source in np.unique(expansion.source[bends]):
        own = expansion.source == source
        line = lines & (own | expansion.of(np.arange(first)))
        before, after = (
            _left_by(gram, lines, by).diagonal() for by in (line, line | (own & bends))
        )
        others = before > 1e-8 * gram.diagonal()[lines]
        allowed[own & bends] = not (after[others] < (1 - _SAME_SHAPE) * before[others]).any()
    return allowed
