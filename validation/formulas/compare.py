"""Each formula's matrix beside R's, live or as recorded."""

import json
import subprocess
import warnings
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from condcov_report.data import ModelData, from_formula
from condcov_report.errors import InputError

from .grammar import Case
from .tables import as_frame

RECORDED = Path(__file__).with_name("recorded.json")
TOLERANCE = 1e-8  # Of a column's largest value, or of 1.

SAME = "gives R's matrix"
REFUSED = "refused by name"
TOLD = "reads text as numbers, and warns of that"
SILENT = "DIFFERS IN SILENCE"
UNSTABLE = "CODES NEW ROWS OTHERWISE THAN THE FIT'S"
BOTH_REFUSE = "R refuses, and so do we"
R_REFUSES = "R refuses, and we accept"
FAULTS = (SILENT, UNSTABLE)


class Outcome(NamedTuple):
    formula: str
    verdict: str
    detail: str = ""


def ask_r(cases: list[Case], tables: list[dict]) -> tuple[str, list[dict]]:
    """R's version, and its answers from one run. "values" holds X, the offset and y."""
    with TemporaryDirectory() as folder:
        given, told, numbers = (Path(folder, name) for name in ("cases", "answers", "numbers"))
        given.write_text(json.dumps({"cases": cases, "tables": tables}))
        script = Path(__file__).with_name("model_matrix.R")
        subprocess.run(["Rscript", script, given, told, numbers], check=True)
        result, values = json.loads(told.read_text(encoding="utf-8")), np.fromfile(numbers)
    for answer in result["answers"]:
        if "error" not in answer:
            own, values = np.split(values, [answer["width"] * len(answer["rows"])])
            answer["values"] = own.reshape(answer["width"], -1).T
    return result["r"], result["answers"]


def digest(values: np.ndarray) -> np.ndarray:
    """One weighted mean of each column, which any change of a value or of their order alters."""
    weights = 2 + np.sin(np.arange(1, len(values) + 1) ** 2)
    return weights @ values / weights.sum()


def record(cases: list[Case], tables: list[dict], seed: int) -> None:
    """Write R's answers for the tests, each matrix as its `digest`."""
    version, answers = ask_r(cases, tables)
    for answer in answers:
        if "values" in answer:
            answer["digest"] = [float(f"{value:.12g}") for value in digest(answer.pop("values"))]
    about = f"Recorded output of model.matrix in {version}, for the formulas of seed {seed}."

    def lines(items: list) -> str:
        return ",\n".join(json.dumps(item, separators=(",", ":")) for item in items)

    both = [[*case, answer] for case, answer in zip(cases, answers, strict=True)]
    text = f'{{"about": "{about}",\n"tables": [\n{lines(tables)}],\n"cases": [\n{lines(both)}]}}\n'
    RECORDED.write_text(text)


def recorded() -> tuple[list[Case], list[dict], list[dict]]:
    """The cases, tables and answers that `record` wrote."""
    saved = json.loads(RECORDED.read_text())
    cases = saved["cases"]
    return [Case(*case[:2]) for case in cases], saved["tables"], [case[2] for case in cases]


def compare(cases: list[Case], tables: list[dict], answers: list[dict]) -> list[Outcome]:
    """An error other than InputError, or a stray warning, ends the comparison."""
    frames = [as_frame(table) for table in tables]
    outcomes = []
    with warnings.catch_warnings(action="error"):
        for case, answer in zip(cases, answers, strict=True):
            try:
                outcomes.append(
                    Outcome(case.formula, *_judge(case.formula, frames[case.table], answer))
                )
            except Exception as error:
                error.add_note(f"In {case}")
                raise
    return outcomes


def _judge(formula: str, frame: pd.DataFrame, answer: dict) -> tuple[str, str]:
    try:
        data = from_formula(formula, frame)
    except InputError as error:
        return BOTH_REFUSE if "error" in answer else REFUSED, str(error)
    some = slice(1, None, 9)
    try:
        if not _close(data.encode(frame.iloc[data.rows[some]])[0], data.X[some]):
            return UNSTABLE, ""
    except InputError as error:
        return UNSTABLE, str(error)
    if "error" in answer:
        return R_REFUSES, answer["error"]
    difference = _difference(data, answer)
    notes = " ".join(data.notes)
    if "where R makes a factor" in notes:
        return TOLD, notes
    return (SILENT, difference) if difference else (SAME, "")


def _difference(data: ModelData, answer: dict) -> str:
    def widths(terms: list) -> list[int]:
        return [len(list(columns)) for _, columns in groupby(terms)]

    if data.rows.tolist() != answer["rows"]:
        return f"{data.n} rows, and {len(answer['rows'])} in R"
    if (data.intercept, widths(data.term_of)) != (answer["intercept"], widths(answer["term"])):
        return f"terms of {widths(data.term_of)} columns, and of {widths(answer['term'])} in R"
    ours = np.column_stack([data.X, *data.roles.values(), data.y])
    if "values" in answer:
        return "" if _close(ours, answer["values"]) else "other values"
    scale = np.maximum(np.abs(ours).max(axis=0), 1)
    same = len(scale) == answer["width"] and _close(digest(ours) / scale, answer["digest"] / scale)
    return "" if same else "other values"


def _close(ours: np.ndarray, theirs: np.ndarray) -> bool:
    scale = np.abs(theirs).max(axis=0, initial=1)
    return ours.shape == theirs.shape and bool((np.abs(ours - theirs) <= TOLERANCE * scale).all())


def accepted_share(outcomes: list[Outcome]) -> float:
    """Of the formulas that R accepts, the share that we accept and check against it."""
    verdicts = [o.verdict for o in outcomes if o.verdict not in (BOTH_REFUSE, R_REFUSES)]
    return verdicts.count(SAME) / len(verdicts)
