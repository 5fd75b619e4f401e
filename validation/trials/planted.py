"""Responses with a known truth, planted on a table's standardised predictors."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from .runs import Case

LINKS = {
    "linear": lambda t: t,
    "tanh": np.tanh,
    "softplus": lambda t: np.logaddexp(0, 1.5 * t),
}
HARDER_LINKS = {
    "kink": lambda t: np.maximum(t, 0),
    "symmetric": lambda t: np.abs(t - np.median(t)),
    "wave": lambda t: np.sin(2 * t),
}
HARDER_NOISE = ("weak", "unequal", "heavy")
CLASSES = {"two classes": 2, "three classes": 3, "five classes": 5}
NOISE_SD = 0.6  # of the responses whose effects may vary
BOTH_ROWS = 1000  # of the trial in which one term bends and varies


class Directions(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    directions: np.ndarray  # (d, p)


class Effects(NamedTuple):
    X: pd.DataFrame  # The index is the first column.
    y: np.ndarray
    structure: dict[str, str]  # each predictor's true verdict
    a: str  # the predictor that the trial is about
    curves: dict[str, np.ndarray | float]  # true coefficients at the rows, where none bends


def directions(case: Case) -> Directions:
    """A response that depends on no direction, one or two, as the case's variant says."""
    rng, variant = case.generator(), case.variant
    X = case.table.standardised
    noise = rng.standard_normal(len(X))
    if variant.endswith("noise"):
        y = np.exp(noise) if variant == "skewed noise" else noise
        return Directions(X, y, np.empty((0, X.shape[1])))
    if variant == "two":
        basis = _loadings(case, rng, count=2, size=2)
        s, t = (np.tanh(_standard(X.to_numpy() @ row)) for row in basis)
        signal = s * (1.5 + t) + 1.5 * np.cos(1.5 * t)
        return Directions(X, signal + 0.35 * signal.std() * noise, basis)
    basis = _loadings(case, rng, count=1, size=3)
    t = _standard(X.to_numpy() @ basis[0])
    if variant in CLASSES:
        steps = np.linspace(-1, 1, CLASSES[variant]) * np.sqrt(CLASSES[variant])
        chances = softmax(np.outer(t, steps) - steps**2 / 6, axis=1)
        return Directions(X, rng.multinomial(1, chances).argmax(axis=1), basis)
    signal = (LINKS | HARDER_LINKS).get(variant, np.tanh)(t)
    if variant == "weak":
        noise *= 4
    elif variant == "unequal":
        noise = _standard(noise * np.exp(np.tanh(t)))
    elif variant == "heavy":
        noise = rng.standard_t(3, len(t)) / np.sqrt(3)
    return Directions(X, signal + 0.5 * signal.std() * noise, basis)


def _loadings(case: Case, rng: np.random.Generator, count: int, size: int) -> np.ndarray:
    """Directions on separate columns. Each has a continuous one, without which it has no link."""
    columns = case.table.standardised.columns
    first = columns.get_indexer(rng.choice(case.table.continuous, count, replace=False))
    others = rng.choice(np.delete(np.arange(len(columns)), first), (count, size - 1), replace=False)
    basis = np.zeros((count, len(columns)))
    values = rng.uniform(0.5, 1, (count, size)) * rng.choice([-1, 1], (count, size))
    np.put_along_axis(basis, np.column_stack([first, others]), values, axis=1)
    return basis / np.linalg.norm(basis, axis=1, keepdims=True)


