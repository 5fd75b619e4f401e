"""Rates and assumptions, checked on the user's own data."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...plotting import rates as figures
from ..document import MINOR, ORDINARY, Block, Figure, Finding, Section, Table
from ..wording import capital, fixed, listing, math, names, number, with_names

if TYPE_CHECKING:
    from ...diagnostics.convergence import ConvergenceDiagnostics

_PIECES = {
    "rows": "random subsamples",
    "clusters": "subsamples of whole clusters",
    "times": "stretches of time",
}
_OF_SMOOTHING = ("rate", "bandwidth", "slices")


def build(result: ConvergenceDiagnostics) -> Iterator[Section]:
    checks = result.checks.assign(
        check=result.checks["check"].map(capital),
        sentence=result.checks["sentence"].map(with_names),
    )
    table = Table(
        checks,
        "The checks",
        "A caution needs an effect that is both large and clear. With few rows, a check can miss.",
        {"check": "Check", "verdict": "Verdict", "sentence": "What was found"},
        {"verdict": "verdict"},
        source="checks",
    )
    yield Section(
        "Rates and assumptions",
        [_overview(result), *_rates(result)],
        list(_findings(result)),
        list(_methods(result)),
        appendix=[table, *_precision(result), *_decay(result)],
    )


def _findings(result: ConvergenceDiagnostics) -> Iterator[Finding]:
    for row in result.checks[result.checks["verdict"] == "caution"].itertuples():
        # A broken assumption makes intervals wrong, where a slow rate only qualifies them.
        weight = MINOR if row.check.startswith(_OF_SMOOTHING) else ORDINARY
        yield Finding("beware", with_names(row.sentence), with_names(row.action), weight)


def _overview(result: ConvergenceDiagnostics) -> str:
    """The rates in words, and the names of the other checks by their outcome."""
    checks = result.checks[result.checks["verdict"] != "caution"]
    is_rate = checks["check"].str.startswith("rate")
    sentences = list(dict.fromkeys(map(with_names, checks["sentence"][is_rate])))
    for verdict, outcome in (
        ("ok", "found nothing amiss"),
        ("skipped", "did not apply to these data"),
    ):
        if found := checks["check"][~is_rate & (checks["verdict"] == verdict)].tolist():
            sentences.append(f"The check{'s' * (len(found) > 1)} of {listing(found, 9)} {outcome}.")
    return " ".join(sentences) or "Every check calls for caution."


def _rates(result: ConvergenceDiagnostics) -> Iterator[Block]:
    if panels := figures.rate(result):
        slopes = listing(fixed(slope, 2) for slope in result.slopes["slope"])
        yield Figure(
            panels,
            "How the variance falls with the rows",
            f"The variance of {result.subject} for {names(result.terms, 4)}, standardised, over "
            "disjoint subsamples of each size, with 95% intervals. A slope of −1 halves the "
            "standard error with four times the rows. It says nothing of bias. The diamond is "
            "the square of the whole fit's standard error or, if it has none, an extrapolation.",
            f"On logarithmic axes, the variance against the rows has slope {slopes}.",
        )


def _precision(result: ConvergenceDiagnostics) -> Iterator[Block]:
    for quantity, part in result.precision.groupby("quantity", sort=False):
        steps = [f"{_rows(row.rows_theory)} for {row.wanted:g}" for row in part.itertuples()]
        text = (
            f"The root mean square standard error of the standardised {quantity} is "
            f"{number(part['std_error'].iloc[0], 2)}. By the theory, it would take roughly "
            f"{listing(steps)}, if they are of the same kind."
        )
        if pd.notna(fitted := part["rows_fitted"].iloc[-1]):
            text += f" By the fitted slope, the last would take {_rows(fitted)}."
        yield text


def _rows(needed: Any) -> str:
    return "far too many rows" if pd.isna(needed) else f"{needed:,} rows"


def _decay(result: ConvergenceDiagnostics) -> Iterator[Block]:
    if result.band is not None and (panels := figures.decay(result)):
        yield Figure(
            panels,
            "Entries by their distance from the diagonal",
            "Before banding, among the predictors that the response clearly explains. A band "
            "suits the data if the points to the right of its edge are small.",
            f"Clear entries reach {int(result.decay['distance'].max())} places from the diagonal.",
        )


def _methods(result: ConvergenceDiagnostics) -> Iterator[Block]:
    if not result.slopes.empty:
        pieces = _PIECES[result.unit]
        yield (
            f"The estimate is computed again at several sizes, on disjoint {pieces}, and a line is "
            "fitted to the logarithms of its variance and the size. Its interval comes from the "
            "scatter among the subsamples. A slope is called steeper or shallower than the "
            "theory's when its whole interval lies more than 0.1 away, and is not compared if the "
            "interval is too wide to tell it from a much flatter one."
        )
        if "entries" in result.slopes["quantity"].to_numpy():
            yield f"The theory's variance of an entry is of order {math('1/n')}."
        elif "loadings" in result.slopes["quantity"].to_numpy():
            yield (
                f"The number of directions and the link's smoothness are held fixed, and the "
                f"theory's variance of a loading is of order {math('1/n')}."
            )
        else:
            yield (
                f"Each estimate is one Newton step from the whole fit, with its "
                "verdicts held fixed. The theory's variances are of order "
                f"{math('n^{-4/5}')} for a curve and {math('1/n')} for a constant. A curve is "
                "weighted by its predictor's spread near each value of the index."
            )
