"""The name under which each fit stands in the JSON, the .rds and exports."""

from collections.abc import Sequence

from ..errors import InputError
from ..registry import default_name
from ..reporting.results import unique
from .plan import Plan, PlannedFit
from .spec import Model


def result_names(models: Sequence[Model], plans: Sequence[Plan]) -> list[list[str]]:
    """For each model, one name for each of its fits. No two are alike."""
    given = [model.name for model in models if model.name]
    for name in given:
        if given.count(name) > 1 or _is_reserved(name):
            raise InputError(f"The name {name!r} is taken. Give that model another.")
    wanted = [[_name(m, fit) for fit in p.fits] for m, p in zip(models, plans, strict=True)]
    # A name that the user gave stays as it is, and the others are numbered around it.
    rest = iter(
        unique([*given, *(name for names in wanted for name in names if name)])[len(given) :]
    )
    return [
        [next(rest) if name else str(model.name) for name in names]
        for model, names in zip(models, wanted, strict=True)
    ]


def _name(model: Model, fit: PlannedFit) -> str | None:
    """A fit's name, or None for the fit that takes the name of its model."""
    if not model.name:
        return default_name(fit.model)
    if model.estimator != "auto" or fit.part == "inverse":
        return None
    return f"{model.name}_{'forward' if fit.part == 'forward' else default_name(fit.model)}"


def _is_reserved(name: str) -> bool:
    return name in ("choices", "provenance") or name.endswith(("_diagnostics", "_r_check"))
