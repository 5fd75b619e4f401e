"""The test of hidden directions, for rows that are no simple random sample."""

from dataclasses import replace

from scipy.special import chdtri

from ...engine.variances import Variance
from ...engine.variances.wald import f_test
from .hidden import HiddenDirections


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
