"""`VaryingCoefficientRegressor` against np, and against R's ordinary regressions.

np has nothing like the default fit, whose curves each have their own bandwidth. So the textbook
estimators, with one bandwidth and an anchor at every row, are fitted to the user's data and
structure on both sides. A model that is itself of that kind is compared as it stands. np's
estimators are for a Gaussian response without weights, an offset or absorbed effects.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone

from ..data import ModelData
from . import regression
from .comparison import Quantity, RCall, fit_quietly, relative, subsample
from .session import Output

MOST_ROWS = 2000
_MOST_WORK = 100_000  # Rows times squared curves: R solves a least-squares problem for each row.
_POINTS = 16
_INTERCEPT = "Intercept"
_PLAIN = {"family": "gaussian", "bends": False, "focus": None}
_TEXTBOOK = "Both sides fitted one bandwidth for all curves, widened if a window was singular."
_OWN = (
    "The model's own curves differ from local ones by design: the figure is the root mean square "
    "gap between standardised coefficients."
)


def comparisons(model: Any) -> Iterator[RCall]:
    spec = model.specification_
    plain = spec.absorbed is None and spec.outcome.offset is None and not spec.weighted
    if spec.outcome.family.linear and plain and not _is_ordinary(model):
        yield from _kernel_comparisons(model)
    yield from regression.comparisons(model)


def _is_ordinary(model: Any) -> bool:
    """Whether the user fixed a linear model, which leaves np nothing of theirs to check."""
    return model.structure == model.structure_ and "varying" not in model.structure_.values()


def _kernel_comparisons(model: Any) -> Iterator[RCall]:
    used = [
        term
        for term, verdict in model.structure_.items()
        if verdict != "zero" and term != _INTERCEPT
    ]
    size = 1 + sum(len(model.data_.terms[term]) for term in used)
    data, sampled = subsample(model.data_, max(300, min(MOST_ROWS, _MOST_WORK // size**2)))
    if sampled:
        data = data.usable()
    case = _Case(model, data, f"{_TEXTBOOK} {sampled}".strip())
    structure = {
        term: model.structure_[term] for term in [_INTERCEPT] * data.intercept + list(data.terms)
    }
    if "varying" not in structure.values():  # A linear model: let one term vary, to have a curve.
        structure[next(iter(structure))] = "varying"
    yield from case.local_polynomial(structure)
    if data.intercept and any(term in data.terms for term in used):
        every = {term: "varying" if term in used else "zero" for term in data.terms}
        yield case.smooth_coefficients({_INTERCEPT: "varying"} | every)
        every = {term: "constant" if term in used else "zero" for term in data.terms}
        yield case.partially_linear({_INTERCEPT: "varying"} | every)


class _Case:
    def __init__(self, model: Any, data: ModelData, note: str) -> None:
        self.model, self.data, self.note = model, data, note
        self.index = model.index_[model.data_.rows.searchsorted(data.rows)]
        order = np.argsort(self.index, kind="stable")
        self.at = order[np.linspace(0, data.n - 1, _POINTS).astype(int)]
        scale = "raw" if model.index_scale == "raw" else "rank"
        self.shared = {
            "y": data.y,
            "index": self.index,
            "scale": scale,
            "bandwidth": model.bandwidth_,
        }

    def local_polynomial(self, structure: dict[str, str]) -> Iterator[RCall]:
        data, degree = self.data, self.model.degree
        varying, constant = (
            self._columns(structure, verdict) for verdict in ("varying", "constant")
        )
        ours, kind = self._ours(structure, degree), "Local linear" if degree else "Local constant"
        ones = np.ones((data.n, int(structure.get(_INTERCEPT) == "constant")))
        arguments = self.shared | {
            "varying": data.X[:, varying],
            "constant": np.hstack([ones, data.X[:, constant]]),
            "at": self.at + 1,
            "degree": degree,
            "intercept": structure.get(_INTERCEPT) == "varying",
        }
        quantities = [
            Quantity(f"{kind} curves", "npksum", lambda r: self._curves(ours(r), structure, r)),
            Quantity(
                "Residual sum of squares",
                "npksum",
                lambda r: relative([np.sum(ours(r).residuals_ ** 2)], r["rss"]),
            ),
        ]
        if "constant" in structure.values():
            quantities.append(
                Quantity("Constants", "npksum", lambda r: self._constants(ours(r), r))
            )
        yield RCall("np", "np_varying", arguments, quantities, data.n, self.note)
        if not self._is_textbook and structure == self.model.structure_:

            def distance(r: Output) -> float:
                names, units = self._varying(structure)
                gaps = (self.model.coefficients(self.index[self.at])[names] - r["curves"]) / units
                slopes = (
                    gaps.drop(columns=_INTERCEPT)
                    if len(names) > 1 and _INTERCEPT in names
                    else gaps
                )
                return float(np.sqrt(np.mean(np.square(slopes))))

            quantity = Quantity("Own curves against local ones", "npksum", distance, exact=False)
            yield RCall("np", "np_varying", arguments, [quantity], data.n, _OWN)

    def smooth_coefficients(self, structure: dict[str, str]) -> RCall:
        ours, x = self._ours(structure, 0), self.data.X[:, self._columns(structure, "varying")]
        quantity = Quantity(
            "Local constant curves, all varying",
            "npscoef",
            lambda r: self._curves(ours(r), structure, r),
        )
        arguments = self.shared | {"x": x, "at": self.at + 1}
        return RCall("np", "np_smooth_coefficients", arguments, [quantity], self.data.n, self.note)

    def partially_linear(self, structure: dict[str, str]) -> RCall:
        ours, x = self._ours(structure, 0), self.data.X[:, self._columns(structure, "constant")]
        quantity = Quantity(
            "Partially linear constants", "npplreg", lambda r: self._constants(ours(r), r)
        )
        return RCall(
            "np", "np_partially_linear", self.shared | {"x": x}, [quantity], self.data.n, self.note
        )

    @property
    def _is_textbook(self) -> bool:
        return self.model.n_anchors == "all" and not isinstance(self.model.bandwidth, str)

    def _columns(self, structure: dict[str, str], verdict: str) -> list[int]:
        return [j for j, term in enumerate(self.data.term_of) if structure[term] == verdict]

    def _ours(self, structure: dict[str, str], degree: int) -> Callable[[Output], Any]:
        """Our fit, at the bandwidth that R reports."""
        model = self.model

        @cache
        def fit(widened: float) -> Any:
            same = (structure, degree, self.data.n) == (
                model.structure_,
                model.degree,
                model.data_.n,
            )
            if same and widened == 1 and self._is_textbook:
                return model
            options = {"bandwidth": model.bandwidth_ * widened, "index_scale": self.shared["scale"]}
            textbook = clone(model).set_params(
                structure=structure, degree=degree, n_anchors="all", **options, **_PLAIN
            )
            return fit_quietly(textbook, self.data)

        return lambda r: fit(float(r["widened"][0]))

    def _varying(self, structure: dict[str, str]) -> tuple[list[str], np.ndarray]:
        names = [_INTERCEPT] * (structure.get(_INTERCEPT) == "varying")
        names += [self.data.columns[j] for j in self._columns(structure, "varying")]
        return names, self._units(names)

    def _units(self, names: list[str]) -> np.ndarray:
        """The size of a coefficient that would account for the response's whole spread."""
        sd = dict(zip(self.data.columns, self.data.sd, strict=True))
        return self.data.y.std() / np.array([sd.get(name) or 1.0 for name in names])

    def _curves(self, fit: Any, structure: dict[str, str], r: Output) -> float:
        names, units = self._varying(structure)
        return relative(fit.coefficients(self.index[self.at])[names], r["curves"], units)

    def _constants(self, fit: Any, r: Output) -> float:
        return relative(fit.constants_, r["constants"], self._units(list(fit.constants_.index)))
