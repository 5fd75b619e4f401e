"""What a forward regression found, in sentences that follow from its tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...plotting.outcome import Response, standard_scores
from ..document import MINOR, ORDINARY, Finding
from ..wording import alike, capital, count, fixed, listing, name, names, percent, with_interval
from .direction_findings import outlying_row

_ORDINALS = ("first", "second", "third", "fourth")
_NAMED, _MANY_COLUMNS = 4, 40
_LEADING = 0.25  # Of the largest loading. A smaller one does not characterise a direction.
_STEADY = 0.8  # A link rises or falls if its ends differ by this share of all its ups and downs.
_WHOLE = 0.995  # A change of probability that would be rounded to 100 points.
_VAGUE = 1.0  # An interval this wide spans half of all that a standardised loading can be.


def is_diffuse(model: Any) -> bool:
    """Whether the fit spreads its weight over more columns than the rows can tell apart."""
    return not model.sparse_ and 2 * model.data_.p > model.variance_.size


def findings(model: Any, tables: dict[str, pd.DataFrame]) -> Iterator[Finding]:
    data, d = model.data_, model.n_components_
    y = name(data.response)
    if not d:
        yield from _nothing(model)
        return
    sums = "a weighted sum of them" if d == 1 else "each a weighted sum of them"
    if data.p == 1:
        opening = f"The one predictor of {y} is {name(data.columns[0])}."
    elif model.n_components == "auto":
        opening = f"{y} depends on the predictors through {count(d, 'direction')}, {sums}."
        if 1 < d < data.p and tables["comparison"]["n_components"].max() == d:
            opening += " No more were tried."
    else:
        opening = (
            f"{capital(count(d, 'direction'))} in the predictors, {sums}, "
            f"{'was' if d == 1 else 'were'} asked for to describe {y}."
        )
    for j in range(min(d, len(_ORDINALS))):
        said = [opening] * (j == 0) + [_makeup(model, tables, j)] * (data.p > 1)
        yield Finding(
            "matters", " ".join([*said, _size(model, tables, j)]), weight=MINOR if j else ORDINARY
        )
    scores = standard_scores(model)[0]
    if found := outlying_row(data, scores):
        yield found
    yield from _vague(model, tables["standardized_loadings"])


def _nothing(model: Any) -> Iterator[Finding]:
    y = name(model.data_.response)
    if model.n_components != "auto":
        yield Finding("matters", f"No direction for {y} was fitted, as none was asked for.")
        return
    yield Finding("matters", f"No combination of the predictors was found on which {y} depends.")
    yield Finding(
        "sure",
        f"That does not prove that there is none: {model.data_.n:,} rows can miss a weak relation.",
    )


def _leaders(model: Any, tables: dict[str, pd.DataFrame], j: int) -> tuple[pd.DataFrame, bool]:
    """Direction j's largest loadings among those that are clear, and whether any is clear."""
    table, selection = tables["standardized_loadings"], tables["selection"]
    part = table[table["direction"] == j + 1]
    part = part.sort_values("estimate", key=np.abs, ascending=False, kind="stable")
    term_of = dict(zip(model.data_.columns, model.data_.term_of, strict=True))
    needed = part["term"].map(term_of).isin(selection["term"][selection["selected"]])
    # An anchor is in this direction alone, so if it is needed at all, it is needed here.
    anchor = part["term"].map((table["estimate"] != 0).groupby(table["term"]).sum()) == 1
    shown = ~(part["p_value"] >= model.alpha) | (anchor & (model.n_components_ > 1))
    clear = part[needed & shown & (part["estimate"] != 0)]
    if clear.empty:
        return part.head(2), False
    large = clear["estimate"].abs() >= _LEADING * clear["estimate"].abs().iloc[0]
    return clear[large].head(_NAMED), True


