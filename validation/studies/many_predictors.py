"""SparseSIR with 1000 predictors: `python -m validation.studies.many_predictors [RUNS]`."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.linear_model import LassoCV

import condcov_report as ccr
from condcov_report.reduction.directions import subspace_distance
from condcov_report.replicate import replicate
from condcov_report.smoothing.scales import scaled_ranks

from .tables import print_table

P = 1000


def _linear(beta: np.ndarray):
    """H1's predictors and noise, with other coefficients."""

    def draw(n, rng):
        X = ccr.designs.H1.sample(n, rng)[0]
        return X, X @ beta + rng.standard_normal(n)

    directions = beta[None] / np.linalg.norm(beta) if beta.any() else np.empty((0, P))
    return replace(ccr.designs.H2, draw=draw, directions=directions)


def _coefficients(positions, values) -> np.ndarray:
    beta = np.zeros(P)
    beta[positions] = values
    return beta


def measure(design, n: int, runs: int, n_jobs: int | None = None) -> dict[str, float]:
    """Means over the runs. `design` may be a function of a generator, to draw one for each run."""

    def run(rng):
        drawn = design(rng) if callable(design) else design
        X, y = drawn.sample(n, rng)
        model, truth = ccr.SparseSIR().fit(X, y), drawn.directions
        d, matters = len(truth), truth.any(axis=0)

        def distance(directions):
            if not len(directions) or not directions.any():
                return np.sqrt(0.5)
            return subspace_distance(directions, truth) / np.sqrt(2 * d)

        lasso = LassoCV(alphas=np.geomspace(0.5, 0.03, 20), tol=1e-3)
        return {
            "distance": distance(model.components_) if d else np.nan,
            "lasso": distance(lasso.fit(X, ndtri(scaled_ranks(y))).coef_[None])
            if d == 1
            else np.nan,
            "d right": model.n_components_ == d,
            "true selected": model.support_[matters].sum(),
            "false selected": model.support_[~matters].sum(),
        }

    table = pd.DataFrame(replicate(run, runs, random_state=2025, n_jobs=n_jobs))
    return {"distance": np.nan, "its error": table["distance"].sem(), **table.mean()}


def main(runs: int) -> None:
    cells = [
        ("H1", ccr.designs.H1, 200),
        ("H1, β drawn anew in each run", lambda rng: ccr.designs.sparse(random_state=rng), 200),
        ("Scattered", _linear(_coefficients(np.arange(6) * 50, [0.5, -0.5] * 3)), 200),
        ("Alternating", _linear(_coefficients(np.arange(4), [1, -1, 1, -1])), 200),
        ("No signal", _linear(np.zeros(P)), 200),
        *(("H2", ccr.designs.H2, n) for n in (200, 400, 800)),
    ]
    found = pd.DataFrame([measure(design, n, runs) for _, design, n in cells])
    found.insert(0, "design", [name for name, _, _ in cells])
    found.insert(1, "n", [n for _, _, n in cells])
    print_table(found.astype(object).fillna("–"))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
