"""Tables of loadings for a paper: a row a predictor, and the directions side by side."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from ..document import Table
from ..wording import amount, fixed, number

MOST_ROWS, MOST_DIRECTIONS = 16, 4


def _wide(loadings: pd.DataFrame, cell: Callable[[Any], str]) -> tuple[pd.DataFrame, str]:
    """The cells by predictor, the weightiest first, and what the caption must say is left out."""
    shown = loadings[loadings["direction"] <= MOST_DIRECTIONS]
    weights = shown["estimate"].abs().groupby(shown["term"], sort=False).max()
    order = weights.sort_values(ascending=False, kind="stable").index
    shown = shown[shown["term"].isin(order[:MOST_ROWS])]
    cells = shown.assign(cell=[cell(row) for row in shown.itertuples()])
    wide = cells.pivot(index="term", columns="direction", values="cell").reindex(order)
    wide = wide.rename(columns=lambda j: f"Direction {j}").rename_axis("Predictor").reset_index()
    d = loadings["direction"].max()
    return wide, f" The first four of {amount(int(d))} directions are shown." * int(
        d > MOST_DIRECTIONS
    )


def _table(wide: pd.DataFrame, title: str, caption: str, source: str) -> Table:
    headers = {column: column for column in wide}
    formats: dict[str, Any] = dict.fromkeys(wide.columns[1:], "interval")
    return Table(wide, title, caption, headers, formats, source, MOST_ROWS)


def _with_interval(row: Any) -> str:
    if pd.isna(row.conf_low) or row.conf_low == row.conf_high:
        return fixed(row.estimate, 2) if row.estimate else "0"
    low, high = max(row.conf_low, -1), min(row.conf_high, 1)
    return f"{fixed(row.estimate, 2)} ({fixed(low, 2)} to {fixed(high, 2)})"


def in_standard_units(loadings: pd.DataFrame, source: str, remark: str = "") -> Table:
    """`loadings` has the direction, term, standardised estimate, conf_low and conf_high."""
    wide, rest = _wide(loadings, _with_interval)
    intervals = ", with 95% intervals" * bool(loadings["conf_low"].notna().any())
    cut = bool((loadings[["conf_low", "conf_high"]].abs() > 1.005).any(axis=None))
    caption = (
        f"Each predictor's weight when all have unit variance{intervals}. A direction has unit "
        f"length{', so intervals are cut at ±1' * cut}.{remark}{rest}"
    )
    return _table(wide, "Standardised loadings", caption, source)


def in_own_units(loadings: pd.DataFrame, source: str) -> Table:
    """The column `raw`, in the order of the standardised estimates."""
    wide, rest = _wide(loadings, lambda row: number(row.raw))
    caption = (
        "The weights of the predictors as they were given, scaled to unit length. Their sizes "
        f"depend on the units, and cannot be compared.{rest}"
    )
    return _table(wide, "Loadings in the predictors' own units", caption, source)