def _course(model: Any, tables: dict[str, pd.DataFrame], j: int) -> tuple[Any, pd.DataFrame, bool]:
    """Direction j's change, its curve and whether that turns: for the class that changes most."""
    changes = tables["directions"][tables["directions"]["direction"] == j + 1]
    row, curve = changes.loc[changes["estimate"].abs().idxmax()], tables["link"]
    curve = curve[curve["direction"] == j + 1]
    if "class" in curve:
        curve = curve[curve["class"] == row["class"]]
    curve = curve[curve["score"].between(row["score_low"], row["score_high"])]
    ups_and_downs = np.abs(np.diff(curve["estimate"])).sum()
    moves_clearly = curve["band_high"].min() < curve["band_low"].max()
    return row, curve, bool(moves_clearly and abs(row["estimate"]) < _STEADY * ups_and_downs)


def _is_clear(row: Any) -> bool:
    return bool(row["conf_low"] * row["conf_high"] > 0)


def _is_steady(model: Any, row: Any, turns: bool) -> bool:
    """Whether one direction moves the mean one way, so that signs can be said of the response."""
    one_way = _is_clear(row) and not turns and row["moves"] == "mean"
    return model.n_components_ == 1 and one_way and not Response(model).classes


def _makeup(model: Any, tables: dict[str, pd.DataFrame], j: int) -> str:
    subject = "The direction" if model.n_components_ == 1 else f"The {_ORDINALS[j]} direction"
    leaders, clear = _leaders(model, tables, j)
    if is_diffuse(model) or (not clear and model.data_.p > _MANY_COLUMNS):
        table = tables["standardized_loadings"].query(f"direction == {j + 1}")
        heaviest = names(table["term"][table["estimate"].abs().nlargest(2).index])
        return f"{subject} spreads its weight over {model.data_.p:,} columns, most on {heaviest}."
    if not clear:
        return f"{subject} weighs {names(leaders['term'])} most, though no single weight is clear."
    chiefly = "chiefly " * bool(len(leaders) < np.count_nonzero(model.standardized_components_[j]))
    response, (row, _, turns) = Response(model), _course(model, tables, j)
    steady = _is_steady(model, row, turns)
    falls = row["estimate"] < 0
    signs = leaders["estimate"] * (-1 if steady and falls else 1)
    sides = [
        f"{verb} {names(terms)}"
        for verb, terms in (
            ("rises with", leaders["term"][signs > 0]),
            ("falls with", leaders["term"][signs < 0]),
        )
        if len(terms)
    ]
    if steady:
        subject = f"The {response.mean(name)}"
    reverse = " It falls along the direction, so the loadings have the opposite signs."
    return f"{subject} {chiefly}{', and '.join(sides)}.{reverse * bool(steady and falls)}"


def _size(model: Any, tables: dict[str, pd.DataFrame], j: int) -> str:
    """How the mean changes along direction j."""
    response, (row, curve, turns) = Response(model), _course(model, tables, j)
    mean = f"the {response.mean(name, row.get('class'))}"
    mean += " at the median offset" * response.has_offset
    mean += ", the class that changes most," * (response.classes and not j and _is_clear(row))
    of = name(model.data_.columns[0]) if model.data_.p == 1 else "this direction"
    span = f"From the 10th to the 90th percentile of {of}"
    span += others_held(model)
    if j:
        span = "From its 10th to its 90th percentile"
        mean = "the mean" if response.family == "gaussian" and not response.has_offset else mean
    # The direction's own sign is arbitrary, and a steady one's was not told to the reader.
    unsigned = model.data_.p > 1 and _is_steady(model, row, turns)
    if unsigned and row["estimate"] < 0:
        row = row.copy()
        row[["mean_low", "mean_high"]] = row["mean_high"], row["mean_low"]
        row[["estimate", "conf_low", "conf_high"]] = -row[
            ["estimate", "conf_high", "conf_low"]
        ].to_numpy()
    size = change_text(response, row, spelt=True)
    if row["moves"] == "spread":
        y = name(response.name)
        return f"It moves the spread of {y} more than its mean, which changes by {size}."
    if turns:
        least, most = (curve.loc[at] for at in curve["estimate"].agg(["idxmin", "idxmax"]))
        low, high = _level(response, least, spelt=True), _level(response, most, spelt=False)
        return f"{span}, {mean} both rises and falls, between {low} and {high}."
    if not _is_clear(row):
        if shape := _turn(curve["estimate"].to_numpy()):
            return f"{span}, the estimate of {mean} {shape}, and its net change is {size}."
        return f"{span}, the change in {mean} is not clear: {size}."
    start, end = ends(response, row)
    verb = "rises" if row["estimate"] > 0 else "falls"
    if response.is_probability and abs(row["estimate"]) >= _WHOLE:
        least = min(int(100 * min(abs(row["conf_low"]), abs(row["conf_high"]))), 99)
        size = f"at least {least} percentage points with 95% confidence"
    if unsigned:
        between = "Between the 10th and the 90th percentile of the direction"
        return f"{between}, {mean} ranges from {start} to {end}, a difference of {size}."
    return f"{span}, {mean} {verb} from {start} to {end}, a change of {size}."


