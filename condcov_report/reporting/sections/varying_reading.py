"""A varying-coefficient fit as a report reads it: its tables, and the words for its scale."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...data.columns import is_date
from ...plotting.varying import curve_order
from ...varying.inputs import INTERCEPT
from ..wording import alike, name, number, value, with_interval
from .data import baselines

if TYPE_CHECKING:
    from ...varying.estimator import VaryingCoefficientRegressor as Model

# Effects are shown at these shares of the rows. Further out, intervals are too wide to be of use.
SHARES = (0.1, 0.5, 0.9)
_ROUND_STEP = 0.2  # A ratio's step is one unit, unless a standard deviation is over 1/this units.


class Reading:
    """What the findings, the sections and the methods share."""

    def __init__(self, model: Model) -> None:
        self.model, self.spec, self.data = model, model.specification_, model.data_
        self.family, self.tables = self.spec.outcome.family, model.tables()
        self.index, self.response = name(model.index_name_), name(self.data.response)
        self.term_of = dict(zip(self.data.columns, self.data.term_of, strict=True))
        self.effects = self.tables["effects"].set_index("term", drop=False)
        predictors = self.tables["verdicts"].assign(focus=self.spec.focus)
        predictors = predictors.iloc[int(self.data.intercept) :]
        self.terms = predictors[predictors["source"] != "screened out"].set_index(
            "term", drop=False
        )
        self.focus: list[str] = self.terms.index[self.terms["focus"]].tolist()

    @cached_property
    def outcome(self) -> str:
        """The quantity on whose scale the effects are: "the log odds that union is yes"."""
        return self.response if self.family.linear else f"the {self.family.scale} {self.event}"

    @cached_property
    def level(self) -> str:
        """The mean response: "the probability that union is yes"."""
        if self.family.linear:
            return f"the mean of {self.response}"
        rate = self.family.name == "poisson" and self.spec.outcome.offset is not None
        return f"the {'rate' if rate else self.family.mean_name} {self.event}"

    @cached_property
    def may_bend(self) -> pd.Series:
        """Which terms were allowed a bend, and have enough values for one."""
        return self.terms["bend_probability"] > 0

    @cached_property
    def loss(self) -> tuple[str, float]:
        """What a binomial or Poisson fit's error is called, and its size for a deviance of 1."""
        if self.spec.outcome.labels:
            return "log loss", 0.5
        return "mean deviance", 1.0

    @cached_property
    def judged(self) -> pd.DataFrame:
        """The terms whose verdicts the data decided."""
        terms = self.terms
        return terms[(terms["source"] == "selected") & (terms["finding"] != "absorbed")]

    @cached_property
    def baselines(self) -> dict[str, str]:
        """The one level of each factor that has no column."""
        return baselines(self.data)

    @cached_property
    def event(self) -> str:
        """What follows "the odds" or "the rate"."""
        outcome = self.spec.outcome
        if outcome.labels:
            return f"that {self.response} is {name(outcome.labels[1])}"
        return f"of {self.response}" if outcome.trials is None else "of a success"

    @cached_property
    def measure(self) -> str:
        """What a shown effect is: "odds ratio", or "effect on medv"."""
        return self.family.ratio or f"effect on {self.response}"

    @cached_property
    def points(self) -> np.ndarray:
        """The values of the index at which effects are shown: at least two."""
        index, weights = self.spec.index, self.spec.weights
        points = np.unique(np.quantile(index, SHARES, weights=weights, method="inverted_cdf"))
        return points if len(points) > 1 else np.array([index.min(), index.max()])

    @cached_property
    def at_points(self) -> dict[str, pd.DataFrame]:
        """Each predictor column that has a curve, most interesting first, at `points`."""
        bands = dict(list(self.model.bands(self.points).groupby("term", sort=False)))
        order = curve_order(self.model, list(bands))
        return {column: bands[column] for column in order if column != INTERCEPT}

    def with_verdict(self, verdict: str) -> list[str]:
        terms = self.terms
        return terms.index[
            (terms["verdict"] == verdict) & (terms["finding"] != "absorbed")
        ].tolist()

    def columns_of(self, term: str) -> list[str]:
        return [self.data.columns[j] for j in self.data.terms[term]]

    def is_absorbed(self, column: str) -> bool:
        """Whether the absorbed effects leave the column no level of its own."""
        return bool(np.isnan(self.effects.at[column, "estimate"]))

    def index_value(self, at: float) -> str:
        dates = is_date(self.data.roles["index"])
        return str(pd.Timestamp(at, unit="D").date()) if dates else value(float(at))

    def at(self, at: float) -> str:
        return f"{self.index}\xa0=\xa0{self.index_value(at)}"

    def step(self, column: str) -> float:
        """The change in a column that an effect is shown for: 1, or a power of ten.

        For one dollar or one gram a ratio reads 1.000, and for a whole unit of a share it is vast.
        """
        x = self.data.X[:, self.data.columns.index(column)]
        if self.family.linear or self._is_level(column):
            return 1.0
        spread = x.std()
        return 1.0 if _ROUND_STEP <= spread < 30 else float(10 ** np.floor(np.log10(spread or 1.0)))

    def label(self, column: str) -> str:
        """A column's name in a table, with its step if that is not 1."""
        step = self.step(column)
        return column if step == 1 else f"{column} (per {_round(step)})"

    def subject(self, column: str) -> str:
        """What an effect is of: "smoke[yes]", or "one more unit of age"."""
        if self._is_level(column):
            baseline = self.baselines.get(self.term_of[column])
            return name(column) + (f" (against {name(baseline)})" if baseline else "")
        step = self.step(column)
        return f"{'one more unit' if step == 1 else f'{_round(step)} more units'} of {name(column)}"

    def size(self, column: str, row: Any, *, spelt: bool = False) -> str:
        """A row's estimate and interval as text: as they are, or as ratios."""
        ends = np.array([row["estimate"], row["conf_low"], row["conf_high"]]) * self.step(column)
        if self.family.linear:
            return with_interval(*ends, spelt=spelt)
        ratios = np.exp(ends.clip(-700, 700))
        if ratios[1] >= 0.1 and ratios[2] < 100:  # Two decimals, or more for a narrow interval.
            point, low, high = alike(*ratios, spread=min(ratios[2] - ratios[1], 0.5))
        else:
            point, low, high = (number(ratio, 2) for ratio in ratios)
        return f"{point} ({'95% interval ' * spelt}{low} to {high})"

    def marginal(self, column: str, *, spelt: bool = False) -> str:
        """A column's average effect on the expected count, or in points of probability."""
        ends = self.effects.loc[column, ["marginal", "marginal_low", "marginal_high"]]
        sizes = ends.to_numpy(float) * self.step(column)
        if self.family.name == "binomial":
            sizes = 100 * sizes.clip(-1, 1)  # No probability can change by more.
        return with_interval(*sizes, spelt=spelt)

    def _is_level(self, column: str) -> bool:
        x = self.data.X[:, self.data.columns.index(column)]
        return bool(((x == 0) | (x == 1)).all())


def _round(step: float) -> str:
    return f"{step:,.0f}" if step >= 1 else f"{step:g}"
