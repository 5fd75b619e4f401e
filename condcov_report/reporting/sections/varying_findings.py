"""What a varying-coefficient fit found, in sentences."""

from collections.abc import Iterator

import numpy as np

from ...varying.resampling import is_within
from ..document import GRAVE, MINOR, Finding
from ..wording import amount, capital, listing, name, names, number, p_clause, percent, uncapital
from . import prediction
from .varying_reading import Reading

_LIKELY = 0.8  # A verdict of lower probability is called uncertain.
_LEVEL = 0.05
_MOST_NAMES = 4
_MOST_COLUMNS = 2  # Of a factor that a sentence gives sizes for.
_DOMINANT_SHARE = 0.25  # Of the held-out error, that one row makes.
_EXACT = 1 - 1e-8  # The share of the deviance that an exact fit explains.
_FEW_UNITS = 15  # With fewer clusters, no correction makes intervals reliable.


def answers(read: Reading) -> Iterator[Finding]:
    """The focus terms first. Without any, the verdicts and then the size of the clearest effect."""
    for term in read.focus:
        yield Finding("matters", _moderation(read, term))
        if sizes := " ".join(_average(read, c) for c in read.columns_of(term)[:_MOST_COLUMNS]):
            yield Finding("matters", sizes)
    if read.focus:
        if len(read.terms) > len(read.focus):
            yield Finding("matters", _adjusters(read))
        return
    yield Finding("matters", _verdicts(read))
    if read.at_points:
        yield Finding("matters", _course(read, next(iter(read.at_points))))
    if said := _clearest_average(read):
        yield Finding("matters", said)


def _clearest_average(read: Reading) -> str:
    """The size of the clearest effect that has no curve, or of the nearest thing to one.

    The least p-value among many levels picks one by chance, so a level is named only if it stands
    out from its factor's others too.
    """
    effects = read.effects.dropna(subset="p_value").drop(list(read.at_points), errors="ignore")
    if effects.empty:
        return ""
    terms = effects["term"].map(read.term_of)
    widths = terms.map(terms.value_counts())
    found = terms.map(read.terms["verdict"]) != "zero"
    clear = found & ((widths == 1) | (effects["p_value"] * widths < _LEVEL))
    if clear.any():
        column = (effects["p_value"] * widths)[clear].idxmin()
        said = _average(read, column)
        if widths[column] > 1:
            said += f" That is the clearest of its factor's {amount(widths[column])} contrasts."
        return said
    if found.any() or read.at_points or not (widths == 1).any():
        return ""
    column = effects["p_value"][widths == 1].idxmin()
    said = _average(read, column)
    return f"For example, {uncapital(said)}" if len(effects) > 1 else said


def _moderation(read: Reading, term: str) -> str:
    p, subject = read.terms.at[term, "p_constant"], f"effect of {name(term)} on {read.outcome}"
    if np.isnan(p):
        return f"The data are too few to test whether the {subject} changes with {read.index}."
    if p < _LEVEL:
        said = f"The {subject} changes with {read.index} ({p_clause(p)})."
    else:
        said = (
            f"There is no clear sign that the {subject} changes with {read.index} ({p_clause(p)})."
        )
    return " ".join([said, *(_course(read, c) for c in read.columns_of(term)[:_MOST_COLUMNS])])


