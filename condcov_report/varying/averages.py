"""The table of average effects, on the scale of the link and on that of the response."""

import numpy as np
import pandas as pd

from ..base import wald_table
from ..threads import sum_blocks
from .expansion import BEND, VARIATION, is_indicator
from .inputs import column_names
from .unselected import AverageFit

_STEP = 1e-4  # Standard deviations of a column, over which the mean's slope in it is taken.


def average_effects(fit: AverageFit, conf_level: float) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each predictor column that was kept, and each row's term."""
    spec, expansion, regression = fit.spec, fit.expansion, fit.regression
    lines = np.arange(int(spec.data.intercept), len(expansion.places))
    places = expansion.places[lines]
    term_of = np.empty(spec.data.p + spec.data.intercept, dtype=int)
    for term, columns in enumerate(spec.terms):
        term_of[columns] = term
    missing = np.where(regression.used[lines], 1.0, np.nan)  # The absorbed effects took it all.

    def intervals(estimates: np.ndarray, gradients: np.ndarray) -> dict[str, np.ndarray]:
        errors = np.linalg.norm(gradients @ regression.errors, axis=1)
        df = regression.df(gradients)
        return wald_table(estimates * missing, errors * missing, conf_level, df)

    contrasts = np.eye(len(expansion.source))[lines] / expansion.scales[lines, None]
    table = pd.DataFrame({"term": np.array(column_names(spec.data), dtype=object)[places]})
    table = table.assign(**intervals(contrasts @ regression.coefficients, contrasts))
    table["p_adjusted"] = fit.adjusted[term_of[places]]
    if not spec.outcome.family.linear:
        marginal = intervals(*_marginal_effects(fit, lines, term_of))
        table = with_ratios(table).assign(
            marginal=marginal["estimate"],
            marginal_low=marginal["conf_low"],
            marginal_high=marginal["conf_high"],
        )
    varied = expansion.source[regression.used & (expansion.part == VARIATION)]
    table["weighting"] = np.where(np.isin(lines, varied), "rows", "precision")
    order = np.argsort(places)
    return table.iloc[order].reset_index(drop=True), term_of[places[order]]


def with_ratios(table: pd.DataFrame) -> pd.DataFrame:
    """The table with the odds or rate ratio of each estimate, and of its interval's ends."""
    with np.errstate(over="ignore"):
        ratio, low, high = np.exp(table[["estimate", "conf_low", "conf_high"]].to_numpy(float).T)
    return table.assign(ratio=ratio, ratio_low=low, ratio_high=high)


def _marginal_effects(
    fit: AverageFit, lines: np.ndarray, term_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The average change in the mean for a unit of each column, and its gradient.

    A factor's level is set against its baseline in every row, and a column of two values goes from
    the one to the other. Any other column moves a little along the line nearest to its bend.
    """
    spec, expansion, regression = fit.spec, fit.expansion, fit.regression
    family, width = spec.outcome.family, len(expansion.source)
    terms, share = term_of[expansion.places], spec.weights / spec.weights.sum()
    own = (expansion.source[:, None] == np.arange(len(terms))) & (expansion.part != BEND)[:, None]
    first = int(spec.data.intercept)
    discrete = {t: is_indicator(spec.data.X, spec.terms[t] - first) for t in set(terms[lines])}
    low, high = (
        (np.append(np.ones(first), end(expansion.X, axis=0)) - expansion.centres) / expansion.scales
        for end in (np.min, np.max)
    )

    def sums(rows: slice) -> np.ndarray:
        design, eta = regression.within(rows), regression.eta[rows]
        functions, Z = expansion.functions(rows), expansion.standardised(rows)
        slopes = functions @ (own * regression.coefficients[:, None])
        found = np.zeros((len(lines), 1 + width))
        for row, line in zip(found, lines, strict=True):
            moving = np.flatnonzero(terms == terms[line])
            if discrete[terms[line]]:
                before = low[moving] - Z[:, moving]
                step = high[line] - low[line]
            else:
                moving, step = np.array([line]), _STEP
                before = np.full((len(eta), 1), -_STEP / 2)
            columns = np.flatnonzero(own[:, moving].any(axis=1))
            for sign, moved in ((-1, before), (1, before + step * (moving == line))):
                mean = family.mean(eta + np.sum(moved * slopes[:, moving], axis=1))
                pull = sign * share[rows] * family.slope(mean)
                row[0] += sign * share[rows] @ mean
                row[1:] += pull @ design
                shift = moved @ own[columns[:, None], moving].T
                row[1 + columns] += pull @ (functions[:, columns] * shift)
            row /= (step or 1.0) * expansion.scales[line]
        return found

    # Wide blocks are not the cost here, but the many small steps on each are.
    totals = sum_blocks(sums, spec.data.n, max(width // 8, 1))
    return totals[:, 0], totals[:, 1:]
