"""Output of the real R packages, recorded so that the tests need no R.

The inputs are `seeded.csv` and the package's Boston data. `python -m validation.recorded` records.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent
PACKAGES = ("np", "dr", "stats", "sandwich", "survey")


def seeded() -> pd.DataFrame:
    return pd.read_csv(FOLDER / "seeded.csv")


def load(package: str) -> dict:
    return json.loads((FOLDER / f"{package}.json").read_text(encoding="utf-8"))


def describe(arguments) -> dict:
    """The arguments, with each array as its shape and a checksum that rounding does not upset."""

    def short(value):
        if isinstance(value, str | bool):
            return value
        array = np.asarray(value, dtype=float)
        checksum = np.abs(array.ravel()) @ np.sqrt(np.arange(1, array.size + 1))
        return [*array.shape, float(checksum)] if array.ndim else float(array)

    return {name: short(value) for name, value in arguments.items()}


def _same(first: dict, second: dict) -> bool:
    def equal(a, b):
        if isinstance(a, str | bool):
            return a == b
        return np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=1e-12, atol=0)

    return first.keys() == second.keys() and all(equal(first[key], second[key]) for key in first)


class RecordedR:
    """Stands in for live R, and answers only the very calls that were recorded."""

    def __init__(self) -> None:
        self.files = {package: load(package) for package in PACKAGES}

    def version(self, package: str) -> str:
        return f"{self.files.get(package, self.files['np'])['versions'][package]} (recorded)"

    def __call__(self, routine, arguments) -> dict[str, np.ndarray]:
        package, wanted = routine.partition("_")[0], describe(arguments)
        for call in self.files[package]["calls"]:
            if call["routine"] == routine and _same(call["arguments"], wanted):
                return {key: np.array(value, dtype=float) for key, value in call["output"].items()}
        raise LookupError(
            f"No recording of {routine} with {wanted}. In the environment of `make validate`, run "
            f"`python -m validation.recorded {package}`."
        )
