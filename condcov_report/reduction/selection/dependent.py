"""Tests of terms and of hidden directions, for rows that are no simple random sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from ...covariance.dependent import squared_length_p_value
from ...data.moments import project
from ...engine.variances import Variance
from ...engine.variances.wald import f_test
from .hidden import HiddenDirections
from .term_tests import Innovations, TermTest


def allow_for_dependence(found: HiddenDirections, variance: Variance) -> HiddenDirections:
    """The search for independent rows, with each p-value weakened by its products' dependence."""
    searched = replace(variance.take(found.rows), repeats=None, sampling_weights=None)
    df, tried = found.data.p * (found.data.p + 1) / 2, []
    for one in found.tried:
        bend = found.scores(one) ** 2
        products = (bend - bend.mean()) * one.residuals
        products -= products.mean()
        inflation = searched.meat(products).item() / max(products @ products, 1e-300)
        statistic = chdtri(df, max(one.p_value, 1e-300)) / max(inflation, 1.0)
        tried.append(replace(one, p_value=f_test(statistic, df, df * searched.df).p_value))
        if not tried[-1].found:
            break
    return replace(found, tried=tried)


class DependentTest(TermTest):
    """A `MeanTest` whose reference distribution comes from a `Variance`."""

    def __init__(self, independent: Any, variance: Variance) -> None:
        self.independent, self.sample, self.variance = independent, independent.sample, variance

    def normal_theory(self, model: Innovations) -> tuple[np.ndarray, np.ndarray]:
        return self.independent.normal_theory(model)

    def p_values(self, model: Innovations, names: Sequence[str]) -> dict[str, np.ndarray]:
        sample, cross = self.sample, self.independent.cross
        fitted = project(sample.X, sample.mean, cross.T @ model.precision)
        residuals = self.independent.scores(slice(None)) - fitted
        n_columns, found = sum(map(len, model.terms.values())), []
        for name in names:
            basis = model.basis[:, model.terms[name]].T
            own, slopes = project(sample.X, sample.mean, basis), basis @ cross
            without = residuals + own @ slopes
            sums = self.variance.product_sums([(own.__getitem__, without.__getitem__)])
            statistic = (1 - (n_columns - len(basis) + 1) / sample.size) * np.sum(slopes**2)
            flat = sums.reshape(len(sums), -1)
            found.append(squared_length_p_value(statistic, flat, self.variance))
        return {"p_value": np.array(found)}
