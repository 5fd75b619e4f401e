"""The provenance, as the report's last section."""

from collections.abc import Mapping
from typing import Any

from ..document import Block, Bullets, Code, Section
from ..wording import count, name

_LONGEST_OPTION = 300


def _setting(key: str, value: Any) -> str:
    text = f"{key}={value!r}"
    return text if len(text) <= _LONGEST_OPTION else text[:_LONGEST_OPTION] + "…"


def _changed(model: Any, options: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The options that differ from the defaults. The JSON's provenance has them all."""
    defaults = type(model)().get_params(deep=False)
    return [(option, value) for option, value in options.items() if value != defaults[option]]


def _call(key: str, model: Any, provenance: Mapping[str, Any]) -> str:
    """Python that fits the model again."""
    changed = [f"{k}={value!r}" for k, value in _changed(model, provenance["options"][key])]
    formula = model.data_.formula
    fit = f"fit_formula({formula!r}, data" if formula else "fit(X, y"
    fit += ", weights)" if model.data_.weights is not None else ")"
    return f"ccr.{type(model).__name__}({', '.join(changed)}).{fit}"


def build(results: Mapping[str, Any], provenance: Mapping[str, Any]) -> Section:
    data, models = provenance["data"], provenance["models"]
    facts = []
    if data["file"]:
        facts.append(f"Data: {name(data['file'])}, with SHA-256 {name(data['sha256'])}.")
    for key, model in models.items():
        changed = [_setting(*one) for one in _changed(results[key], provenance["options"][key])]
        options = f"{', '.join(changed)}, and otherwise " * bool(changed) + "the defaults"
        values = "" if data["file"] else f" Their values have SHA-256 {name(model['sha256'])}."
        facts.append(
            f"{name(key)}: {count(model['rows_used'], 'row')} used, {model['rows_dropped']:,} "
            f"dropped.{values} Options: {options}."
        )
    if provenance["seed"] is not None:
        facts.append(f"Seed: {provenance['seed']}.")
    versions = ", ".join(
        f"{package} {number}" for package, number in provenance["versions"].items() if number
    )
    blocks: list[Block] = [Bullets([*facts, f"Software: {versions}."])]
    if provenance["analysis"]:
        blocks += [
            f"To repeat the analysis, save this as {name('analysis.toml')} beside the data file "
            f"and run {name('condcov-report run analysis.toml')}.",
            Code(provenance["analysis"].strip()),
        ]
    elif models:
        calls = [_call(key, results[key], provenance) for key in models]
        blocks += [
            "The analysis was run from Python. Given the same data, this fits its models again.",
            Code("\n".join(["import condcov_report as ccr", "", *calls])),
        ]
    return Section("Reproducing this report", appendix=blocks)
