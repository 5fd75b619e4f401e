"""The comparisons behind `condcov-report validate`: a grid of models on Boston and made-up data."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..covariance.estimator import ConditionalCovariance
from ..datasets import load_boston
from ..progress import track
from ..reduction.classical.ire import IRE
from ..reduction.classical.phd import PHD
from ..reduction.classical.save import SAVE
from ..reduction.classical.sir import SIR
from ..reduction.kernel_sir import KernelSIR
from ..varying.estimator import VaryingCoefficientRegressor
from . import regression
from .compare import comparisons_of
from .comparison import RBackend, RCheck, run_comparisons
from .session import LiveR

Case = tuple[str, Any]

_KERNELS = [
    ("uniform", 2),
    ("uniform", 4),
    ("epanechnikov", 2),
    ("epanechnikov", 4),
    ("epanechnikov", 6),
    ("biweight", 2),
    ("biweight", 4),
]
_SLICE_COUNTS: list[int | str] = [2, 5, "auto", 13]
_FOUR = "x1 + x2 + x3 + x4"
_BOSTON = "medv ~ log(crim) + rm + nox + lstat + ptratio"


def validate(live_dr: bool = True) -> RCheck:
    """Compare the whole grid with the R that rpy2 finds. `live_dr=False` leaves dr out."""
    return run_suite(seeded_data(), LiveR(), () if live_dr else ("dr",))


def run_suite(seeded: pd.DataFrame, source: RBackend, leave_out: Sequence[str] = ()) -> RCheck:
    cases = list(_cases(seeded))
    comparisons = (
        (label, one)
        for label, model in track(cases, total=len(cases), label="Comparing with R")
        for one in comparisons_of(model)
    )
    return run_comparisons(comparisons, source, leave_out)


def seeded_data(n: int = 400, random_state: int = 0) -> pd.DataFrame:
    """Predictors of unlike shapes and units, and responses that are smooth, tied and skewed."""
    rng = np.random.default_rng(random_state)
    x1, x2, noise = rng.standard_normal((3, n))
    x3, x4, u = x1 + rng.standard_t(6, n), rng.standard_exponential(n), rng.beta(2, 1.5, n)
    y = x1 + x2 * (x2 + 1) / 2 + 0.3 * x4 + 0.5 * noise
    numbers = {
        "x1": x1,
        "x2": 1000 * x2 + 5000,
        "x3": x3,
        "x4": x4,
        "u": u,
        "y": y,
        "tied": np.minimum(np.round(4 * y), 9),
        "skewed": np.exp(y),
        "other": x3 + rng.standard_normal(n),
        "z": 2 * u + np.sin(4 * u) * x1 + x3 + noise,
        "weight": rng.integers(1, 4, n),
    }
    labels = {
        "kind": np.array(["low", "middle", "high"])[np.digitize(y, [0, 1.5])],
        "site": rng.choice(["a", "b", "c"], n, p=[0.5, 0.3, 0.2]),
    }
    return pd.DataFrame(numbers).round(6).assign(**labels)


def _fit(model: Any, formula: str, name: str, data: pd.DataFrame, weights: Any = None) -> Case:
    defaults = type(model)().get_params() | {"structure": getattr(model, "structure", None)}
    options = ", ".join(f"{k}={v!r}" for k, v in model.get_params().items() if v != defaults[k])
    label = f"{type(model).__name__}({options}): {formula}, {name}, n = {len(data)}"
    return label + ", weighted" * (weights is not None), model.fit_formula(formula, data, weights)


def _cases(seeded: pd.DataFrame) -> Iterator[Case]:
    boston = load_boston()
    yield from _kernel_cases(seeded, boston)
    yield from _sliced_cases(seeded, boston)
    yield from _varying_cases(seeded, boston)
    yield from regression.cases(seeded)


def _kernel_cases(seeded: pd.DataFrame, boston: pd.DataFrame) -> Iterator[Case]:
    settings = [("y", "rank", 0.1, 200), ("tied", "standard", 0.6, 400), ("skewed", "raw", 0.8, 61)]
    for (kernel, order), method, (y, scale, h, n) in product(
        _KERNELS, ["plugin", "efficient"], settings
    ):
        options: dict[str, Any] = {
            "kernel": kernel,
            "kernel_order": order,
            "response_scale": scale,
            "bandwidth": h,
        }
        yield _fit(
            ConditionalCovariance(method=method, **options),
            f"{y} ~ x1 + x2 + x4",
            "seeded",
            seeded[:n],
        )
    for y, n in [("y", 61), ("y", 400), ("tied", 400), ("skewed", 203), ("kind", 400)]:
        yield _fit(KernelSIR(), f"{y} ~ {_FOUR}", "seeded", seeded[:n])
    for method in ("efficient", "plugin"):
        yield _fit(KernelSIR(method=method), _BOSTON, "Boston", boston)


def _sliced_cases(seeded: pd.DataFrame, boston: pd.DataFrame) -> Iterator[Case]:
    for method, n_slices, (y, n) in product(
        [SIR, SAVE], _SLICE_COUNTS, [("y", 61), ("y", 400), ("tied", 203)]
    ):
        yield _fit(method(n_slices=n_slices), f"{y} ~ {_FOUR}", "seeded", seeded[:n])
    for method in (SIR, SAVE):
        for formula in (f"kind ~ {_FOUR}", "y ~ x1 + x2 + site", f"cbind(y, other) ~ {_FOUR}"):
            yield _fit(method(), formula, "seeded", seeded)
    for n_slices in ("auto", 5):
        yield _fit(SIR(groups="site", n_slices=n_slices), f"tied ~ {_FOUR}", "seeded", seeded)
    for target, n in product(["residuals", "response"], [61, 400]):
        yield _fit(PHD(target=target), f"y ~ {_FOUR}", "seeded", seeded[:n])
    for make in (SIR, SAVE, PHD, lambda: PHD(target="response")):
        yield _fit(make(), _BOSTON, "Boston", boston)
        yield _fit(make(), f"tied ~ {_FOUR}", "seeded", seeded[:150], "weight")
    for n_steps, d in product([0, 1], [1, 2]):
        yield _fit(IRE(n_steps=n_steps, n_components=d), f"y ~ {_FOUR}", "seeded", seeded)
    yield _fit(IRE(), f"kind ~ {_FOUR}", "seeded", seeded)
    yield _fit(IRE(n_slices=5), "y ~ x1 + x2 + x4 + site", "seeded", seeded)
    yield _fit(IRE(), f"tied ~ {_FOUR}", "seeded", seeded[:150], "weight")
    yield _fit(IRE(), _BOSTON, "Boston", boston)


def _varying_cases(seeded: pd.DataFrame, boston: pd.DataFrame) -> Iterator[Case]:
    structure = {"Intercept": "varying", "x1": "varying", "x3": "constant", "x4": "zero"}
    for scale, (h, n) in product(["rank", "raw"], [(0.15, 400), (0.4, 90)]):
        options: dict[str, Any] = {
            "index_scale": scale,
            "bandwidth": h,
            "structure": structure,
            "n_anchors": "all",
        }
        yield _fit(
            VaryingCoefficientRegressor(index="u", **options),
            "z ~ x1 + x3 + x4",
            "seeded",
            seeded[:n],
        )
    structure = {"Intercept": "varying", "crim": "varying", "rm": "varying", "ptratio": "constant"}
    model = VaryingCoefficientRegressor(
        index="lstat", bandwidth=0.25, structure=structure, n_anchors="all"
    )
    yield _fit(model, "medv ~ crim + rm + ptratio", "Boston", boston)
