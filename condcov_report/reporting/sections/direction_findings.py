"""What a fit of directions found, in sentences that follow from its numbers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...plotting.directions import MAX_DIRECTIONS, leading_scores
from ...plotting.trend import trend
from ...smoothing.scales import scaled_ranks
from ..document import MINOR, Finding
from ..wording import capital, count, listing, name, names, p_clause, percent
from .method_text import method_name, moments, sees_spread

if TYPE_CHECKING:
    from ...data import ModelData
    from ...reduction.base import Reduction

_ORDINALS = ("first", "second", "third")
_NAMED = 4
_POOR_ANGLE = 25  # Degrees of typical error past which loadings should not be read one by one.


def findings(model: Reduction, loadings: pd.DataFrame) -> list[Finding]:
    """`loadings` are the standardised ones, from the largest down within each direction."""
    tests, d = model.dimension_test_, min(model.n_components_, MAX_DIRECTIONS)
    if not d:
        return list(_nothing(model, tests))
    parts = [loadings[loadings["direction"] == j + 1] for j in range(d)]
    scores = leading_scores(model, d)
    # Of directions that were asked for, only those that the tests support are put into words.
    doubted = tests["dimension"][tests["p_value"] >= model.alpha]
    real = parts if model.n_components == "auto" or doubted.empty else parts[: doubted.min()]
    return [
        *_matters(model, real, scores),
        *_sure(model, tests, real),
        *_beware(model, parts, scores),
    ]


def _nothing(model: Reduction, tests: pd.DataFrame) -> Iterator[Finding]:
    y = name(model.data_.response)
    if model.n_components != "auto":
        yield Finding("matters", f"No direction for {y} was kept, as none was asked for.")
        return
    method = method_name(model)
    yield Finding(
        "matters",
        f"{capital(method)} found no combination of the predictors whose "
        f"{'mean or spread' if sees_spread(model) else 'mean'} moves with {y}.",
    )
    p = tests["p_value"].iloc[0] if len(tests) else np.nan
    tested = f"The test of no movement gives {p_clause(p)}. " if p >= model.alpha else ""
    unseen = "" if sees_spread(model) else ", or one that is symmetric about a predictor's mean"
    yield Finding(
        "sure",
        f"{tested}That does not prove that there is no relation: {model.data_.n:,} rows can miss "
        f"a weak one{unseen}.",
    )


def _clear(part: pd.DataFrame) -> pd.DataFrame:
    """The loadings that differ from zero after allowing for their number, or that were selected."""
    return part[part["p_value"].isna() | (part["p_value"] < 0.05 / len(part))]


def _leaders(part: pd.DataFrame) -> pd.DataFrame:
    clear = _clear(part)
    return clear[clear["estimate"].abs() >= 0.25 * clear["estimate"].abs().max()].head(_NAMED)


def _slope(model: Reduction, score: np.ndarray) -> int:
    """1 or −1 if the response's rank clearly rises or falls all along the score, else 0."""
    data = model.data_
    if data.y.ndim > 1 or (data.levels is not None and len(data.levels) > 2):
        return 0
    curve = trend(score, scaled_ranks(data.y)[:, None], data.weights)
    inner = (curve.rank > 0.03) & (curve.rank < 0.97) if curve.smooth else slice(None)
    mean, error = curve.mean[inner, 0], curve.std_error[inner, 0]
    if len(mean) < 2:
        return 0
    change = mean[-1] - mean[0]
    steady = abs(change) > max(0.8 * np.abs(np.diff(mean)).sum(), 3 * np.hypot(error[0], error[-1]))
    return int(np.sign(change)) if steady else 0


def _meaning(model: Reduction, part: pd.DataFrame, score: np.ndarray) -> str:
    """What a direction is, as the rest of a sentence about it."""
    data, leaders = model.data_, _leaders(part)
    if leaders.empty:
        return f"weighs {names(part['term'].head(2))} most, though no single weight is clear"
    slope = _slope(model, score)
    signs = np.sign(leaders["estimate"]) * (slope or 1)
    up, down = names(leaders["term"][signs > 0]), names(leaders["term"][signs < 0])
    if not slope:
        return f"chiefly sets {up} against {down}" if up and down else f"is led by {up or down}"
    outcome = f"higher {name(data.response)}"
    if data.levels is not None:
        outcome = f"{name(data.response)} being {name(data.levels[1])}"
    sides = [f"{word} {terms}" for word, terms in (("higher", up), ("lower", down)) if terms]
    chiefly = "chiefly " * (len(leaders) < len(_clear(part)))
    sides = sides if signs.iloc[0] > 0 else sides[::-1]
    return f"links {outcome} {chiefly}with {', and with '.join(sides)}"


