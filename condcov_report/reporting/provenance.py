"""What it takes to repeat an analysis: the data's hash, rows, options, seed and versions."""

import hashlib
import os
import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..errors import InputError
from .results import jsonable

FORMAT_VERSION = 1  # Of the JSON. It rises when a key is removed or changes its meaning.
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "matplotlib")


@cache
def _versions() -> dict[str, str | None]:
    own = {"condcov-report": __version__, "python": platform.python_version()}
    used = {library: version(library) for library in _LIBRARIES}
    return {**own, **used, "formulaic": None}  # Every key of this format version stays.


def _now() -> datetime:
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except ValueError, OverflowError, OSError:
        raise InputError(
            f"SOURCE_DATE_EPOCH is {epoch!r}. Set it to whole seconds since 1970, or unset it."
        ) from None


def _file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read the data file {str(path)!r}: {error.strerror}.") from error


def _values_hash(data: Any) -> str:
    """The SHA-256 of the names and values that a model was fitted to."""
    digest = hashlib.sha256(repr(jsonable([data.response, data.columns, data.levels])).encode())
    for values in (data.X, data.y, data.weights, *data.roles.values()):
        if values is not None:
            array = np.asarray(values)
            numeric = array.dtype.kind in "biuf"
            digest.update(
                np.ascontiguousarray(array, dtype="<f8").data
                if numeric
                else "\0".join(map(str, array.tolist())).encode()
            )
    return digest.hexdigest()


def collect(
    results: Mapping[str, Any], *, seed: int | None, data_file: Path | None, analysis: str | None
) -> dict[str, Any]:
    """The JSON's `provenance`."""
    models = {key: result for key, result in results.items() if hasattr(result, "data_")}
    used = {
        key: {
            "response": model.data_.response,
            "formula": model.data_.formula,
            "rows_given": model.data_.n_given,
            "rows_used": len(model.data_.X),
            "rows_dropped": model.data_.n_given - len(model.data_.X),
            "missing": model.data_.missing,
            "left_out": model.data_.left_out,
            "sha256": _values_hash(model.data_),
        }
        for key, model in models.items()
    }
    if seed is None:
        seeds = [getattr(result, "random_state", None) for result in results.values()]
        seed = next((found for found in seeds if isinstance(found, int)), None)
    first = next((model["sha256"] for model in used.values()), None)
    return jsonable(
        {
            "format_version": FORMAT_VERSION,
            "created": f"{_now():%Y-%m-%dT%H:%M:%SZ}",
            "data": {
                "file": data_file.name if data_file else None,  # Its folder is nobody's business.
                "sha256": _file_hash(data_file) if data_file else first,
            },
            "models": used,
            "options": {key: model.get_params(deep=False) for key, model in models.items()},
            "seed": seed,
            "versions": _versions(),
            "analysis": analysis,
        }
    )
