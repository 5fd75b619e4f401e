"""A formula's response, for the time series estimator."""

from collections.abc import Collection, Iterator

from .formula import expressions
from .formula.syntax import Node, _tokens, parse


def tokenize(source: str) -> Iterator[Node]:
    return _tokens(source)


class Expression:
    @staticmethod
    def parse(source: str, available: Collection[str]) -> expressions.Expression:
        return expressions.Expression.of(parse(source), source, available)
