"""The checks of rates and assumptions that every model in a report gets."""

import warnings
from collections.abc import Mapping
from typing import Any

from .. import registry
from ..errors import DataWarning, InputError
from .results import unique


def _take_given(model: Any, given: list[Any]) -> bool:
    """Whether diagnostics of this model are among those given, from which they are then taken."""
    for i, found in enumerate(given):
        if found.estimator == type(model).__name__:
            del given[i]
            return True
    return False


def with_diagnostics(results: Mapping[str, Any], seed: int) -> tuple[dict[str, Any], list[str]]:
    """The results with each model's diagnostics after it, and why any could not be made."""
    given = [found for found in results.values() if registry.is_a(found, "ConvergenceDiagnostics")]
    checked, skipped = {}, []
    for key, result in results.items():
        checked[key] = result
        entry = registry.entry_of(result)
        if entry is None or not entry.estimator or _take_given(result, given):
            continue
        diagnose = registry.load(registry.PUBLIC["convergence_diagnostics"])
        try:
            found = diagnose(result, random_state=seed)
        except InputError as error:  # The fit stands without them.
            skipped.append(f"The report has no diagnostics of {key}. {error}")
            warnings.warn(skipped[-1], DataWarning, stacklevel=3)
        else:
            checked[unique([*results, f"{key}_diagnostics"])[-1]] = found
    return checked, skipped
