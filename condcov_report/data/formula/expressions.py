"""A variable of a formula, such as `log(x + 1)`, computed from a table without `eval`."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ...errors import InputError, suggestion
from ..columns import Values, label, require_column, text_as_numbers
from . import vectors
from .arguments import call
from .functions import FUNCTIONS, SUMMARIES
from .operators import INFIX, PREFIX
from .syntax import Node
from .vectors import Vector, logical, numeric

_WHOLE = (0, 0)  # Where a bare column keeps what it learns. A node's place is its span of text.
_KEEP_LEVELS = ("(", "I", "C", "as.factor")
_LABELLING = ("C", "as.factor", "factor", "relevel")
_CONSTANTS = {
    **dict.fromkeys(("TRUE", "True", "T"), logical(True)),
    **dict.fromkeys(("FALSE", "False", "F"), logical(False)),
    "NA": logical(False, missing=True),
    "NA_real_": numeric(np.nan),
    "NA_integer_": numeric(np.nan),
    "NA_character_": Vector("text", np.array([np.nan])),
    "NaN": replace(numeric(np.nan), undefined=True),
    "Inf": numeric(np.inf),
    "pi": numeric(np.pi),
}


@dataclass(eq=False)
class Expression:
    """A column, or a computation on columns. Without a tree, it is the column `name`.

    The first table that it is computed on fixes what it learns: knots, means, breaks and levels.
    """

    name: str
    columns: tuple[str, ...]
    tree: Node | None = None
    learned: dict[tuple[int, int], dict] = field(default_factory=dict)

    @classmethod
    def column(cls, name: str) -> Expression:
        return cls(name, (name,))

    @classmethod
    def of(cls, tree: Node, source: str, available: Collection[str]) -> Expression:
        """The variable that a part of a formula's tree stands for."""
        if tree.kind in ("name", "constant"):
            return cls.column(require_column(tree.value, available))
        name = source[tree.start : tree.end]
        columns: dict[str, None] = {}
        contrasts = {n.arguments[-1] for n in tree.walk() if _names_a_contrast(n)}
        for node in tree.walk():
            if node.kind == "call" and node.value not in FUNCTIONS:
                known = sorted(FUNCTIONS, key=str.casefold)
                raise InputError(
                    f"A formula cannot call {node.value!r}.{suggestion(node.value, known)} "
                    f"Its functions are {', '.join(known)}."
                )
            if node.package and node[:2] == ("call", "offset"):
                raise InputError(f"R takes {name!r} for a predictor. Write offset() alone.")
            if node.kind == "constant" and node.value in available:
                raise InputError(f"In {name!r}, write the column {node.value} between backticks.")
            named = node.kind == "name" and not (contrasts and node in contrasts)
            if named and (node.value in available or node.value not in _CONSTANTS):
                columns[require_column(node.value, available)] = None
        if not columns:
            raise InputError(f"{name!r} in the formula uses no column of the data.")
        return cls(name, tuple(columns), tree)

    @property
    def is_offset(self) -> bool:
        return self.tree is not None and self.tree[:2] == ("call", "offset")

    @property
    def read_as_numbers(self) -> bool:
        """Whether it is a column of text, all of which was numerals in the fit."""
        return self.learned.get(_WHOLE, {}).get("numerals", False)

    def values(self, frame: pd.DataFrame) -> Values:
        """Numbers or a pandas factor, one for each row."""
        return self.vector(frame).values()

    def vector(self, frame: pd.DataFrame) -> Vector:
        """One value for each row."""
        if self.tree is None:
            return self._whole_column(frame[self.name])
        try:
            with np.errstate(all="ignore"):
                result = self._compute(self.tree, frame)
        except InputError:
            raise
        except (ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"Cannot compute {self.name!r}: {error}.") from None
        if not result.per_row:
            raise InputError(f"{self.name!r} does not give one value for each row.")
        return result

    def _whole_column(self, column: pd.Series) -> Vector:
        """Text that is a term of its own may be numbers, or numbers with a mistake among them."""
        vector = vectors.read_column(column, self.name)
        state = self.learned.setdefault(_WHOLE, {})
        text = vector.kind == "text"
        if text and not state.get("labelled"):
            values = text_as_numbers(vector.codes, vector.levels, self.name)
            if values is not None:
                vector = Vector("number", values, per_row=True)
        state.setdefault("labelled", vector.labelled)
        state.setdefault("numerals", text and not vector.labelled)
        return vector

    def _compute(self, node: Node, frame: pd.DataFrame) -> Vector:
        if node.kind == "number":
            return numeric(float(node.value))
        if node.kind == "text":
            return Vector("text", np.zeros(1), (label(node.value),))
        if not node.arguments and node.kind != "call" and node.value not in self.columns:
            if node.value == "NULL":
                raise ValueError("NULL has no meaning there")
            return _CONSTANTS[node.value]
        state = self.learned.setdefault((node.start, node.end), {})
        if "constant" in state:
            return state["constant"]
        if node.kind == "name":
            result = vectors.read_column(frame[node.value], node.value)
        else:
            result = self._apply(node, state.setdefault("function", {}), frame)
        if not result.per_row:
            return state.setdefault("constant", result)
        return _as_in_fit(result, state.setdefault("fit", replace(result, data=np.empty(0))))

    def _is_column(self, node: Node) -> bool:
        return node.kind == "name" and node.value in self.columns

    def _apply(self, node: Node, state: dict, frame: pd.DataFrame) -> Vector:
        arguments = list(node.arguments)
        if _names_a_contrast(node):
            arguments[-1] = arguments[-1]._replace(kind="text")
        if node.kind == "call":
            function, keywords = FUNCTIONS[node.value], node.keywords
            null = [part[:2] == ("constant", "NULL") for part in arguments]
            if node.value == "factor" and any(null):
                raise ValueError("NULL has no meaning there. For a level of NA, use addNA()")
        elif node.value in (operators := PREFIX if len(arguments) == 1 else INFIX):
            function, keywords = operators[node.value], (None,) * len(arguments)
            null = [False] * len(arguments)
        else:
            raise ValueError(f"{node.value!r} has no meaning there")
        if node.value in _LABELLING and arguments and self._is_column(arguments[0]):
            frame = _with_long_ids_as_labels(frame, arguments[0].value)
        values = [
            None if absent else self._compute(part, frame)
            for part, absent in zip(arguments, null, strict=True)
        ]
        given = [value for value in values if value is not None]
        if node.value not in _KEEP_LEVELS and any(value.na_level for value in given):
            raise ValueError(
                "R treats a level of NA now as missing, now not. Put addNA() outermost"
            )
        result = call(function, state, keywords, values)
        rows = given[:1] if node.value == "%in%" else [] if node.value in SUMMARIES else given
        undefined = result.undefined or any(value.undefined for value in given)
        return replace(
            result,
            per_row=any(value.per_row for value in rows),
            respelt=result.labelled and any(value.respelt for value in (result, *given)),
            undefined=undefined and result.kind in ("number", "date"),
        )


