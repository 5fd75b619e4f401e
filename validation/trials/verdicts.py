"""Zero, constant or varying: the verdicts and their probabilities, on real predictors."""

import numpy as np
import pandas as pd

import condcov_report as ccr

from . import planted
from .runs import Case, Row, Settings, covers, measure, share, summarise

VERDICTS = ["zero", "constant", "varying"]
SURE = 0.9  # Verdicts with this probability, or more, should be right as often.
_VARIANTS = [
    "bent", "varying", "kinked", "weak constant", "weak varying", "masking", "unequal", "heavy",
]  # fmt: skip


def planted_verdicts(settings: Settings) -> list[Row]:
    """y = sin 3u + (an effect of a) + 0.5b + noise. In "both", a bends and varies: 1,000 rows."""

    def figures(runs: pd.DataFrame) -> Row:
        return {
            "A false “varying”": share(runs, "false varying"),
            "a varies": share(runs, "varies"),
            "a bends": share(runs, "bends"),
            "a does both": share(runs, "both"),
            "a is zero": share(runs, "zero"),
            "Every verdict right": share(runs, "right"),
            "Sure verdicts": share(runs, "sure", "verdicts"),
            "Sure and right": share(runs, "sure right", "sure"),
            "Significant but zero": int(runs["erased"].sum()),
        }

    cases = settings.cases(_VARIANTS, settings.planted_tables(continuous=2), settings.runs)
    large = settings.planted_tables(planted.BOTH_ROWS, continuous=2)
    cases += settings.cases(["both"], large, 4 * settings.runs)
    cases += settings.cases(["parabola"], [None], settings.simulated_runs)
    return summarise(measure(_verdict_run, cases, settings), figures, settings, pool=True)


def _parabola(rng: np.random.Generator, n: int = 500) -> planted.Effects:
    """A bend in a predictor that is correlated with the index, and no moderation."""
    u, e, noise = rng.standard_normal((3, n))
    x = 0.5 * u + 0.87 * e
    X = pd.DataFrame({"u": u, "x": x})
    return planted.Effects(X, x + 0.5 * x**2 + noise, {"x": "constant"}, "x", {})


def _verdict_run(case: Case, **options) -> Row:
    sample = planted.effects(case) if case.table else _parabola(case.generator())
    model = ccr.VaryingCoefficientRegressor(**options).fit(sample.X, sample.y)
    truth = pd.Series(sample.structure)
    found = pd.Series(model.structure_)[truth.index]
    chances = model.stability_.set_index("term").loc[truth.index, VERDICTS]
    sure = chances.max(axis=1) >= SURE
    varies, bends = found[sample.a] == "varying", sample.a in model.bends_
    return {
        "false varying": ((found == "varying") & (truth != "varying")).any(),
        "varies": varies,
        "bends": bends,
        "both": varies and bends,
        "zero": found[sample.a] == "zero",
        "right": (found == truth).all(),
        "verdicts": len(truth),
        "sure": sure.sum(),
        "sure right": (sure & (chances.idxmax(axis=1) == truth)).sum(),
        "erased": len(erased(model)),
    }


def erased(model) -> list[str]:
    """The terms called zero although an average effect is significant at 1% by Holm's method."""
    effects = model.effects().set_index("term")["p_value"]
    p_values = effects.drop("Intercept", errors="ignore").dropna().sort_values()
    significant = (p_values * np.arange(len(p_values), 0, -1)).cummax() < 0.01
    terms = p_values.index[significant].str.split("[").str[0].unique()
    return [term for term in terms if model.structure_[term] == "zero"]


def real_verdicts(settings: Settings) -> list[Row]:
    """Real responses: the terms that are called zero although their effect is established."""

    def figures(runs: pd.DataFrame) -> Row:
        counts = {name.capitalize(): int(runs[name].sum()) for name in [*VERDICTS, "bends"]}
        return counts | {"Significant but zero": ", ".join(runs["erased"].sum()) or "none"}

    cases = settings.cases(["real"], settings.tables(), 1)
    return summarise(measure(_real_run, cases, settings), figures, settings)