def _course(read: Reading, column: str) -> str:
    """A curve at the ends of the middle of the rows, and at its middle if it turns there."""
    rows = read.at_points[column].to_dict("records")
    first, last = rows[0], rows[-1]
    change = read.model.contrast(column, first["index"], last["index"]).iloc[0]
    if read.is_absorbed(column):
        verb = "changes by" if read.family.linear else "is multiplied by"
        size = read.size(column, change, spelt=True)
        return (
            f"From {read.at(first['index'])} to {read.index_value(last['index'])}, the "
            f"{read.measure} of {read.subject(column)} {verb} {size}."
        )
    low, high = sorted([first["estimate"], last["estimate"]])
    middle = rows[len(rows) // 2]
    turns = not low - middle["std_error"] <= middle["estimate"] <= high + middle["std_error"]
    shown = [
        f"{read.size(column, row, spelt=row is first)} at {read.at(row['index'])}"
        for row in (rows if turns else [first, last])
    ]
    difference = "a change of" if read.family.linear else "a change by a factor of"
    ending = "" if turns else f", {difference} {read.size(column, change)}"
    return f"{_opening(read, column)} is {listing(shown)}{ending}."


def _opening(read: Reading, column: str, average: bool = False) -> str:
    kind = "average " * average + (read.family.ratio or "effect")
    if read.family.linear:
        return f"The {kind} of {read.subject(column)} on {read.response}"
    return f"The {kind} for {read.subject(column)}"


def _average(read: Reading, column: str) -> str:
    if read.is_absorbed(column):
        return f"The average effect of {name(column)} cannot be told from the absorbed effects."
    row = read.effects.loc[column]
    said = f"{_opening(read, column, average=True)} is {read.size(column, row, spelt=True)}"
    if read.family.name == "binomial":
        said += f", or {read.marginal(column)} percentage points on the probability {read.event}"
    elif not read.family.linear:
        said += f", or {read.marginal(column)} on the {read.family.mean_name}"
    return said + "."


def _effects_of(terms: list[str], singular: str, plural: str, on: str = "") -> str:
    several = len(terms) > 1
    subject = f"the effect{'s' * several} of {names(terms, _MOST_NAMES)}{on}"
    return f"{subject} {plural if several else singular}"


def _verdicts(read: Reading) -> str:
    varying, zero = read.with_verdict("varying"), read.with_verdict("zero")
    bent = read.terms.index[read.terms["bent"]].tolist()
    steady = [term for term in read.with_verdict("constant") if term not in bent]
    if not varying and not steady and not bent:
        level = read.model.structure_.get("Intercept") == "varying"
        trend = "changes" if level else "shows no clear change"
        said = f"{capital(read.level)} {trend} with {read.index}"
        return f"{said}, and no predictor has a clear effect on it." if zero else f"{said}."
    on = f" on {read.outcome}"
    parts = [f"no predictor's effect{on} is found to vary with {read.index}"]
    if varying:
        parts = [f"{_effects_of(varying, 'varies', 'vary', on)} with {read.index}"]
    if steady:
        parts.append(_effects_of(steady, "is constant", "are constant"))
    if bent:
        own = "its own range" if len(bent) == 1 else "their own ranges"
        parts.append(f"{_effects_of(bent, 'bends', 'bend')} over {own}")
    if zero:
        parts.append(f"there is no clear effect of {names(zero, _MOST_NAMES, 'or')}")
    return " ".join(f"{capital(part)}." for part in parts)


def _adjusters(read: Reading) -> str:
    others = read.terms[~read.terms["focus"]]
    said = f"The estimates are adjusted for {names(others.index, 6)}."
    if varying := others.index[others["verdict"] == "varying"].tolist():
        said += f" Of those, {_effects_of(varying, 'varies', 'vary')} with {read.index}."
    return said


def certainty(read: Reading) -> Iterator[Finding]:
    if read.spec.absorbed is not None:
        levels = names(read.spec.absorbed.names)
        said = f"The fixed effects of {levels} are taken out, so only changes within them count."
        yield Finding("sure", said)
    for term in read.focus:
        rejected, row = read.terms.at[term, "p_constant"] < _LEVEL, read.terms.loc[term]
        if row["source"] == "selected" and rejected != (row["verdict"] == "varying"):
            yield Finding(
                "sure",
                f"The test of {name(term)} is the one to report. The verdict, {row['verdict']}, "
                "comes from a search over all terms, which weighs the evidence differently.",
            )
    judged = read.judged
    if judged.empty or read.focus:
        return
    doubtful = judged[judged["probability"] < _LIKELY].sort_values("probability", kind="stable")
    if doubtful.empty:
        chances = [*judged["probability"], *judged["bend_probability"][judged["bent"]]]
        least = min(int(100 * min(chances)), 99)
        subject = "Each verdict" if len(judged) > 1 else "The verdict"
        yield Finding("sure", f"{subject} has a probability of {least:.0f}% or more.")
    else:
        which = "verdicts on {} are" if len(doubtful) > 1 else "verdict on {} is"
        rivals = listing(_rival(read, term) for term in doubtful.index[:2])
        yield Finding(
            "sure",
            f"The {which.format(names(doubtful.index, _MOST_NAMES))} uncertain: there is {rivals}.",
        )
    varying, p = judged["verdict"] == "varying", judged["p_constant"]
    if missed := judged.index[~varying & (p * len(judged) < _LEVEL)].tolist():
        yield Finding(
            "sure",
            f"A separate test does find that {_effects_of(missed, 'varies', 'vary')} with "
            f"{read.index}, on less evidence than a verdict needs.",
        )
    if unconfirmed := judged.index[varying & (p > _LEVEL)].tolist():
        yield Finding(
            "sure",
            f"A separate test, which assumes less and has less power, does not confirm at 5% that "
            f"{_effects_of(unconfirmed, 'varies', 'vary')}.",
        )


def _rival(read: Reading, term: str) -> str:
    """The chance of what a term's verdict denies."""
    model, verdict = read.model, read.terms.at[term, "verdict"]
    zero, constant, varying = model.solution_.probabilities[list(model.structure_).index(term)]
    if verdict == "zero":
        chance, claim = constant + varying, f"{name(term)} has an effect"
    elif verdict == "varying":
        chance, claim = zero + constant, f"the effect of {name(term)} does not vary"
    elif varying > zero:
        chance, claim = varying, f"the effect of {name(term)} varies"
    else:
        chance, claim = zero, f"{name(term)} has no effect"
    return f"a chance of {percent(chance)} that {claim}"


def cautions(read: Reading) -> Iterator[Finding]:
    scale = read.tables["log_scale"]
    if lost := scale.loc[~scale["survives"], "term"].tolist():
        yield Finding(
            "beware",
            f"{capital(_effects_of(lost, 'varies', 'vary'))} as a difference in {read.response}, "
            f"but not clearly as a ratio, so the variation may only follow the level of "
            f"{read.response}.",
            'If ratios are the natural measure, fit again with family "poisson".',
            GRAVE,
        )
    variance = read.spec.variance
    if variance.kind == "clustered" and variance.n_units < _FEW_UNITS:
        yield Finding(
            "beware",
            f"There are only {variance.n_units} clusters, so intervals and tests are rough.",
            "Treat a result near the threshold as undecided.",
        )


def fit_findings(read: Reading) -> Iterator[Finding]:
    ours, linear = read.tables["comparison"].to_dict("records")
    key, measure, rival = "cv_rmse", f"root mean square error in {read.response}", "a linear model"
    size = 1.0
    if not read.family.linear:
        key, (measure, size) = "cv_deviance", read.loss
        rival = read.family.model_name
    if ours["cv_explained"] > _EXACT:  # The two models' errors would differ by rounding alone.
        yield Finding("predicts", f"On {_held_out(read)}, {read.response} is predicted exactly.")
        return
    yield from prediction.findings(
        size * ours[key], size * linear[key], measure=measure, rival=rival, rows=_held_out(read)
    )
    influential = read.tables["influence"].query("influential")
    if len(rows := influential["row"]):
        several = len(rows) > 1
        yield Finding(
            "beware",
            f"Row{'s' * several} {listing(map(str, rows), _MOST_NAMES)} of the data "
            f"{'have' if several else 'has'} a large influence on the fit (Cook's distance "
            f"{'up to ' * several}{number(influential['cooks_distance'].max(), 2)}).",
            f"Look for a recording error, and see whether the findings hold when "
            f"{'they are' if several else 'it is'} left out.",
        )
    elif ours["worst_share"] > _DOMINANT_SHARE and read.data.n > 50:
        yield Finding(
            "beware",
            f"Row {ours['worst_row']} alone makes {percent(ours['worst_share'])} of the held-out "
            "error.",
            "If one of its predictors is extreme, take that predictor's logarithm.",
            MINOR,
        )


def _held_out(read: Reading) -> str:
    role = read.spec.variance.role
    if is_within(read.spec):
        return "changes within held-out clusters"
    return {"cluster": "held-out clusters", "time": "later times"}.get(role or "", "held-out rows")
