"""A quicker start for the commands, whose process is theirs alone."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_UNUSED = "scipy.stats"


def import_scikit_learn() -> None:
    """Import scikit-learn's base classes, and leave scipy.stats until something uses it.

    They import it for one function that no fit calls, and it takes a third of all the imports'
    time. scipy itself loads a subpackage when it is first named.
    """
    if _UNUSED in sys.modules:
        return
    stand_in = sys.modules[_UNUSED] = ModuleType(_UNUSED)

    def withdraw() -> None:
        if sys.modules.get(_UNUSED) is stand_in:
            del sys.modules[_UNUSED]

    def from_the_real_one(name: str) -> Any:
        withdraw()
        return getattr(import_module(_UNUSED), name)

    vars(stand_in)["__getattr__"] = from_the_real_one
    try:
        import_module("sklearn.base")
    finally:
        withdraw()
