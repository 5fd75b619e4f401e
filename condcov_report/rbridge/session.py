"""The one place that talks to R. Only doubles and fixed words cross over, never users' text."""

import threading
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

Output = dict[str, np.ndarray]

_LOCK = threading.Lock()  # R runs one call at a time.


class NotRunError(RuntimeError):
    """R gave no answer. The message says why, and what to install."""


class LiveR:
    """The R that rpy2 finds, running `reference.R`."""

    def version(self, package: str) -> str:
        """The version of "R" or of one of its packages."""
        with _LOCK:
            version = str(_reference()["version_of"](package)[0])
        if not version:
            raise NotRunError(
                f"The R package {package} is not installed. In R, run "
                f'install.packages("{package}").'
            )
        return version

    def __call__(self, routine: str, arguments: Mapping[str, Any]) -> Output:
        with _LOCK:
            reference = _reference()
            from rpy2 import rinterface

            given = reference.find("list")(**{k: _to_r(value) for k, value in arguments.items()})
            result = reference["run"](reference[routine], given)
            if isinstance(result, rinterface.StrSexpVector):
                raise NotRunError(f"R could not compute this on these data. Its error: {result[0]}")
            return {str(k): _from_r(value) for k, value in zip(result.names, result, strict=True)}


@cache
def _reference() -> Any:
    """An environment that holds the routines. rpy2's low level needs no converter."""
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except ModuleNotFoundError:
        raise NotRunError(
            "rpy2 is not installed. Install R from https://www.r-project.org, or with 'conda "
            "install -c conda-forge r-base r-np', and then run 'pip install rpy2'."
        ) from None
    except Exception as error:  # Without R, rpy2 raises whatever its search for R ran into.
        raise NotRunError(
            f"rpy2 could not start R ({error}). Install R from https://www.r-project.org and put "
            "it on the PATH or in R_HOME; a conda environment must be activated."
        ) from error
    base = rinterface.baseenv
    environment = base["new.env"](parent=base["asNamespace"]("stats"))
    for name in ("reference.R", "regression.R"):
        source = files(__package__).joinpath(name).read_text(encoding="utf-8")
        base["eval"](rinterface.parse(source), environment)
    return environment


def _to_r(value: Any) -> Any:
    from rpy2 import rinterface

    if isinstance(value, str | bool):
        return value
    array = np.asarray(value, dtype=np.float64)
    vector = rinterface.FloatSexpVector(array.ravel(order="F"))
    if array.ndim == 2:
        vector.do_slot_assign("dim", rinterface.IntSexpVector(array.shape))
    return vector


def _from_r(value: Any) -> np.ndarray:
    from rpy2 import rinterface

    base = rinterface.baseenv
    # Through doubles, since an integer NA would arrive as a number.
    array = np.array(list(base["as.double"](value)), dtype=np.float64)
    return array.reshape(list(base["dim"](value) or [-1]), order="F")