def _real_run(case: Case, **options) -> Row:
    table = case.table
    model = ccr.VaryingCoefficientRegressor(index=table.index, **options).fit(table.X, table.y)
    found = pd.Series(model.structure_).drop("Intercept")
    counts = {verdict: (found == verdict).sum() for verdict in VERDICTS}
    lost = [f"{table.name}: {term}" for term in erased(model)]
    return counts | {"bends": len(model.bends_), "erased": lost}


def focus(settings: Settings) -> list[Row]:
    """One treatment's effect along the index, beside an adjuster that bends and confounds it."""

    def figures(runs: pd.DataFrame) -> Row:
        return {
            "Average effect covered": share(runs, "average"),
            "Contrast covered": share(runs, "contrast"),
            "Band covers": share(runs, "band"),
            "Constancy rejected at 5%": share(runs, "rejected"),
        }

    variants = ["no moderation", "weak moderation", "clear moderation"]
    cases = settings.cases(variants, settings.planted_tables(continuous=2), settings.runs)
    return summarise(measure(_focus_run, cases, settings), figures, settings)


def _focus_run(case: Case, **options) -> Row:
    X, y, _, term, curves = planted.treatment(case)
    model = ccr.VaryingCoefficientRegressor(focus=term, **options).fit(X, y)
    index, effect = X.iloc[:, 0].to_numpy(), curves[term]
    low, high = np.argsort(index)[[len(X) // 5, -len(X) // 5]]
    contrast = model.contrast(term, index[low], index[high])
    tests = model.tests_.set_index(["term", "hypothesis"])
    return {
        "average": covers(model.effects().set_index("term").loc[term], effect.mean()).item(),
        "contrast": covers(contrast, effect[high] - effect[low]).item(),
        "band": _band_covers(model, index, term, effect),
        "rejected": tests.loc[(term, "constant"), "p_value"] < 0.05,
    }


def outcomes(settings: Settings) -> list[Row]:
    """Binary and count responses. A curve or constant that got another verdict is not covered."""

    def figures(runs: pd.DataFrame) -> Row:
        return {
            "A false “varying”": share(runs, "false varying"),
            "a varies": share(runs, "varies"),
            "Constant covered": share(runs, "constant"),
            "Average effect covered": share(runs, "average"),
            "Intercept's band covers": share(runs, "level band"),
            "a's band covers, where it varies": share(runs, "slope band"),
        }

    variants = ["binary", "count", "overdispersed", "binary varying", "overdispersed varying"]
    cases = settings.cases(variants, settings.planted_tables(continuous=2), settings.runs)
    return summarise(measure(_outcome_run, cases, settings), figures, settings)


def _outcome_run(case: Case, **options) -> Row:
    X, y, structure, a, curves = planted.outcomes(case)
    family = "binomial" if case.variant.startswith("binary") else "poisson"
    model = ccr.VaryingCoefficientRegressor(family=family, **options).fit(X, y)
    index = X.iloc[:, 0].to_numpy()
    varying = {term for term in structure if model.structure_[term] == "varying"}
    row = {
        "false varying": any(structure[term] != "varying" for term in varying),
        "varies": a in varying,
        "average": covers(model.effects().set_index("term").loc[a], np.mean(curves[a])).item(),
        "level band": _band_covers(model, index, "Intercept", curves["Intercept"]),
    }
    if structure[a] == "constant":
        row["constant"] = constant_covered(model, a, curves[a])
    elif a in varying:
        row["slope band"] = _band_covers(model, index, a, curves[a])
    return row


def constant_covered(model, term: str, truth: float) -> bool:
    """Whether a term was found constant, and its interval holds the truth."""
    tidy = model.tidy()
    held = covers(tidy[tidy["term"] == term], truth)
    return model.structure_[term] == "constant" and bool(held.all())


def _band_covers(model, index: np.ndarray, term: str, truth: np.ndarray) -> bool:
    rows = np.argsort(index)[np.linspace(0, len(index) - 1, 50).astype(int)]
    bands = model.bands(index[rows])
    band = bands[bands["term"] == term]
    return len(band) > 0 and bool(covers(band, truth[rows], "band").all())
