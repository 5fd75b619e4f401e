"""Varying coefficients with clusters, absorbed levels and time."""

from collections.abc import Iterator

import numpy as np

from ..trials import tables
from .harness import Row, scaled, shape
from .varying import bam_time, fit_time, sample


def _panel(subjects: int, waves: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X, y with a random level for each subject, and the subjects, in no order."""
    X, y = sample(subjects * waves)
    rng = np.random.default_rng(2)
    subject = rng.permutation(len(y)) // waves
    return X, y + rng.standard_normal(subjects)[subject], subject


def rows() -> Iterator[Row]:
    X, y, subject = _panel(scaled(500, 50), 8)
    ours = fit_time(np.column_stack([X, subject]), y, cluster=X.shape[1])
    theirs = bam_time(X, y, "c(by_smooths, 's(subject, bs = \"re\")')", subject=subject)
    yield Row(f"{subject.max() + 1} clusters", shape(X), ours, "bam, random intercepts", theirs)

    X, y, subject = _panel(scaled(100_000, 50), 10)
    plain, wide, last = fit_time(X, y), np.column_stack([X, subject]), X.shape[1]
    for option, name in [("cluster", "clusters"), ("absorb", "absorbed levels"), ("time", "times")]:
        ours = fit_time(wide, y, **{option: last})
        yield Row(f"{subject.max() + 1:,} {name}", shape(X), ours, "the plain fit", plain)

    produc = next(table for table in tables.load("tune", "panels") if table.name == "Produc")
    X = produc.X.assign(state=produc.rest["state"])
    ours = fit_time(X, produc.y, index=produc.index, cluster="state")
    yield Row("plm's Produc, 48 clusters", shape(produc.X), ours)
