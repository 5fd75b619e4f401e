"""`convergence_diagnostics`: rates and assumptions, checked on the user's own data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..base import Estimator, check_option
from ..base.options import POSITIVE
from ..base.summary import Summary
from ..errors import InputError
from ..registry import entry_of, load
from ..replicate import Seed
from ..threads import serial_blas
from .checks import CAUTION, OK, SKIPPED, Check
from .probes.base import Probe
from .slopes import Slope
from .subsamples import ROUNDING, rows_needed, spreads

_MOST_DIGITS = 9  # By which the rows may grow.
_MOVES_TOO_FAR = 2.0  # Standard errors. Less smoothing moves a curve by one through noise alone.


@dataclass(frozen=True, eq=False, repr=False)
class ConvergenceDiagnostics:
    """The result of `convergence_diagnostics`.

    The quantities are "entries" (of the model's matrix, for standardised predictors), "loadings"
    (of a forward regression's directions, standardised), "curves" and "constants" (coefficients,
    for a standardised response and predictors), each for the `terms`.

    Attributes
    ----------
    checks : each check's verdict ("ok", "caution" or "skipped"), value and sentence, and
        for a caution the action that it calls for.
    spread : each quantity's variance over disjoint subsamples of each size, with a 95% interval.
    slopes : its log-log slope with a 95% interval, the theory's slope, and `std_error`, the root
        mean square standard error with all rows.
    precision : the rows needed for a wanted standard error, at the theory's and the fitted slope.
    sensitivity : how far the estimate moves, in standard errors, as windows or slices are widened
        by a factor.
    decay : Σ̂'s clear entries by their distance from the diagonal.
    unit : what subsamples are made of: "rows", "clusters" or (stretches of) "times".
    """

    estimator: str
    n_obs: int
    subject: str
    terms: list[str]
    band: int | None
    checks: pd.DataFrame
    spread: pd.DataFrame
    slopes: pd.DataFrame
    precision: pd.DataFrame
    sensitivity: pd.DataFrame
    decay: pd.DataFrame
    random_state: Seed
    unit: str = "rows"

    @property
    def cautions(self) -> list[str]:
        """What each check with the verdict "caution" found, and the action that it calls for."""
        raised = self.checks[self.checks["verdict"] == CAUTION]
        return [f"{row.sentence} {row.action}" for row in raised.itertuples()]

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("checks", "slopes", "spread", "precision", "sensitivity", "decay")
        return {name: getattr(self, name) for name in names}

    def summary(self) -> Summary:
        notes = [
            f"{row.check} ({row.verdict}). {row.sentence} {row.action}".rstrip()
            for row in self.checks.itertuples()
        ]
        facts: dict[str, object] = {"n_obs": self.n_obs, "cautions": len(self.cautions)}
        tables = {"slopes of the variance": self.slopes, "precision": self.precision}
        return Summary(f"Convergence diagnostics: {self.estimator}", facts, tables, notes)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def convergence_diagnostics(
    model: Estimator,
    X: Any = None,
    y: Any = None,
    *,
    precision: float | Sequence[float] | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> ConvergenceDiagnostics:
    """How fast a model's variance falls with the rows, and whether its assumptions hold.

    The truth is unknown, so the slope is that of the variance alone. The change with the bandwidth
    hints at the bias.

    Parameters
    ----------
    model : any estimator of this package.
    X, y : by default, the data of the fit. Otherwise a clone is fitted to these; X alone is a table
        for the model's formula.
    precision : wanted standard errors, on the standardised scale. By default, three round values
        below the present one.
    random_state : seeds the subsamples.
    n_jobs : joblib's workers for them.
    """
    wanted = None if precision is None else np.ravel(precision)
    for value in () if wanted is None else wanted:
        check_option("precision", value, POSITIVE)
    model = _fitted(model, X, y)
    with serial_blas():
        if model.data_.p:
            model.data_.check_unchanged()
        entry = entry_of(model)
        probe: Probe = load(entry.probe)(model) if entry and entry.probe else Probe(model)
        n, theory = int(probe.variance.size), probe.theory
        spread, slopes = spreads(probe, random_state, n_jobs) if theory else (pd.DataFrame(), {})
        errors = _std_errors(spread, probe) if theory else {}
        if exact := slopes.keys() - errors.keys():  # Their spread is that of rounding.
            slopes = {name: slope for name, slope in slopes.items() if name not in exact}
            spread = spread[~spread["quantity"].isin(exact)].reset_index(drop=True)
        sensitivity = _sensitivity(probe, errors)
        checks = [*_rate_checks(probe, slopes), *_smoothing_check(probe, sensitivity)]
        checks += probe.checks()
    rows = [
        (name, *slope[:3], theory[name], slope.against(theory[name]), errors[name])
        for name, slope in slopes.items()
    ]
    columns = ["quantity", "slope", "conf_low", "conf_high", "theory", "comparison", "std_error"]
    return ConvergenceDiagnostics(
        type(model).__name__,
        n,
        probe.subject,
        probe.terms,
        probe.band,
        pd.DataFrame(checks),
        spread,
        pd.DataFrame(rows, columns=columns),
        _precision(errors, theory, slopes, n, wanted),
        sensitivity,
        probe.decay(),
        random_state,
        probe.variance.unit,
    )


def _fitted(model: Any, X: Any, y: Any) -> Any:
    if not isinstance(model, Estimator):
        raise InputError(f"Pass an estimator such as KernelSIR(), not {type(model).__name__}.")
    data: Any = getattr(model, "data_", None)
    if X is None and y is None and data is not None:
        return model
    formula = getattr(data, "formula", None)
    if formula is not None and isinstance(X, pd.DataFrame):
        # The formula's transformations apply to these rows too. It names its own response.
        unnamed = y is not None and data.response not in X
        return clone(model).fit_formula(
            formula, X.assign(**{data.response: np.asarray(y)}) if unnamed else X
        )
    if X is None or y is None:
        raise InputError(f"Fit the {type(model).__name__} first, or pass both X and y.")
    return clone(model).fit(X, y)


def _std_errors(spread: pd.DataFrame, probe: Probe) -> dict[str, float]:
    """Each quantity's standard error with all rows, unless the fit is exact.

    Where the fit has none of its own, it is extrapolated from the two largest subsamples.
    """
    variances = {}
    for name, part in spread.groupby("quantity"):
        growth = probe.variance.size / part["size"]
        variances[str(name)] = (part["variance"] * growth ** probe.theory[name]).tail(2).mean()
    variances |= probe.variances()
    return {name: float(np.sqrt(value)) for name, value in variances.items() if value > ROUNDING}


def _rate_checks(probe: Probe, slopes: dict[str, Slope]) -> Iterator[Check]:
    if not probe.theory:
        yield Check(
            "rate", SKIPPED, np.nan, "No estimate is followed, so there is no rate to measure."
        )
    for name, theory in probe.theory.items():
        title = "rate" if len(probe.theory) == 1 else f"rate of the {name}"
        if name in slopes:
            yield _rate_check(title, name, slopes[name], theory)
            continue
        needed, n = rows_needed(probe), int(probe.variance.size)
        text = (
            f"There are too few rows to measure how fast the variance falls with them: that takes "
            f"about {_rounded_up(needed):,}, and there are {n:,}."
        )
        if n >= needed:
            text = f"The {name} are the same in every subsample, so there is no rate to measure."
        yield Check(title, SKIPPED, np.nan, text)


def _rounded_up(rows: int) -> int:
    """To two digits."""
    unit = 10 ** max(len(str(rows)) - 2, 0)
    return -(-rows // unit) * unit


def _rate_check(title: str, name: str, slope: Slope, theory: float) -> Check:
    comparison = slope.against(theory)
    inside = slope.conf_low <= theory <= slope.conf_high
    ending = {
        "agrees": "in line with the theory's {}" if inside else "close to the theory's {}",
        "unclear": "too uncertain to compare with the theory's {}",
        "steeper": "steeper than the theory's {}, which is a bound",
        "shallower": "shallower than the theory's {}, so it has not settled yet",
    }[comparison].format(f"{theory:g}")
    text = (
        f"The log–log slope of the {name}' variance against the number of rows is "
        f"{slope.slope:.2f} (95% interval {slope.conf_low:.2f} to {slope.conf_high:.2f}), {ending}."
    ).replace("-", "−")
    if comparison == "shallower":
        action = "Expect more rows to help less than the theory says."
        return Check(title, CAUTION, slope.slope, text, action)
    return Check(title, SKIPPED if comparison == "unclear" else OK, slope.slope, text)


def _sensitivity(probe: Probe, errors: dict[str, float]) -> pd.DataFrame:
    rows = []
    if probe.smoothing is not None and errors:
        option, value = probe.smoothing
        found = {factor: probe.smoothed(factor) for factor in probe.factors}
        base = found[1.0]
        for name in errors if base else ():
            for factor, values in found.items():
                if values and base:
                    change = np.sqrt(np.mean((values[name] - base[name]) ** 2))
                    setting = value * factor if option == "bandwidth" else round(value / factor)
                    rows.append((name, factor, option, setting, change, change / errors[name]))
    columns = ["quantity", "factor", "option", "setting", "change", "in_std_errors"]
    return pd.DataFrame(rows, columns=columns)


def _smoothing_check(probe: Probe, sensitivity: pd.DataFrame) -> Iterator[Check]:
    if probe.smoothing is None:
        return
    sliced = probe.smoothing[0] == "n_slices"
    title = "slices" if sliced else "bandwidth"
    moves, least = sensitivity.groupby("factor")["in_std_errors"].max(), probe.factors[0]
    if least not in moves.index:
        yield Check(
            title, SKIPPED, np.nan, f"The rows allow no comparison of other {title} settings."
        )
        return
    text = "Doubling the slices" if sliced else f"Dividing the bandwidth by {1 / least:g}"
    text += f" moves the estimate by {moves[least]:.1f} standard errors"
    if moves[least] > _MOVES_TOO_FAR:
        text += ", which hints at a bias from smoothing."
        finer = "more slices" if sliced else "less smoothing"
        action = f"See whether your conclusions hold with {finer}."
        yield Check(title, CAUTION, moves[least], text, action)
    else:
        yield Check(title, OK, moves[least], f"{text}, which gives no sign of a large bias.")


def _precision(
    errors: dict[str, float],
    theory: dict[str, float],
    slopes: dict[str, Slope],
    n: int,
    wanted: np.ndarray | None,
) -> pd.DataFrame:
    def rows_at(ratio: float, slope: float) -> float:
        # Two digits are all that an extrapolation can bear. A flat slope never gets there.
        if not slope < -0.1 or 2 / slope * np.log10(ratio) > _MOST_DIGITS:
            return np.nan
        return np.ceil(float(f"{n * ratio ** (2 / slope):.2g}"))

    rows = []
    for name in filter(errors.__contains__, theory):
        error = errors[name]
        clear = name in slopes and slopes[name].against(theory[name]) != "unclear"
        fitted = slopes[name].slope if clear else np.nan
        for target in _round_below(0.9 * error) if wanted is None else wanted:
            needed = [rows_at(target / error, slope) for slope in (theory[name], fitted)]
            rows.append((name, error, target, *needed))
    columns = ["quantity", "std_error", "wanted", "rows_theory", "rows_fitted"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[-2:], "Int64"))


def _round_below(value: float) -> list[float]:
    powers = count(int(np.floor(np.log10(value))), -1)
    falling = (float(f"{digit}e{power}") for power in powers for digit in (5, 2, 1))
    return list(islice((step for step in falling if step <= value), 3))
