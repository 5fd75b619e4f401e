"""R's model formulas. One gives R's model matrix, or is refused by name."""

from .expressions import Expression
from .terms import MAX_TERMS, ModelFormula, Term, parse_formula, variables_of
from .vectors import Vector

__all__ = [
    "MAX_TERMS",
    "Expression",
    "ModelFormula",
    "Term",
    "Vector",
    "parse_formula",
    "variables_of",
]
