"""Kernel inverse regression and varying-coefficient selection, with HTML and PDF reports."""

from typing import Any

from . import registry

__version__ = "0.2.0"

# Public names load on first use, so `--help` starts at once.
_PLACES = {"datasets": "datasets", "designs": "diagnostics.simulation.designs", **registry.PUBLIC}

__all__ = list(_PLACES)


def __getattr__(name: str) -> Any:
    if name in _PLACES:
        return registry.load(_PLACES[name])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
