"""Whether Σ's entries die out away from the diagonal, as banding assumes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from ..covariance.banding import band_weights
from ..covariance.estimates import estimate
from ..formatting import percent
from .checks import CAUTION, OK, Check, leading

_MOST_COLUMNS = 40  # Their entries are estimated without a band, at a cost of their square.
_LOST_SHARE = 0.25  # A band is meant to drop small entries, so only a large loss is a fault.


def explained_shares(model: Any) -> np.ndarray:
    """The diagonal of a kernel estimate over the columns' variances, with no pass over the rows."""
    return model.covariance_.diagonal()[model.data_.kept] / model.data_.sd**2


def check_decay(model: Any) -> tuple[Check, pd.DataFrame]:
    """The check, and for each distance the largest entry and the share of squares further out.

    Only the columns that the response clearly explains are used, as the other entries are noise.
    The check's value is the share of their sum of squares that the band leaves out.
    """
    data, smoother = model.data_, model.smoother_
    shares = explained_shares(model)
    # A generous count of the smoother's parameters, whose noise is a χ² over n.
    df = model.n_groups_ or max(2.0, np.ptp(smoother.positions) / smoother.half_width)
    clear = np.flatnonzero(shares > chdtri(df, 0.01 / data.p) / model.variance_.effective_size)
    columns = clear[leading(shares[clear], _MOST_COLUMNS, 0.0)] if len(clear) else clear
    if model.regularization is None or not len(columns):
        matrix = model.covariance_[np.ix_(*[data.kept[columns]] * 2)] if len(columns) else np.eye(0)
    else:
        matrix = estimate(
            model.method, data.X[:, columns], data.mean[columns], smoother, model.variance_
        )
    entries = np.abs(matrix / np.outer(data.sd[columns], data.sd[columns])).ravel()
    distances = np.abs(np.subtract.outer(columns, columns)).ravel()
    distinct, at = np.unique(distances, return_inverse=True)
    largest, squares = np.zeros(len(distinct)), np.bincount(at, entries**2, len(distinct))
    np.maximum.at(largest, at, entries)
    squares = squares / (squares.sum() or 1.0)
    beyond = (1 - squares.cumsum()).clip(0.0).round(12)
    table = pd.DataFrame({"distance": distinct, "largest": largest, "share_beyond": beyond})

    if model.band_ is None:
        text = "No band is used, so the columns' order does not matter"
        if len(columns) > 1:
            reach = int(distinct[np.argmax(beyond <= 0.1)])
            text += f"; a band of {reach} would keep 90% of the clear entries' sum of squares"
        return Check("decay", OK, 0.0, f"{text}."), table
    if not len(columns):
        return Check("decay", OK, 0.0, "No entry stands out, inside the band or beyond it."), table
    weights = band_weights(model.band_, model.regularization == "taper", int(distinct[-1]) + 1)
    lost = float(squares @ (1 - weights[distinct]) ** 2)
    if lost > _LOST_SHARE:
        text = (
            f"The band of {model.band_} leaves out {percent(lost)} of the clear entries' sum of "
            "squares."
        )
        action = "Reorder the columns, widen the band, or use regularization='threshold'."
        return Check("decay", CAUTION, lost, text, action), table
    text = (
        f"The band of {model.band_} keeps {percent(1 - lost)} of the clear entries' sum of squares."
    )
    return Check("decay", OK, lost, text), table