def _with_long_ids_as_labels(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """As doubles, whole numbers beyond 2⁵³ would merge."""
    column = frame[name]
    if column.dtype.kind in "iu" and (column.abs() >= 2**53).any():
        return frame.assign(**{name: column.astype("category")})
    return frame


def _names_a_contrast(node: Node) -> bool:
    """Whether this is a call such as C(g, contr.sum), whose last argument is no column."""
    is_call = node[:2] == ("call", "C") and len(node.arguments) == 2
    return is_call and node.arguments[1].kind == "name" and node.keywords[1] != "object"


def _as_in_fit(new: Vector, fit: Vector) -> Vector:
    """New data as the kind that it had in the fit, and with the levels in the same order."""
    if fit.kind == "date":
        return new if new.kind == "date" else Vector("date", vectors.days(new), per_row=True)
    if not fit.labelled and new.labelled:
        return Vector("number", vectors.numbers(vectors.as_text(new)), per_row=True)
    if not fit.labelled:
        return new
    if fit.kind == "text":
        return new if new.kind == "text" else vectors.as_text(new)
    if (new.levels, new.kind, new.ordered) == (fit.levels, fit.kind, fit.ordered):
        return new
    factor, known = vectors.as_factor(new), set(fit.levels)
    unseen = [level for level in factor.used_levels() if level not in known]
    coded = factor.with_levels([*fit.levels, *unseen])
    return replace(coded, ordered=fit.ordered, contrast=fit.contrast, unseen=len(unseen))