def _matters(model: Reduction, parts: list[pd.DataFrame], scores: np.ndarray) -> Iterator[Finding]:
    data, d = model.data_, model.n_components_
    y = name(data.response)
    if data.p == 1 and parts:
        way = {1: ", and rises with it", -1: ", and falls as it rises", 0: ""}[
            _slope(model, scores[:, 0])
        ]
        yield Finding(
            "matters",
            f"{y} is related to {name(data.columns[0])}{way if data.levels is None else ''}.",
        )
        return
    sums = "a weighted sum" if d == 1 else "weighted sums"
    if model.n_components == "auto":
        opening = (
            f"The predictors' {moments(model)} move with "
            f"{y if data.y.ndim == 1 else 'the responses'} along {count(d, 'direction')} "
            f"({sums} of them)."
        )
    else:
        opening = (
            f"{capital(count(d, 'direction'))} ({sums} of the predictors) "
            f"{'was' if d == 1 else 'were'} asked for, to describe how the predictors' "
            f"{moments(model)} move with {y}."
        )
    if not parts:
        yield Finding("matters", f"{opening} The data show no clear movement along any.")
        return
    first = _meaning(model, parts[0], scores[:, 0])
    yield Finding("matters", f"{opening} {'It' if d == 1 else 'The first'} {first}.")
    later = [
        f"The {_ORDINALS[j]} {'direction ' * (j == 1)}{_meaning(model, parts[j], scores[:, j])}."
        for j in range(1, min(len(parts), 3))
    ]
    if later:
        yield Finding("matters", " ".join(later))


def _angle(part: pd.DataFrame) -> float:
    """A direction's typical error in degrees: its loadings have unit length. NaN if unknown."""
    return float(np.degrees(np.arctan(np.sqrt((part["std_error"] ** 2).sum(skipna=False)))))


def _sure(model: Reduction, tests: pd.DataFrame, parts: list[pd.DataFrame]) -> Iterator[Finding]:
    d = model.n_components_
    p = dict(zip(tests["dimension"], tests["p_value"].astype(float), strict=True))
    last, further = p.get(d - 1, np.nan), p.get(d, np.nan)
    clauses = []
    if not np.isnan(last):
        which = (
            "one direction" if d == 1 else f"all {count(d, 'direction')}".replace("all two", "both")
        )
        support = "support" if last < model.alpha else "do not clearly support"
        clauses.append(f"Tests of the {moments(model)} {support} {which} ({p_clause(last)})")
        if last < model.alpha and not np.isnan(further):
            more = (
                "give some evidence for a further one, which was not kept"
                if further < model.alpha
                else "find no further direction"
            )
            clauses.append(f"{more} ({p_clause(further)})")
    sentences = [f"{listing(clauses)}."] if clauses else []
    y = name(model.data_.response)
    first = "the direction" if d == 1 else "the first"
    if parts and model.data_.p > 1 and not sees_spread(model) and model.eigenvalues_[0] > 0:
        share = percent(min(model.eigenvalues_[0], 1))
        sentences.append(f"Of the variance along {first}, {share} lies in its mean given {y}.")
    if parts and model.data_.p > 1 and (angle := _angle(parts[0])) < _POOR_ANGLE:
        error = "under 1°" if angle < 1 else f"about {angle:.0f}°"
        sentences.append(f"The typical error in {first} is {error}.")
    if sentences:
        yield Finding("sure", " ".join(sentences))
    if parts and model.data_.p > 1:
        forward = "DirectionRegressor" if model.data_.levels is None else "DirectionClassifier"
        yield Finding(
            "beware",
            f"Inverse regression describes the predictors given {y}. Where they bend against one "
            f"another, it finds directions and loadings that {y} does not depend on.",
            f"To learn what {y} depends on, fit {name(forward)}.",
        )


def outlying_row(data: ModelData, scores: np.ndarray) -> Finding | None:
    """The caution that one row makes much of a direction, if it does."""
    pull = scores**2 * (1 if data.weights is None else data.weights[:, None])
    pull /= pull.sum(axis=0)
    row, j = np.unravel_index(pull.argmax(), pull.shape)
    if pull[row, j] <= max(0.25, 20 / data.n):
        return None
    return Finding(
        "beware",
        f"Row {data.rows[row] + 1} alone makes up {percent(pull[row, j])} of the variance "
        f"along direction {j + 1}.",
        "Check its values, or transform the skewed predictors.",
    )


def _beware(model: Reduction, parts: list[pd.DataFrame], scores: np.ndarray) -> Iterator[Finding]:
    if found := outlying_row(model.data_, scores):
        yield found
    poor = [j for j, part in enumerate(parts) if _angle(part) >= _POOR_ANGLE]
    if not poor:
        return
    numbers = listing(str(j + 1) for j in poor)
    sizes = np.abs(model.eigenvalues_[poor])
    if len(poor) > 1 and sizes.min() > 0.75 * sizes.max():
        text = f"Directions {numbers} are about equally strong, so they are hard to tell apart"
    else:
        subject = f"Direction {numbers} is" if len(poor) == 1 else f"Directions {numbers} are"
        text = f"{subject} poorly determined, with a typical error of {_POOR_ANGLE}° or more"
    yield Finding("beware", f"{text}.", "Do not read much into single loadings there.", MINOR)