def effects(case: Case) -> Effects:
    """y = sin 3u + (the variant's effect of a) + 0.5b + noise, where u is the index's rank."""
    rng, variant = case.generator(), case.variant
    X, u, name_a, name_b = _columns(case, rng, BOTH_ROWS if variant == "both" else None)
    if variant == "masking":
        correlation = X.iloc[:, 1:].corr()
        name_a, name_b = (
            correlation.abs().where(~np.eye(len(correlation), dtype=bool)).stack().idxmax()
        )
    a, b, n = X[name_a].to_numpy(), X[name_b].to_numpy(), len(X)
    noise, slope_b, verdict = rng.standard_normal(n), 0.5, "constant"
    weak = rng.uniform(1, 5) * NOISE_SD / np.sqrt(n)  # One to five standard errors.
    if variant == "bent":
        effect = 0.7 * _bend(a)
    elif variant == "kinked":
        effect = 0.7 * _standard(np.maximum(a, np.quantile(a, 0.4)))
    elif variant == "varying":
        effect, verdict = (0.2 + 0.8 * u) * a, "varying"
    elif variant == "both":
        effect, verdict = 0.7 * _bend(a) + (0.8 * u - 0.4) * a, "varying"
    elif variant == "weak constant":
        effect = weak * a
    elif variant == "weak varying":
        effect, verdict = (0.5 + weak * _standard(u)) * a, "varying"
    elif variant == "masking":  # Each is five standard errors beside the other, and less alone.
        r = np.corrcoef(a, b)[0, 1]
        slope = 5 * NOISE_SD / np.sqrt(n * (1 - r * r))
        effect, slope_b = slope * a, -np.sign(r) * slope
    elif variant == "unequal":
        effect, noise = 0.5 * a, _standard(noise * (0.5 + u) * np.exp(np.tanh(a) / 2))
    elif variant == "heavy":
        effect, noise = 0.5 * a, rng.standard_t(3, n) / np.sqrt(3)
    else:
        raise ValueError(f"There is no planted effect called {variant!r}.")
    structure = dict.fromkeys(X.columns[1:], "zero") | {name_a: verdict, name_b: "constant"}
    y = np.sin(3 * u) + effect + slope_b * b + NOISE_SD * noise
    return Effects(X, y, structure, name_a, {})


def outcomes(case: Case) -> Effects:
    """A binary or count response. Only in the variants called "varying" does an effect vary."""
    rng, variant = case.generator(), case.variant
    X, u, name, _ = _columns(case, rng)
    X = X.assign(**{name: X[name].clip(-3, 3)})
    varies, binary = variant.endswith("varying"), variant.startswith("binary")
    level, slope = (4 * u - 2.5, 1.2) if binary else (2 * u, 0.4)
    slope = slope * 2 * u if varies else slope
    linear = level + slope * X[name].to_numpy()
    if binary:
        y = rng.binomial(1, expit(linear))
    else:  # Overdispersed counts are negative binomial, with the variance μ + μ²/2.
        frailty = 1 if variant == "count" else rng.gamma(2, 0.5, len(X))
        y = rng.poisson(frailty * np.exp(linear))
    structure = dict.fromkeys(X.columns[1:], "zero") | {name: "varying" if varies else "constant"}
    return Effects(X, y, structure, name, {"Intercept": level, name: slope})


def treatment(case: Case) -> Effects:
    """A treatment that is likelier where an adjuster is large, and that adjuster's effect bends."""
    rng = case.generator()
    X, u, name_a, name_b = _columns(case, rng)
    a, b = X[name_a].to_numpy(), X[name_b].to_numpy()
    treated = rng.binomial(1, expit(_bend(a).clip(-2, 2) + u - 0.5)).astype(float)
    size = {"no moderation": 0, "weak moderation": 2, "clear moderation": 5}[case.variant]
    effect = 0.5 + size * 2 * NOISE_SD / np.sqrt(len(X)) * _standard(np.sin(2 * u))
    y = np.sin(3 * u) + 0.7 * _bend(a) + 0.5 * b + effect * treated
    y += NOISE_SD * rng.standard_normal(len(X))
    return Effects(X.assign(treated=treated), y, {}, "treated", {"treated": effect})


def _columns(case: Case, rng: np.random.Generator, rows: int | None = None):
    """X, the index's rank, and two other columns' names, of which the first is continuous."""
    X = case.table.standardised
    if rows:
        X = X.iloc[np.sort(rng.choice(len(X), rows, replace=False))].reset_index(drop=True)
    a = str(rng.choice(case.table.continuous[1:]))
    b = str(rng.choice(X.columns[1:].drop(a)))
    return X, (X.iloc[:, 0].rank().to_numpy() - 0.5) / len(X), a, b


def _bend(a: np.ndarray) -> np.ndarray:
    return _standard(np.logaddexp(0, 2 * a))


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()
