"""A quicker start for the commands, whose process is theirs alone."""

import sys
from importlib import import_module


def import_scikit_learn() -> None:
    """Import scikit-learn's base classes, and leave scipy.stats until something uses it.

    They import it for one function that no fit calls, and it takes a third of all the imports'
    time.
    """
    mode, chosen = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, name, names: name == "scipy.stats")
    sys.set_lazy_imports("all")
    try:
        import_module("sklearn.base")
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(chosen)
