"""The link of a forward fit, and the size of each direction's effect."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..base import check_option
from ..base.options import PROBABILITY
from ..errors import InputError
from ..threads import serial_blas
from . import profiles
from .base import ForwardFit


class LinkResults(ForwardFit):
    def directions(self, conf_level: float = 0.95) -> pd.DataFrame:
        """For each direction, and each class: what it moves, and by how much.

        `share` is its share of the fit's squared slopes, and `moves` says whether more of that is
        in the "mean" or the "spread". `anchor` is the column on which it alone has a loading.
        `estimate` is the change in the mean from the score's 10% point to its 90% point, given that
        the other scores are at their medians. Its interval takes the directions as given.
        """
        check_is_fitted(self)
        loadings, columns, parts = self.solution_.loadings, self._fitted_columns, []
        for j, (shares, anchor) in enumerate(zip(loadings.shares.T, loadings.anchors, strict=True)):
            points = profiles.along(self.solution_, self._own, j, np.array(profiles.COMPARED))
            table = profiles.change(self.solution_, points, conf_level, self._typical_offset)
            low, high = self._reported(points)[:, j]
            about = {"direction": j + 1, "anchor": columns[anchor] if anchor >= 0 else None}
            about |= {"share": shares.sum(), "moves": ("mean", "spread")[shares.argmax()]}
            about |= self._output_labels() | {"score_low": low, "score_high": high}
            parts.append(pd.DataFrame(about | table.to_dict("series")))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["direction"])

    def link(self, at: Any = None, conf_level: float = 0.95) -> pd.DataFrame:
        """The response's mean, or each class's probability, as a function of the scores.

        By default it runs along each direction, with the other scores at their medians, and has a
        band that holds for each whole curve. `at` gives (n, d) scores instead, as `transform`
        does. Intervals take the directions as given. Any offset is at its median.
        """
        check_is_fitted(self)
        check_option("conf_level", conf_level, PROBABILITY)
        d, parts = self.n_components_, []
        with serial_blas():
            if at is not None:
                scores = np.asarray(at, dtype=float)
                scores = scores[:, None] if scores.ndim == 1 and d == 1 else scores
                if scores.shape[1:] != (d,) or not np.isfinite(scores).all():
                    raise InputError(f"at must hold finite scores, in {d} columns.")
                own = np.linalg.solve(self.solution_.loadings.mapping, (scores - self._origin).T).T
                places = dict(zip(self.get_feature_names_out(), scores.T, strict=True))
                return self._link_table(places, own, conf_level, band=False)
            for j in range(d):
                own = profiles.profile_points(self.solution_, self._own, j)
                place = {"direction": j + 1, "score": self._reported(own)[:, j]}
                parts.append(self._link_table(place, own, conf_level, band=True))
        return pd.concat(parts, ignore_index=True) if d else pd.DataFrame(columns=["direction"])

    def _output_labels(self) -> dict[str, Any]:
        """Columns that name the linear predictors, where there are several."""
        return {}

    def _link_table(
        self, place: dict[str, Any], own: np.ndarray, conf_level: float, band: bool
    ) -> pd.DataFrame:
        found = profiles.link_at(self.solution_, own, conf_level, self._typical_offset, band)
        labels = self._output_labels()
        parts = [
            pd.DataFrame(place | {name: values[k] for name, values in labels.items()} | columns)
            for k, columns in enumerate(found)
        ]
        return pd.concat(parts, ignore_index=True)

    def _reported(self, own: np.ndarray) -> np.ndarray:
        """The fit's own scores as `transform` gives them."""
        return own @ self.solution_.loadings.mapping.T + self._origin

    @property
    def _origin(self) -> np.ndarray:
        """The reported scores of the fit's centre, which sampling weights move."""
        centre = self.solution_.link.fitted.rows.components.centre
        shift = self._spread_out(centre, np.nan) - self.data_.mean
        return self._loadings[0] @ np.nan_to_num(shift)

    @property
    def _typical_offset(self) -> float:
        offset = None if self._outcome is None else self._outcome.offset
        return 0.0 if offset is None else float(np.median(offset))
