"""The result of backward elimination, for any estimator that can test its terms."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone

from ..errors import DataWarning, InputError, suggestion
from .estimator import Estimator
from .options import Number, check_option


@dataclass(frozen=True, eq=False, repr=False)
class Elimination:
    """The result of backward elimination.

    `table` has a row a term: the kept ones with their tests in the final model, then the others
    with the step at which they went and their test at that step.
    """

    model: Estimator
    threshold: float
    table: pd.DataFrame

    @property
    def kept(self) -> list[str]:
        return self.table.term[self.table.kept].tolist()

    @property
    def dropped(self) -> list[str]:
        """In the order in which they went."""
        return self.table.sort_values("step").query("not kept").term.tolist()

    def refit(self) -> Any:
        """The model on the kept terms. It takes the same new data, with the others at 0 weight."""
        data, kept = self.model.data_, set(self.kept)
        reasons = {
            j: "it was eliminated" for j, term in enumerate(data.term_of) if term not in kept
        }
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r".* left out", DataWarning)
            return clone(self.model).fit_data(data.without(reasons))

    def __repr__(self) -> str:
        shown = self.table.to_string(index=False, float_format="{:.4g}".format)
        return f"Backward elimination until every p-value is at most {self.threshold:.3g}\n{shown}"


def checked_threshold(
    threshold: str | float, keep: Sequence[str], terms: Collection[str], alpha: float
) -> tuple[float, list[str]]:
    """The arguments of `eliminate`: the p-value above which a term goes, and the terms to keep."""
    check_option("threshold", threshold, "auto", Number(0, 1))
    keep = [keep] if isinstance(keep, str) else list(keep)
    for name in keep:
        if name not in terms:
            raise InputError(f"keep names {name!r}, which is no term.{suggestion(name, terms)}")
    return alpha / len(terms) if threshold == "auto" else float(threshold), keep
