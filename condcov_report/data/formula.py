"""A model formula, read into a response and terms."""

from collections.abc import Collection, Iterator
from itertools import groupby, pairwise, product
from typing import NamedTuple

from ..errors import InputError
from .expressions import Expression, Token, tokenize

MAX_TERMS = 100_000

Term = tuple[Expression, ...]


class Formula(NamedTuple):
    response: Expression
    terms: list[Term]
    intercept: bool
    implied: set[str]  # the columns that only `.` brought in
    offsets: list[Expression]


def parse_formula(
    source: str,
    columns: Collection[str],
    reserved: Collection[str] = (),
    barred: Collection[str] = (),
) -> Formula:
    """`.` leaves out the response's columns and the `reserved`. A `barred` one is no main term."""
    tokens = list(tokenize(source))
    tildes = [at for at, token in enumerate(tokens) if token[:2] == ("operator", "~")]
    if len(tildes) != 1 or tildes[0] in (0, len(tokens) - 1):
        raise InputError(f"A formula reads 'response ~ predictors', which {source!r} does not.")
    response = Expression.parse(source[: tokens[tildes[0]].start].strip(), columns)
    others = [name for name in columns if name not in response.columns and name not in reserved]

    # formulaic does the algebra of terms on a skeleton, so it never meets a name to evaluate.
    symbols: dict[str, str] = {}
    meanings: dict[str, list[Expression]] = {}

    def symbol(first: Expression, *more: Expression) -> str:
        key = first.name if first.tree is None else "".join(first.name.split()) + "`"
        meanings.setdefault(symbols.setdefault(key, f"v{len(symbols)}"), [first, *more])
        return symbols[key]

    skeleton, named, dotted = [], set(), False
    for kind, text in _pieces(source, tokens[tildes[0] + 1 :]):
        if kind == "variable" and text == ".":
            dotted = True
        elif kind == "variable":
            expression = Expression.parse(text, columns)
            named.add(expression.name)
            text = symbol(expression)
        skeleton.append(text)
    # Unless they can meet in one term, adjacent columns that only `.` names share a symbol.
    apart = skeleton.count(".") == 1 and not {"^", "**", "/", "%in%"} & set(skeleton)
    runs = groupby(others if dotted else [], lambda name: (apart and name not in named) or name)
    everything = [symbol(*map(Expression.column, run)) for _, run in runs]
    _check_size(skeleton, len(meanings), source)
    words, intercept = _expand(skeleton, everything, source)
    terms = [term for group in words for term in product(*(meanings[word] for word in group))]
    # As in R, the response is not its own predictor.
    barred = {response.name, *barred}
    terms = [term for term in terms if len(term) > 1 or term[0].name not in barred]
    offsets = [t[0] for t in terms if t[0].tree is not None and t[0].name.startswith("offset(")]
    terms = [term for term in terms if not set(term) & set(offsets)]
    return Formula(response, terms, intercept, set(others) - named if dotted else set(), offsets)


def _pieces(source: str, tokens: list[Token]) -> Iterator[tuple[str, str]]:
    """The right-hand side as operators, numbers and variables, of which a whole call is one."""
    at = 0
    while at < len(tokens):
        first = last = tokens[at]
        at += 1
        if first.kind == "name" and at < len(tokens) and tokens[at][:2] == ("operator", "("):
            depth = 0
            while at < len(tokens) and (depth or last is first):
                last = tokens[at]
                depth += {"(": 1, ")": -1}.get(last.value, 0) * (last.kind == "operator")
                at += 1
        if first.kind in ("name", "quoted"):
            yield "variable", source[first.start : last.end]
        elif first.value in ("+", "-", "*", "/", ":", "^", "**", "%in%", "(", ")") or (
            first.kind == "number" and first.value.isdigit()
        ):
            yield first.kind, first.value
        else:
            raise InputError(
                f"{source[first.start : first.end]!r} has no meaning between the terms of "
                f"{source!r}. Put arithmetic and comparisons inside I(), and names in backticks."
            )


def _check_size(skeleton: list[str], variables: int, source: str) -> None:
    """Refuse powers whose expansion would take for ever, before it starts."""
    powers = [after for sign, after in pairwise(skeleton) if sign in ("^", "**")]
    degree = max([skeleton.count("."), *(int(power) for power in powers if power.isdigit())])
    if degree > 1 and (degree > 20 or variables**degree > 10 * MAX_TERMS):
        raise InputError(f"{source!r} expands to too many terms. Lower its power.")


def _expand(skeleton: list[str], dot: list[str], source: str) -> tuple[list[list[str]], bool]:
    """Each term's symbols, and whether there is an intercept."""
    from formulaic import Formula as Algebra
    from formulaic.errors import FormulaicError

    def summed(words: list[str]) -> str:
        # Halving keeps the parser's tree shallow, and its time near linear, for thousands of terms.
        half = len(words) // 2
        return f"({summed(words[:half])} + {summed(words[half:])})" if half else words[0]

    if not dot and skeleton != ["."] and "." in skeleton:
        raise InputError(f"The data has no other column for the '.' of {source!r} to stand for.")
    try:
        algebra = Algebra(
            " ".join(summed(dot or ["1"]) if piece == "." else piece for piece in skeleton)
        )
        terms = [[factor.expr for factor in term.factors] for term in algebra]
    except (FormulaicError, RecursionError):
        terms = [["?"]]
    if any(not word.startswith("v") for term in terms if term != ["1"] for word in term):
        raise InputError(
            f"Cannot read the formula {source!r}. Join terms with +, -, *, : or /, "
            "put arithmetic inside I(), and put names with spaces between backticks."
        )
    return [term for term in terms if term != ["1"]], ["1"] in terms
