"""The slices of the response, which `SIR`, `SAVE` and `IRE` share."""

from typing import Any

import numpy as np
import pandas as pd

from ...base import Number, check_option
from ...data import ModelData
from ...errors import InputError
from ..moments.slicing import Slices, default_slice_count, slice_response
from .base import MomentMethod

_TWO_OR_MORE = Number(2, whole=True)


class Sliced(MomentMethod):
    """A subclass's `_fit` calls `_slice`."""

    takes_matrix_response = True

    n_slices: Any

    def slices(self) -> pd.DataFrame:
        """Each slice's size and, for a single numeric response, its range."""
        data, (order, edges) = self.data_, self._slices
        table: dict[str, Any] = {"slice": np.arange(1, len(edges))}
        first, last = order[edges[:-1]], order[edges[1:] - 1]
        if "groups" in data.roles:
            table["group"] = data.roles["groups"].iloc[first].astype(str).to_numpy()
        if data.levels is not None:
            table["level"] = [data.levels[int(code)] for code in data.y[first]]
        elif data.y.ndim == 1:
            table |= {"low": data.y[first], "high": data.y[last]}
        return pd.DataFrame(table | {"size": self.slice_sizes_})

    @property
    def slice_labels_(self) -> np.ndarray:
        """Each fitted row's slice, counted from 0."""
        return self._slices.labels()

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"slices": self.slices()}

    def check_options(self) -> None:
        check_option("n_slices", self.n_slices, "auto", _TWO_OR_MORE)
        self._check_components()

    def _slice(self, data: ModelData, groups: Slices | None = None) -> None:
        room = int(data.total_weight) - data.p  # More slices than this give an eigenvalue of 1.
        if data.levels is not None:
            count = len(data.levels)
        elif self.n_slices == "auto":
            count = min(default_slice_count(data.p), self._most_auto_slices(data))
            count = max(2, count // (1 if groups is None else groups.n_slices))
        else:
            count = int(self.n_slices)
        self.n_slices_asked_ = count
        self._slices = slice_response(data.y, count, data.weights, groups)
        self.n_slices_, self.slice_sizes_ = self._slices.n_slices, self._slices.sizes(data.weights)
        if self.n_slices_ > room:
            raise InputError(
                f"{self.n_slices_} slices and {data.p} predictors need at least "
                f"{self.n_slices_ + data.p} rows, and there are {data.total_weight:g}. "
                "Use fewer slices, groups or predictors."
            )

    def _most_auto_slices(self, data: ModelData) -> int:
        return (int(data.total_weight) - data.p) // 2

    def _facts(self) -> dict[str, Any]:
        return {"n_slices": self.n_slices_}

    def _sort_key(self) -> np.ndarray:
        return self._slices.labels()
