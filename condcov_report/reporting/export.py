"""Tables as CSV and LaTeX, and figures as files, for use in a manuscript."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from ..errors import InputError, suggestion
from ..plotting.render import FORMATS, render
from . import wording
from .cells import columns_of
from .document import Table
from .outline import Outline
from .results import unique

_FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_GREEK = [
    "alpha",
    "beta",
    "gamma",
    "delta",
    "epsilon",
    "zeta",
    "eta",
    "theta",
    "iota",
    "kappa",
    "lambda",
    "mu",
    "nu",
    "xi",
]
_LATEX = str.maketrans(
    {
        **{letter: "\\" + letter for letter in "&%$#_{}"},
        **{letter: f"{{{letter}}}" for letter in "[]*"},  # After \\ they would be its options.
        **{chr(ord("α") + i): f"$\\{letter}$" for i, letter in enumerate(_GREEK)},
        **{letter: f"${letter}$" for letter in "<>|"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "−": "$-$",
        "×": r"$\times$",
        "±": r"$\pm$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "χ": r"$\chi$",
        "σ": r"$\sigma$",
        "Σ": r"$\Sigma$",
        "∞": r"$\infty$",
        "–": "--",
        "\xa0": "~",
        "\n": " ",
        "`": r"\textasciigrave{}",
    }
)
_RAISED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWERED = str.maketrans(_RAISED, "-0123456789")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell


def to_csv(frame: pd.DataFrame) -> bytes:
    """Full precision. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.copy(deep=False)
    for key, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[key] = column.astype(object).map(_inert)
    # Excel needs the byte-order mark to read UTF-8; R and pandas skip it.
    return (
        safe.rename(columns=_inert).to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")
    )


def _latex(text: str) -> str:
    def escaped(part: str) -> str:
        return re.sub(
            f"[{_RAISED}]+",
            lambda run: f"$^{{{run[0].translate(_LOWERED)}}}$",
            part.translate(_LATEX),
        )

    return "".join(
        f"${part}$" if kind == "math" else escaped(part) for kind, part in wording.spans(text)
    )


def to_latex(table: Table, label: str) -> bytes:
    """The table as the report shows it, for the booktabs package."""
    columns = columns_of(table)
    rows = [[column.header for column in columns], *zip(*(c.cells for c in columns), strict=True)]
    header, *body = ("  " + " & ".join(map(_latex, row)) + r" \\" for row in rows)
    caption = f"{table.title.rstrip('.')}. {table.caption}".strip()
    if len(table.frame) > table.max_rows:
        caption += f" The first {table.max_rows} of {len(table.frame):,} rows."
    long = [max(map(len, column.cells), default=0) > 30 for column in columns]
    wrapped = rf"p{{{max(0.2, 0.95 - 0.17 * long.count(False)) / max(sum(long), 1):.2f}\linewidth}}"
    alignment = "".join(
        "r" if column.kind == "number" else wrapped if wraps else "l"
        for column, wraps in zip(columns, long, strict=True)
    )
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_latex(caption)}}}\label{{tab:{label}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"  \toprule", header, r"  \midrule", *body, r"  \bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""]).encode()


def _slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower()))[:60].rstrip("-")


def exported_files(
    tables: Mapping[str, Mapping[str, pd.DataFrame]],
    outline: Outline,
    figure_formats: Sequence[str],
) -> Iterator[tuple[str, bytes]]:
    """(name, content) of each file."""
    for file_format in figure_formats:
        if file_format not in FORMATS:
            raise InputError(
                f"Figures cannot be exported as {file_format!r}.{suggestion(file_format, FORMATS)} "
                f"Choose from {', '.join(FORMATS)}."
            )
    stems = unique(f"{_slug(key)}-{_slug(name)}" for key in tables for name in tables[key])
    frames = (frame for group in tables.values() for frame in group.values())
    for stem, frame in zip(stems, frames, strict=True):
        yield f"{stem}.csv", to_csv(frame)
    for block, number in outline.numbers.items():
        stem = f"{number!s:0>2}-{_slug(block.title)}".lower()
        if isinstance(block, Table):
            yield f"table-{stem}.tex", to_latex(block, stem)
        elif block.panels:
            for file_format in figure_formats:
                yield f"figure-{stem}.{file_format}", render(block.panels, file_format, dpi=300)
