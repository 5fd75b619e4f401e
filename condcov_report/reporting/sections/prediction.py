"""How well a model predicts beside a linear one, in the same words for every model."""

from ..document import Finding
from ..wording import number, percent

# Held-out errors that differ by less than this share change places from one split to the next.
_SAME = 0.02
_CLEARLY_WORSE = 1.05


def findings(
    ours: float,
    linear: float,
    *,
    measure: str,
    rival: str = "a linear model",
    rows: str = "held-out rows",
    baseline: float | None = None,
    clear: bool | None = None,
) -> list[Finding]:
    """The sentence for page one, and a caution if the linear model is clearly better.

    `measure` names the error and its scale, such as "root mean square error in medv". `baseline`
    is the error without predictors. `clear` is whether a test tells the two apart, if one was made.
    """
    ratio = ours / linear if linear > 0 else 1.0
    if abs(ratio - 1) < _SAME and not clear:
        beside = f"about the same as the {number(linear)} of {rival}"
    else:
        way = "below" if ratio < 1 else "above"
        beside = f"{percent(abs(ratio - 1))} {way} the {number(linear)} of {rival}"
        beside += "" if clear in (True, None) else ", a gap that could be chance"
    text = f"On {rows}, the {measure} is {number(ours)}, {beside}."
    if baseline is not None:
        text += f" Without predictors it is {number(baseline)}"
        overfits = ours < baseline < linear / _CLEARLY_WORSE
        text += f", so {rival} does worse than none here." if overfits else "."
    found = [Finding("predicts", text)]
    if clear in (True, None) and ratio > _CLEARLY_WORSE:
        worse = f"This model predicts {rows} worse than {rival} does."
        found.append(Finding("beware", worse, "To predict, use the simpler model."))
    return found
