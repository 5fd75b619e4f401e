"""A formula's text as a tree, with R's precedence of operators. Nothing here evaluates anything."""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ...errors import InputError
from ..columns import RESERVED_WORDS

_TOKEN = re.compile(
    r"""(?P<quoted>`(?:[^`\\]|\\.)*`)
      | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<other><<?-|->|&&|\|\||\|>|%(?!in%|/%|%)[^%]*%)
      | (?P<operator>%in%|%/%|%%|\*\*|[<>=!]=|[-+*/^:~(),<>=!&|])
      | (?P<package>(?:base|stats|splines)::)?(?P<name>(?:[\w.]|[^\x00-\x7f\s])+)
      | (?P<stray>\S)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"} | {sign: sign for sign in "\\`'\""}

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
# From the loosest to the tightest, as R's help page on its syntax lists them.
_INFIX = {"~": 1, "|": 2, "&": 3, **dict.fromkeys(COMPARISONS, 5), "+": 6, "-": 6, "*": 7, "/": 7}
_INFIX |= {"%%": 8, "%/%": 8, "%in%": 8, ":": 9, "^": 11}
_PREFIX = {"~": 1, "!": 4, "+": 10, "-": 10}


class Node(NamedTuple):
    """A token, or an operator or a call with its arguments. Parentheses are the operator "("."""

    kind: str  # "name", "constant", "number", "text", "operator", "call" or "end"
    value: str  # without quotes
    start: int
    end: int
    arguments: tuple[Node, ...] = ()
    keywords: tuple[str | None, ...] = ()  # each argument's name in a call
    package: str | None = None  # as in splines::ns

    def meaning(self) -> Hashable:
        """What is equal for two spellings of one expression, such as `log( a )` and `log(a)`."""
        value = float(self.value) if self.kind == "number" else self.value
        parts = (part.meaning() for part in self.arguments)
        return self.kind, value, self.package, self.keywords, *parts

    def walk(self) -> Iterator[Node]:
        """This node and all below it, from left to right."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed(node.arguments))


def parse(source: str) -> Node:
    """The tree of a whole formula, or of one expression."""
    parser = _Parser(source)
    tree = parser.expression()
    if parser.next.kind != "end":
        raise parser.unexpected()
    return tree


def _tokens(source: str) -> Iterator[Node]:
    def unescape(match: re.Match) -> str:
        code = match[1]
        if len(code) == 1 and code not in _ESCAPED:
            raise InputError(f"A formula cannot hold {match[0]}. Write a backslash twice.")
        return _ESCAPED.get(code) or chr(int(code[1:], 16))

    for match in _TOKEN.finditer(source):
        kind = str(match.lastgroup)
        value = match[kind]
        if kind in ("other", "stray"):
            raise InputError(
                f"A formula cannot hold {value!r}, as {source!r} does. Put a column name with "
                "unusual characters between backticks, and a space between two operators."
            )
        if kind in ("quoted", "text"):
            kind, value = kind.replace("quoted", "name"), _ESCAPE.sub(unescape, value[1:-1])
        elif kind == "name" and value in RESERVED_WORDS:
            kind = "constant"
        elif kind != "name":
            value = value.removesuffix("L").replace("**", "^")
        yield Node(kind, value, *match.span(), package=match["package"])
    yield Node("end", "", len(source), len(source))


class _Parser:
    """Precedence climbing over the tokens."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.waiting = list(_tokens(source))[::-1]

    @property
    def next(self) -> Node:
        return self.waiting[-1]

    def at(self, *signs: str) -> bool:
        return self.next.kind == "operator" and self.next.value in signs

    def expect(self, sign: str) -> Node:
        if not self.at(sign):
            raise self.unexpected()
        return self.waiting.pop()

    def unexpected(self) -> InputError:
        token = self.next
        found = self.source[token.start : token.end]
        cause = f"{found!r} at character {token.start + 1} is out of place"
        return InputError(
            f"Cannot read the formula {self.source!r}: {cause if found else 'it ends too soon'}. "
            "Join terms with +, -, *, : or /, and put names with spaces between backticks."
        )

    def expression(self, tighter_than: int = 0) -> Node:
        left = self.operand()
        while self.next.kind == "operator" and _INFIX.get(self.next.value, 0) > tighter_than:
            sign = self.waiting.pop().value
            right = self.expression(_INFIX[sign] - (sign == "^"))  # Only powers group to the right.
            if sign in COMPARISONS and self.at(*COMPARISONS):
                raise self.unexpected()
            left = Node("operator", sign, left.start, right.end, (left, right))
        return left

    def operand(self) -> Node:
        if self.next.kind == "end" or (self.next.kind == "operator" and not self.at("(", *_PREFIX)):
            raise self.unexpected()
        token = self.waiting.pop()
        if token.kind == "operator":
            inner = self.expression(_PREFIX.get(token.value, 0))
            last = self.expect(")") if token.value == "(" else inner
            return token._replace(end=last.end, arguments=(inner,))
        return self.call(token) if token.kind == "name" and self.at("(") else token

    def call(self, function: Node) -> Node:
        self.expect("(")
        arguments: list[Node] = []
        keywords: list[str | None] = []
        while not self.at(")"):
            if arguments:
                self.expect(",")
            keyword = None
            if self.next.kind in ("name", "text") and self.waiting[-2][:2] == ("operator", "="):
                keyword = self.waiting.pop().value
                self.expect("=")
            keywords.append(keyword)
            arguments.append(self.expression())
        name, end = function.value.removeprefix("np."), self.expect(")").end
        return Node(
            "call", name, function.start, end, tuple(arguments), tuple(keywords), function.package
        )