def _turn(values: np.ndarray) -> str:
    """How a curve turns, if it goes further beyond both of its ends than they are apart."""
    low, high = sorted(values[[0, -1]]) if len(values) else (0, 0)
    dip, peak = low - values.min(initial=low), values.max(initial=high) - high
    if max(dip, peak) <= high - low:
        return ""
    return "falls and rises again" if dip > peak else "rises and falls again"


def others_held(model: Any) -> str:
    """The clause that says where the other directions are, if there are any."""
    if model.n_components_ < 2:
        return ""
    one = model.n_components_ == 2
    return f", with the other {'direction at its median' if one else 'directions at their medians'}"


def ends(response: Response, row: Any) -> list[str]:
    means = row["mean_low"], row["mean_high"]
    if response.is_probability:
        return [percent(mean, int(max(means) < 0.1)) for mean in means]
    return alike(*means, spread=row["conf_high"] - row["conf_low"])


def change_text(response: Response, row: Any, *, spelt: bool = False) -> str:
    """A change of the mean with its interval. That of a probability is in percentage points."""
    values = np.array([row["estimate"], row["conf_low"], row["conf_high"]], dtype=float)
    if not response.is_probability:
        return with_interval(*values, spelt=spelt)
    decimals = int(np.abs(values).max() < 0.1)
    # No estimate of a probability is certain, so none is rounded to a whole change.
    point, low, high = (
        (">99" if v > 0 else "<−99") if abs(v) >= _WHOLE else fixed(100 * v, decimals)
        for v in values
    )
    unit, level = (" percentage points", "95% interval ") if spelt else ("", "")
    return (
        f"{point}{unit} ({level}{low} to {high})" if low != high or decimals else f"{point}{unit}"
    )


def _level(response: Response, row: Any, spelt: bool) -> str:
    point, low, high = row["estimate"], row["conf_low"], row["conf_high"]
    if not response.is_probability:
        return with_interval(point, low, high, spelt=spelt)
    return f"{percent(point)} ({'95% interval ' * spelt}{percent(low)} to {percent(high)})"


def _vague(model: Any, loadings: pd.DataFrame) -> Iterator[Finding]:
    if is_diffuse(model):
        yield Finding(
            "beware",
            f"With {model.data_.p:,} columns on {model.data_.n:,} rows, the loadings are shrunk "
            "and have no intervals or tests, and the link flatters the fit, since the same rows "
            "chose its direction.",
            f"Judge the fit by its held-out error. To select predictors, set {name('sparse')} to "
            f"{name('True')}.",
        )
        return
    widths = (loadings["conf_high"] - loadings["conf_low"]).groupby(loadings["direction"]).max()
    if vague := [str(j) for j in widths.index[widths > _VAGUE]]:
        which = f"direction{'s' * (len(vague) > 1)} {listing(vague)}"
        yield Finding(
            "beware",
            f"Some loadings{f' of {which}' * (model.n_components_ > 1)} are poorly determined: "
            "an interval spans over half of their range, which is −1 to 1.",
            "Rely on the tests of predictors, and not on the order of the loadings.",
            MINOR,
        )
