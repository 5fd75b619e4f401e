"""The package's named constants, and how to give one another value."""

import ast
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

import condcov_report


class Constant(NamedTuple):
    module: ModuleType
    name: str

    def __str__(self) -> str:
        return f"{self.module.__name__.partition('.')[2]}:{self.name}"

    @property
    def value(self) -> Any:
        return getattr(self.module, self.name)

    @property
    def holders(self) -> list[ModuleType]:
        """Its own module, and those that import it by name."""
        others = [m for name, m in sys.modules.items() if name.startswith("condcov_report.")]
        if self.name.startswith("_"):
            return [self.module]
        return [m for m in others if vars(m).get(self.name) is self.value]

    @property
    def frozen(self) -> bool:
        """Whether some use has read it at import or in compiling, and would miss a new value."""
        return any(self.name in _read_once(module) for module in self.holders)

    @contextmanager
    def set_to(self, value: Any) -> Iterator[None]:
        holders, old = self.holders, self.value
        for module in holders:
            setattr(module, self.name, value)
        try:
            yield
        finally:
            for module in holders:
                setattr(module, self.name, old)


def named(selectors: list[str]) -> list[Constant]:
    """The numeric constants of each "package", "package.module" or "package.module:NAME,NAME"."""
    walked = pkgutil.walk_packages(condcov_report.__path__, "condcov_report.")
    modules, found = [info.name for info in walked], []
    for place, _, names in (selector.partition(":") for selector in selectors):
        for module in modules:
            if f"{module}.".startswith(f"condcov_report.{place}."):
                every = _constants_of(importlib.import_module(module))
                found += [one for one in every if not names or one.name in names.split(",")]
    return found


def times(value: Any, factor: float) -> Any:
    """A value times a factor. A share above a half has its distance from 1 divided by it."""
    if isinstance(value, tuple):
        return tuple(times(one, factor) for one in value)
    if isinstance(value, np.ndarray):
        return np.array([times(one, factor) for one in value.tolist()])
    if isinstance(value, int):
        return round(value * factor)
    return 1 - (1 - value) / factor if 0.5 < value < 1 else value * factor


def _constants_of(module: ModuleType) -> list[Constant]:
    assignments = [s for s in _tree(module).body if isinstance(s, ast.Assign | ast.AnnAssign)]
    names = [name for statement in assignments for name in _names(statement, ast.Store)]
    return [Constant(module, n) for n in names if n.isupper() and _numeric(getattr(module, n))]


def _numeric(value: Any) -> bool:
    if type(value) in (tuple, np.ndarray):
        return len(value) > 0 and all(_numeric(one) for one in value)
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


def _read_once(module: ModuleType) -> set[str]:
    tree = _tree(module)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            compiled = any("compiled" in ast.unparse(one) for one in node.decorator_list)
            node.body = node.body if compiled else []
    return set(_names(tree, ast.Load))


def _tree(module: ModuleType) -> ast.Module:
    return ast.parse(inspect.getsource(module))


def _names(node: ast.AST, use: type) -> list[str]:
    return [n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use)]
