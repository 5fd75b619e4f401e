"""A forward fit's tables, with the case for its number of directions."""

from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..multi_index.fitting import most_directions
from ..threads import on_first_use
from . import held_out
from .link import LinkResults
from .selection import TermResults


class ForwardModel(TermResults, LinkResults):
    """What `DirectionRegressor` and `DirectionClassifier` share."""

    @property
    def dimension_path_(self) -> pd.DataFrame:
        """Each number of directions that was tried: its `gain` over one fewer, and its `price`.

        Both are in −2 log likelihood. `df` is the fit's effective number of parameters.
        """
        check_is_fitted(self)
        rows = [(d, s.gain, s.price, s.fit.df) for d, s in enumerate(self.solution_.stages)]
        table = pd.DataFrame(rows, columns=["n_components", "gain", "price", "df"])
        return table.assign(chosen=table["n_components"] == self.n_components_)

    @on_first_use
    def comparison_(self) -> pd.DataFrame:
        """The cross-validated error of each number of directions, and of the linear model.

        It goes up to one direction more than the fit has, and is computed on first use.
        """
        self._check_data()
        d, prepared = self.n_components_, self.solution_.link.fitted.prepared
        most = max(d, min(d + 1, self.max_components or most_directions(prepared)))
        return held_out.comparison(
            self.data_, self._outcome, self.variance_, self._settings(), d, most
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of results. The first call runs the cross-validation."""
        tables = {
            "fit": self.glance(),
            "dimension_path": self.dimension_path_,
            "comparison": self.comparison_,
            "directions": self.directions(),
            "loadings": self.tidy(),
            "standardized_loadings": self.tidy(standardized=True),
            "predictor_tests": self.predictor_tests(),
            "selection": self.selection(),
            "link": self.link(),
        }
        return tables | {"elimination": self.elimination_.table} if self._can_eliminate else tables

    def _facts(self) -> dict[str, Any]:
        ours, linear = (self.comparison_.iloc[at] for at in (self.n_components_, -1))
        return {
            "family": self.family_,  # type: ignore[attr-defined]
            "variance": self.variance_.kind,
            "sparse": self.sparse_,
            "spread": self.spread_,
            "refined": self.refined_,
            "df": self.solution_.link.fitted.stage.fit.df,
            "measure": ours["measure"],
            "cv_error": ours["cv_error"],
            "cv_r_squared": ours["cv_r_squared"],
            "linear_cv_error": linear["cv_error"],
            "linear_cv_r_squared": linear["cv_r_squared"],
        }

    def _summary_tables(self) -> dict[str, pd.DataFrame]:
        tests = self.predictor_tests().merge(self.selection()[["term", "selected"]])
        return {
            "held-out error": self.comparison_[["model", "cv_error", "cv_r_squared", "chosen"]],
            "standardized loadings": self.tidy(standardized=True),
            "tests of terms": tests[["term", "statistic", "df", "p_value", "selected"]],
        }
