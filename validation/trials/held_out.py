"""Predictions of real responses, by five-fold cross-validation on the same folds for all.

A ratio is our loss over a peer's, as a geometric mean over the tables.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_poisson_deviance

import condcov_report as ccr

from . import peers
from .runs import NOT_RUN, Case, Row, Settings, measure, ratio, share, summarise, table_ratios
from .tables import Table

LEVEL = 0.9  # of prediction intervals
LEAST_PROBABILITY = 1e-6  # So that one certain and wrong prediction does not decide a table.
REGRESSORS = ("directions", "varying")


def held_out_error(settings: Settings) -> list[Row]:
    """RMSE on real responses, and the coverage of 90% prediction intervals."""
    scripts = [("ppr",), ("bam", "additive", "gaussian"), ("bam", "varying", "gaussian")]
    runs = _with_peers(_regression_run, REGRESSORS, "regression", scripts, _rmse, settings)
    # ppr's best fixed number of terms is one number for all tables.
    terms = runs.filter(like="ppr ").dropna()
    best = np.log(terms).mean().idxmin() if terms.size else "ppr"
    names = ["lm", best, "additive bam", "varying bam"]

    def figures(part: pd.DataFrame) -> Row:
        return _ratios(part, names) | {"Intervals cover": share(part, "covered")}

    return summarise(runs, figures, settings)


def held_out_binary(settings: Settings) -> list[Row]:
    """Deviance on real binary responses."""
    return _deviances("binary", "binomial", _binary_loss, settings)


def held_out_counts(settings: Settings) -> list[Row]:
    """Poisson deviance on real counts. R's fits are quasi-Poisson, which allows overdispersion."""
    return _deviances("counts", "quasipoisson", mean_poisson_deviance, settings)


def held_out_classes(settings: Settings) -> list[Row]:
    """Log loss on real class labels. The ridge is scikit-learn's default, on scaled columns."""
    cases = settings.cases(["classifier"], settings.tables("classes"), 1)
    names = ["LDA", "logistic", "ridge logistic"]
    runs = measure(_class_run, cases, settings)
    return summarise(runs, lambda part: _ratios(part, names), settings)


def _deviances(kind: str, family: str, loss: Callable, settings: Settings) -> list[Row]:
    scripts = [("glm", family), ("bam", "additive", family), ("bam", "varying", family)]
    runs = _with_peers(_deviance_run, REGRESSORS, kind, scripts, loss, settings)
    names = ["glm", "additive bam", "varying bam"]
    return summarise(runs, lambda part: _ratios(part, names), settings)


def _with_peers(work, variants, kind: str, scripts, loss, settings: Settings) -> pd.DataFrame:
    tables = settings.tables(kind)
    theirs = peer_losses(tables, scripts, loss)
    runs = measure(work, settings.cases(variants, tables, 1), settings)
    return runs.join(theirs, on="Table") if len(runs) else runs


def peer_losses(tables: list[Table], scripts: list[tuple[str, ...]], loss) -> pd.DataFrame:
    """One row a table, and one column for each set of predictions that R's scripts give."""
    inputs = [peers.frame(t.standardised, _response(t), fold=t.fold) for t in tables]
    losses: dict[str, Row] = {table.name: {} for table in tables}
    for script, *arguments in scripts:
        for table, found in zip(tables, peers.results(script, inputs, *arguments), strict=True):
            for name, predicted in (found or {}).items():
                losses[table.name][name] = loss(_response(table), predicted)
    return pd.DataFrame(list(losses.values()), list(losses))


def _regressor(case: Case, **options):
    if case.variant == "directions":
        return ccr.DirectionRegressor(**options)
    return ccr.VaryingCoefficientRegressor(index=case.table.index, **options)


def _regression_run(case: Case, **options) -> Row:
    table, y = case.table, _response(case.table)

    def with_limits(model, new: pd.DataFrame) -> np.ndarray:
        limits = model.predict_interval(new, LEVEL)[["pred_low", "pred_high"]]
        return np.column_stack([model.predict(new), limits])

    predicted, low, high = _predictions(_regressor(case, **options), table, with_limits).T
    return {
        "loss": _rmse(y, predicted),
        "lm": _rmse(y, _predictions(LinearRegression(), table, scaled=True)),
        "covered": np.mean((low <= y) & (y <= high)),
    }


def _deviance_run(case: Case, **options) -> Row:
    counts = case.table.kind == "counts"
    model = _regressor(case, family="poisson" if counts else "binomial", **options)
    loss = mean_poisson_deviance if counts else _binary_loss
    return {"loss": loss(_response(case.table), _predictions(model, case.table))}


def _class_run(case: Case, **options) -> Row:
    models = {
        "loss": ccr.DirectionClassifier(**options),
        "LDA": LinearDiscriminantAnalysis(),
        "logistic": LogisticRegression(C=np.inf, max_iter=10_000),
        "ridge logistic": LogisticRegression(max_iter=10_000),
    }
    table, row = case.table, {}
    for name, model in models.items():
        chances = _predictions(model, table, lambda m, new: m.predict_proba(new), name != "loss")
        row[name] = _log_loss(chances[np.arange(table.n), _response(table)])
    return row


def _predictions(model, table: Table, predict=lambda m, new: m.predict(new), scaled=False):
    """`predict` for each row, from the fit that left its fold out."""
    X, y = table.standardised if scaled else table.X, _response(table)
    folds = table.folds()
    parts = [predict(model.fit(X.iloc[train], y[train]), X.iloc[test]) for train, test in folds]
    return np.concatenate(parts)[np.argsort(np.concatenate([test for _, test in folds]))]


def _response(table: Table) -> np.ndarray:
    """The response as numbers: classes count from 0."""
    return pd.factorize(table.y, sort=True)[0] if table.kind == "classes" else table.y.to_numpy()


def _rmse(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((y - predicted) ** 2)))


def _log_loss(chances: np.ndarray) -> float:
    return float(-np.log(chances.clip(LEAST_PROBABILITY)).mean())


def _binary_loss(y: np.ndarray, predicted: np.ndarray) -> float:
    return _log_loss(np.where(y == 1, predicted, 1 - predicted))


def _ratios(runs: pd.DataFrame, names: list[str]) -> Row:
    row: Row = {}
    for name in names:
        each = table_ratios(runs, "loss", name)
        row[f"÷ {name}"] = ratio(runs, "loss", name)
        if len(runs) > 1:
            row[f"Better than {name}"] = (
                f"{(each < 1).sum()} of {len(each)}" if len(each) else NOT_RUN
            )
    first = table_ratios(runs, "loss", names[0])
    if len(first) > 1:
        row[f"Worst ÷ {names[0]}"] = f"{first.max():.3f} ({first.idxmax()})"
    return row
