"""KernelSIR on clustered rows and on a sample with unequal chances: bias, intervals and tests.

Run `python -m validation.studies.sampling [REPLICATIONS]`.
"""

import sys

import numpy as np
import pandas as pd

import condcov_report as ccr
from condcov_report.replicate import replicate

from .tables import print_table
from .time_series import covered

INDEX = np.array([1.0, 1.0, 0.0, 0.0]) / np.sqrt(2)
# For y = index + noise of variance 1 and standard normal predictors.
SIGMA = np.outer(INDEX, INDEX) / 2


def judged(model):
    return {
        "Too many directions": model.dimension_test_["p_value"][1] < 0.05,
        "Direction found": model.dimension_test_["p_value"][0] < 0.05,
        "Loadings covered": covered(model.components_[0], model.std_error_[0], INDEX),
        "Entries covered": covered(
            model.covariance_[:2], model.covariance_std_error_[:2], SIGMA[:2]
        ),
        "Idle share significant": np.mean(model.explained()["p_value"][2:] < 0.05),
    }


def clusters(count, replications, n_jobs=None, size=10):
    """Two predictors belong to the cluster, two half to it, and 70% of the noise is shared."""

    def run(rng):
        codes, shared = np.repeat(np.arange(count), size), np.array([1, 0.5, 1, 0.5, 0.7])
        values = rng.standard_normal((count, 5))[codes] * np.sqrt(shared)
        values += rng.standard_normal(values.shape) * np.sqrt(1 - shared)
        X, y = values[:, :4], values[:, :4] @ INDEX + values[:, 4]
        model = ccr.KernelSIR(n_components=1, cluster=4).fit(np.column_stack([X, codes]), y)
        naive = ccr.KernelSIR(n_components=1).fit(X, y)
        return judged(model) | {
            "Bias of an idle share": model.covariance_[2, 2],
            "The same, as if independent": naive.covariance_[2, 2],
            "Too many, as if independent": naive.dimension_test_["p_value"][1] < 0.05,
        }

    means = pd.DataFrame(replicate(run, replications, n_jobs=n_jobs)).mean()
    return {"Clusters": count} | means.to_dict()


def survey(n, replications, n_jobs=None):
    """Rows with an extreme response are sampled four times as often as the others."""

    def run(rng):
        X = rng.standard_normal((3 * n, 4))
        y = X @ INDEX + rng.standard_normal(3 * n)
        chance = np.where(np.abs(y) > 1.5, 1.0, 0.25)
        rows = np.flatnonzero(rng.random(3 * n) < chance)[:n]
        X, y, weights = X[rows], y[rows], 1 / chance[rows]
        model = ccr.KernelSIR(n_components=1, sampling_weights=4)
        model.fit(np.column_stack([X, weights]), y)
        return judged(model) | {
            "Bias of the share": model.eigenvalues_[0] - 0.5,
            "The same, unweighted": ccr.KernelSIR().fit(X, y).eigenvalues_[0] - 0.5,
        }

    means = pd.DataFrame(replicate(run, replications, n_jobs=n_jobs)).mean()
    return {"Rows": n} | means.to_dict()


def main(replications=500):
    print_table(pd.DataFrame(clusters(count, replications) for count in (15, 60, 200)))
    print_table(pd.DataFrame(survey(n, replications) for n in (300, 2000)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
