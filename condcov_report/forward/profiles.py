"""The link as tables: along each direction with the other scores held, or at any scores."""

from functools import partial

import numpy as np
import pandas as pd

from ..base import tube_quantile, wald_table
from ..engine.families import BINOMIAL
from .solution import ForwardSolution

POINTS = 60  # Enough to draw a smooth line.
_DRAWN = (0.005, 0.995)  # The quantiles of a score between which its profile runs.
COMPARED = (0.1, 0.9)  # The quantiles of a score between which its effect is stated.


def link_at(
    solution: ForwardSolution,
    scores: np.ndarray,
    conf_level: float,
    offset: float = 0.0,
    band: bool = False,
) -> list[dict[str, np.ndarray]]:
    """For each linear predictor, the mean at (n, d) of the fit's own scores, with its interval.

    With `band`, the scores lie along a curve, and there is a band that holds for all at once.
    """
    link, df = solution.link, solution.link.fitted.variance.df
    means, found = link.mean(scores, offset), []
    for mean, eta, errors in zip(
        means, link.eta(scores) + offset, link.errors(scores), strict=True
    ):
        if len(means) > 1:  # A class's log odds against all the others.
            eta = link.family.link(mean.clip(1e-300, 1 - 1e-16))
        std_error = np.linalg.norm(errors, axis=1)
        wald = wald_table(eta, std_error, conf_level, df)
        ends = {name: wald[name] for name in ("conf_low", "conf_high")}
        if band:
            on_sphere = errors / np.maximum(std_error, 1e-300)[:, None]
            length = np.linalg.norm(np.diff(on_sphere, axis=0), axis=1).sum(keepdims=True)
            reach = tube_quantile(length, df, conf_level) * std_error
            ends |= {"band_low": eta - reach, "band_high": eta + reach}
        found.append({"estimate": mean} | {name: link.family.mean(v) for name, v in ends.items()})
    return found


def along(solution: ForwardSolution, own: np.ndarray, j: int, levels: np.ndarray) -> np.ndarray:
    """The fit's own scores along direction j, with the other scores at their medians.

    The points are evenly spaced between the first and the last of these quantiles of the score,
    given the others. Correlated scores would otherwise lead out of the data.
    """
    mapping, weights = solution.loadings.mapping, solution.link.fitted.variance.weights
    reported = own @ mapping.T
    quantile = partial(np.quantile, axis=0, method="inverted_cdf", weights=weights)
    medians = quantile(reported, 0.5)
    precision = np.linalg.pinv(np.atleast_2d(np.cov(reported.T, aweights=weights, bias=True)))
    given = medians[j] + (reported - medians) @ precision[j] / precision[j, j]
    low, high = quantile(given, levels[[0, -1]]).clip(reported[:, j].min(), reported[:, j].max())
    points = np.tile(medians, (len(levels), 1))
    low, high = (low, high) if low < high else (given.min(), given.max())
    points[:, j] = np.linspace(low, high, len(levels))
    return np.linalg.solve(mapping, points.T).T


def profile_points(solution: ForwardSolution, own: np.ndarray, j: int) -> np.ndarray:
    return along(solution, own, j, np.linspace(*_DRAWN, POINTS))


def change(
    solution: ForwardSolution, points: np.ndarray, conf_level: float, offset: float
) -> pd.DataFrame:
    """For each linear predictor, the mean at two points, and its change with an interval."""
    link = solution.link
    means, errors = link.mean(points, offset), link.errors(points)
    spread = errors * link.family.slope(means)[:, :, None]
    std_error = np.linalg.norm(spread[:, 1] - spread[:, 0], axis=1)
    wald = wald_table(means[:, 1] - means[:, 0], std_error, conf_level, link.fitted.variance.df)
    del wald["p_value"]  # The direction was chosen to make this change large.
    if link.family is BINOMIAL:
        wald |= {end: wald[end].clip(-1.0, 1.0) for end in ("conf_low", "conf_high")}
    return pd.DataFrame({"mean_low": means[:, 0], "mean_high": means[:, 1]} | wald)
