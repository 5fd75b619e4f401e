"""The comparison with R: of one fit, or of the whole validation grid."""

from collections.abc import Iterator
from math import isnan
from typing import TYPE_CHECKING

import pandas as pd

from ...rbridge.comparison import (
    AGREES,
    DIFFERS,
    LEFT_OUT,
    NOT_COMPARABLE,
    NOT_RUN,
    OTHER_ESTIMATOR,
)
from ..document import GRAVE, Block, Bullets, Finding, Section, Table
from ..wording import MISSING, capital, count, listing, name, number, uncapital

if TYPE_CHECKING:
    from ...rbridge.comparison import RCheck

# Two estimators are far apart beyond this: a sine of 0.3 is an angle of 17°, and as a gap between
# standardised coefficients it is a medium effect.
_FAR = 0.3
_WORST_FIRST = [DIFFERS, NOT_RUN, AGREES, OTHER_ESTIMATOR, NOT_COMPARABLE, LEFT_OUT]
_COLUMNS = {
    "quantity": "Quantity",
    "function": "R function and version",
    "difference": "Largest difference",
    "tolerance": "Tolerance",
    "verdict": "Verdict",
}
_CAPTION = (
    "A difference is relative to R's largest value, with predictors at unit variance; for p-values "
    "it is absolute. Rows between different estimators neither pass nor fail."
)
_REFERENCES = {
    "np": "Hayfield, T. and Racine, J. S. (2008). Nonparametric econometrics: the np package. "
    "Journal of Statistical Software 27(5).",
    "dr": "Weisberg, S. (2002). Dimension reduction regression in R. Journal of Statistical "
    "Software 7(1).",
}


def build(check: RCheck) -> Iterator[Section]:
    table = check.table
    table = table.assign(function=(table["r_function"] + " " + table["version"]).str.strip())
    blocks: list[Block] = [
        "Each quantity was computed again from the same rows in R, by the function named or "
        "assembled from its output. Agreement shows that the arithmetic is right, not that the "
        "model suits the data."
        if check.passed or check.failed
        else "R has no function for this estimator, so the fit is set beside another one's."
        if check.versions.keys() - {"R"}
        else "These quantities can be computed again in R, but none was."
    ]
    if table["model"].nunique() == 1:
        blocks.append(_table(table, "The fit against R", _CAPTION, _COLUMNS))
    else:
        blocks += _grid(table)
    said = ["", *check.problems[:1], *table["note"][table["verdict"] == LEFT_OUT]]
    if notes := [note for note in dict.fromkeys(table["note"]) if note not in said]:
        blocks.append(Bullets(notes[:12]))
    references = [text for package, text in _REFERENCES.items() if package in check.versions]
    findings = list(_findings(check))
    # What agrees needs no more than its sentence on page one. A whole grid is a report's subject.
    if any(finding.question == "beware" for finding in findings) or table["model"].nunique() > 1:
        yield Section("Comparison with R", blocks, findings, references=references)
    else:
        yield Section("Comparison with R", (), findings, references=references, appendix=blocks)


def _small(value: float) -> str:
    return MISSING if isnan(value) else number(value, 2)


def _table(frame: pd.DataFrame, title: str, caption: str, columns: dict[str, str]) -> Table:
    formats = {"difference": _small, "tolerance": lambda value: number(value, 1)}
    return Table(
        frame, title, caption, columns, {**formats, "verdict": "verdict"}, "comparisons", 60
    )


def _grid(table: pd.DataFrame) -> Iterator[Block]:
    yield (
        f"There are {count(table['model'].nunique(), 'fit')}, over a grid of kernels, bandwidths, "
        "slice counts, ties and sizes, on the Boston data and on simulated data."
    )
    groups = table.groupby(["quantity", "function", "verdict"], sort=False, as_index=False)
    merged = groups.agg(
        fits=("model", "size"), difference=("difference", "max"), tolerance=("tolerance", "max")
    )
    merged = merged.sort_values("verdict", key=lambda v: v.map(_WORST_FIRST.index), kind="stable")
    columns = {"quantity": "Quantity", "function": _COLUMNS["function"], "fits": "Fits"} | _COLUMNS
    yield _table(merged, "Each quantity, over all fits", _CAPTION, columns)
    if len(failed := table[table["verdict"] == DIFFERS]):
        columns = {"model": "Fit", "quantity": "Quantity", "difference": "Largest difference"}
        yield _table(failed, "The comparisons that failed", "", columns)


def _distance(row: pd.Series) -> str:
    measure = "the sine of the angle between them" if "sine" in row["note"] else "their gap"
    return f"{measure} is {number(row['difference'], 2)}, where 0 is agreement"


def _findings(check: RCheck) -> Iterator[Finding]:
    table = check.table
    used = listing(f"{package} {v}" for package, v in check.versions.items() if package != "R")
    if check.failed:
        failed = listing(table["quantity"][table["verdict"] == DIFFERS].str.lower().unique(), 3)
        yield Finding(
            "beware",
            f"{check.failed:,} of {check.failed + check.passed:,} exact comparisons with R differ "
            f"by more than the tolerance: {failed}.",
            "Do not rely on these quantities until the cause is known, and report it as a fault.",
            GRAVE,
        )
    others = table[table["verdict"] == OTHER_ESTIMATOR]
    far = others[others["difference"] > _FAR]
    if len(far) and table["model"].nunique() == 1:
        row = far.loc[far["difference"].idxmax()]
        yield Finding(
            "beware",
            f"A different estimator in R, {name(row['r_function'])}, gives a different answer "
            f"({uncapital(row['quantity'])}): {_distance(row)}.",
            "Treat what the two do not share as depending on the method.",
            GRAVE,
        )
    elif len(others) and not check.passed and not check.failed:
        row = others.loc[others["difference"].idxmax()]
        yield Finding(
            "sure",
            f"Set beside a different estimator in R, {name(row['r_function'])}, the fit is close "
            f"({uncapital(row['quantity'])}): {_distance(row)}.",
        )
    if check.passed and not check.failed:
        worst = table["difference"][table["verdict"] == AGREES].max()
        which = (
            "The one exact comparison"
            if check.passed == 1
            else f"All {count(check.passed, 'exact comparison')}"
        )
        which = which.replace("All two", "Both")
        ran = " that ran" * bool(check.not_run or check.count(LEFT_OUT))
        yield Finding(
            "sure",
            f"{which}{ran} with R ({used}) {'agrees' if check.passed == 1 else 'agree'}; the "
            f"largest difference is {_small(worst)}. That checks the arithmetic, not the model.",
        )
    if check.not_run:
        missed = capital(count(check.not_run, "comparison"))
        yield Finding("beware", f"{missed} with R did not run.", check.problems[0], GRAVE)
    if left_out := check.count(LEFT_OUT):
        yield Finding(
            "beware",
            f"Live dr was left out on request, and with it {count(left_out, 'comparison')}.",
            "Install dr and ask for it to have them made.",
        )
