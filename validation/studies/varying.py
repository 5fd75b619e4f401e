"""Intervals, bands and tests of VaryingCoefficientRegressor, and its verdicts on harder designs.

    python -m validation.studies.varying [--runs 500] [--jobs 2]

The trial `textbook-curves` compares the curves with mgcv's.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd

import condcov_report as ccr
from condcov_report.replicate import replicate_each

from .tables import print_table
from .varying_cells import HARD, NOISE, PLAIN, WIDE, Cell


def one_run(cell: Cell, run: int, _: object = None) -> dict[str, float]:
    X, y = cell.sample(run)
    design, index = cell.design, X["u"]
    truth = pd.Series(design.structure)
    with warnings.catch_warnings(action="ignore", category=ccr.DataWarning):
        model = ccr.VaryingCoefficientRegressor().fit(X, y)

    # A true constant or curve that got another verdict has no interval, and counts as a miss.
    tidy = model.tidy().set_index("term")
    constants = pd.Series(design.constants, dtype=float).drop("Intercept", errors="ignore")
    covered = constants.between(*(tidy.loc[constants.index, c] for c in ("conf_low", "conf_high")))
    curves, bands = design.curves(index), dict(list(model.bands(index).groupby("term")))
    inside = [
        term in bands and _within(curves[term].to_numpy(), bands[term])
        for term in truth.index[truth == "varying"]
    ]
    verdicts = model.verdicts().set_index("term").drop("Intercept")
    predictors = truth.drop("Intercept")
    rejected = verdicts[["p_zero", "p_constant"]] < 0.05
    return {
        "right": (verdicts["verdict"] == predictors).all(),
        "error": cell.error(model.coefficients(index).to_numpy(), index),
        "interval": covered.mean(),
        **{f"band {k}": hit for k, hit in enumerate(inside)},
        "zero": rejected.loc[predictors == "zero", "p_zero"].mean(),
        "constant": rejected.loc[predictors != "varying", "p_constant"].mean(),
        "any zero": rejected.loc[predictors == "zero", "p_zero"].any(),
    }


def _within(truth: np.ndarray, band: pd.DataFrame) -> bool:
    return bool(((band["band_low"] <= truth) & (truth <= band["band_high"])).all())


def study(cell: Cell, runs: int, n_jobs: int | None = None) -> pd.Series:
    """Each figure's mean over the runs."""
    results = replicate_each(partial(one_run, cell), range(runs), n_jobs=n_jobs, label=cell.name)
    return pd.DataFrame(results).astype(float).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    cells = PLAIN + HARD + WIDE + NOISE
    means = pd.DataFrame({cell.name: study(cell, options.runs, options.jobs) for cell in cells}).T

    def shown(values: pd.Series, form: str) -> pd.Series:
        return values.map(lambda value: format(value, form) if np.isfinite(value) else "–")

    narrow = ~means.index.isin([cell.name for cell in WIDE])
    table = {
        "All verdicts right": shown(means["right"], ".1%"),
        "Error": shown(means["error"], ".4f"),
        "Constants' intervals": shown(means["interval"], ".1%"),
        "Band, first curve": shown(means["band 0"], ".1%"),
        "Band, second curve": shown(means["band 1"], ".1%"),
        "Size, zero": shown(means["zero"].where(narrow, means["any zero"]), ".1%"),
        "Size, constant": shown(means["constant"].where(narrow), ".1%"),
    }
    print_table(pd.DataFrame(table).rename_axis("Design").reset_index())
    print("With p = 200, the size is the share of runs in which any zero term is rejected.\n")


if __name__ == "__main__":
    main()
