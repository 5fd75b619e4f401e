"""A model formula, expanded into a response, terms and offsets by the rules of R's `terms`."""

from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from ...errors import InputError
from .expressions import Expression
from .syntax import Node, parse

MAX_TERMS = 100_000
_MAX_PRODUCTS = 10 * MAX_TERMS  # Pairs of terms in one step, most of which may be repeats.

# Its variables stand in the order in which the formula first names them.
Term = tuple[Expression, ...]
# Terms in order and without repeats, each as the set of its variables' numbers.
_Terms = dict[frozenset[int], None]


class ModelFormula(NamedTuple):
    response: Expression
    terms: list[Term]
    intercept: bool
    offsets: list[Expression]
    implied: set[str]  # the columns that only `.` brought in
    removed: list[Expression]  # the variables that are left in no term


def parse_formula(
    source: str, columns: Collection[str], reserved: Collection[str] = ()
) -> ModelFormula:
    """`.` stands for all `columns` but the response's and the `reserved` ones."""
    try:
        tree = parse(source)
        if tree[:2] != ("operator", "~") or len(tree.arguments) != 2:
            raise InputError(f"A formula reads 'response ~ predictors', which {source!r} does not.")
        return _Expansion(source, columns, reserved, tree.arguments[0]).formula(tree.arguments[1])
    except RecursionError:
        raise InputError("The formula is nested too deeply. Compute a part as a column.") from None


class _Expansion:
    """The variables met so far, and whether there is an intercept."""

    def __init__(
        self, source: str, columns: Collection[str], reserved: Collection[str], response: Node
    ) -> None:
        self.source, self.columns = source, columns
        self.variables: list[Expression] = []
        self.numbers: dict[Hashable, int] = {}
        self.named: set[int] = set()
        self.intercept = True
        self.variable(response)
        self.not_in_dot = {*self.variables[0].columns, *reserved}

    def formula(self, right: Node) -> ModelFormula:
        terms = sorted(self.expand(right, adding=True), key=len)
        variables = dict(enumerate(self.variables))
        response = variables.pop(0)
        offsets = {at: part for at, part in variables.items() if part.is_offset}
        for at, offset in offsets.items():
            if [term for term in terms if at in term] != [{at}]:
                raise InputError(f"{offset.name!r} can only be added, as a term of its own.")
        terms = [term for term in terms if term.isdisjoint(offsets)]
        used = set(offsets).union(*terms)
        return ModelFormula(
            response,
            [tuple(self.variables[at] for at in sorted(term)) for term in terms],
            self.intercept,
            list(offsets.values()),
            {part.name for at, part in variables.items() if at not in self.named},
            [part for at, part in variables.items() if at not in used],
        )

    def expand(self, node: Node, adding: bool) -> _Terms:
        """`adding` is false to the right of a minus, where 1 removes the intercept."""
        if node.kind == "number" and float(node.value) in (0, 1):
            self.intercept = bool(float(node.value)) == adding
            return {}
        if node[:2] == ("name", "."):
            others = (name for name in self.columns if name not in self.not_in_dot)
            return {frozenset([self.column(name)]): None for name in others}
        if node.kind in ("name", "call") or (
            node.kind == "constant" and node.value in self.columns
        ):
            return {frozenset([self.variable(node)]): None}
        if node.kind != "operator":
            raise InputError(
                f"Cannot read {self.text(node)} as a term of {self.source!r}. "
                "Put arithmetic inside I(), and names with spaces between backticks."
            )
        if node.value == "(":
            return self.expand(node.arguments[0], adding)
        if node.value in ("+", "-"):
            return self.sum(node, adding)
        if node.value == "^":
            return self.power(*node.arguments, adding=adding)
        if node.value in ("|", "~"):
            raise InputError(
                f"{node.value!r} has no meaning between the terms of {self.source!r}. For groups, "
                "use the option cluster or absorb. For a logical 'or', put it inside I()."
            )
        if node.value not in (":", "*", "/", "%in%"):  # (a > 1) is a variable, as I(a > 1) is.
            return {frozenset([self.variable(node)]): None}
        left, right = (self.operand(part, adding) for part in node.arguments)
        if node.value == "%in%":
            return self.products(left, [frozenset().union(*right)])
        if node.value == "/":
            return self.limited(left | self.products([frozenset().union(*left)], right))
        products = self.products(left, right)
        return products if node.value == ":" else self.limited(left | right | products)

    def sum(self, node: Node, adding: bool) -> _Terms:
        # A loop, since thousands of terms make a tree that is as deep as that.
        signed = []
        while node.kind == "operator" and node.value in ("+", "-"):
            signed.append((node.value, node.arguments[-1]))
            if len(node.arguments) == 1:
                break
            node = node.arguments[0]
        else:
            signed.append(("+", node))
        terms: _Terms = {}
        for sign, part in reversed(signed):
            if sign == "+":
                terms.update(self.expand(part, adding))
            else:
                for term in self.expand(part, not adding):
                    terms.pop(term, None)
        return self.limited(terms)

    def power(self, base: Node, exponent: Node, *, adding: bool) -> _Terms:
        if exponent.kind != "number" or float(exponent.value) < 1:
            raise InputError(
                f"The power {self.text(exponent)} in {self.source!r} must be a whole number of "
                "at least 1. For a power of a column, write I(x^2)."
            )
        terms = first = self.operand(base, adding)
        for _ in range(1, int(min(float(exponent.value), len(first) + 1))):
            terms = self.products(first, terms)
        return terms

    def operand(self, node: Node, adding: bool) -> _Terms:
        if terms := self.expand(node, adding):
            return terms
        raise InputError(
            f"{self.text(node)} in {self.source!r} stands for no term, so it cannot be part of an "
            "interaction. Put arithmetic inside I()."
        )

    def products(
        self, left: Collection[frozenset[int]], right: Collection[frozenset[int]]
    ) -> _Terms:
        if len(left) * len(right) > _MAX_PRODUCTS:
            raise self.too_many()
        return self.limited({one | other: None for one in left for other in right})

    def limited(self, terms: _Terms) -> _Terms:
        if len(terms) > MAX_TERMS:
            raise self.too_many()
        return terms

    def too_many(self) -> InputError:
        return InputError(
            f"{self.source!r} expands to too many terms: the limit is {MAX_TERMS:,}. "
            "Cross fewer variables, as (a + b + c)^2 does."
        )

    def variable(self, node: Node) -> int:
        key = node.meaning() if node.arguments else node.value
        if key not in self.numbers:
            self.add(key, Expression.of(node, self.source, self.columns))
        self.named.add(self.numbers[key])
        return self.numbers[key]

    def column(self, name: str) -> int:
        if name not in self.numbers:
            self.add(name, Expression.column(name))
        return self.numbers[name]

    def add(self, key: Hashable, variable: Expression) -> None:
        self.numbers[key] = len(self.variables)
        self.variables.append(variable)

    def text(self, node: Node) -> str:
        return repr(self.source[node.start : node.end])


def variables_of(terms: Iterable[Term]) -> list[Expression]:
    """Each variable of the terms, once."""
    return list({part: None for term in terms for part in term})
