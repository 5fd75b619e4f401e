"""Scores of a response: the functions of it that the tests of terms correlate with X."""

from functools import partial

import numpy as np

from ..moments.sample import Sample
from ..moments.slicing import Slices
from .term_tests import MeanTest


def slice_test(sample: Sample, slices: Slices, groups: Slices | None = None) -> MeanTest:
    """SIR's test: the scores are the slices' indicators, centred within the groups."""
    labels, share = slices.labels(), slices.sizes(sample.weights) / sample.size
    group = np.zeros(len(share)) if groups is None else groups.edges.searchsorted(slices.edges[1:])
    fellows = np.equal.outer(group, group) * share
    table = (np.eye(len(share)) - fellows / fellows.sum(axis=1, keepdims=True)) / np.sqrt(share)
    n_means = 1 if groups is None else groups.n_slices
    return MeanTest(sample, partial(_looked_up, table, labels), len(share), n_means)


def _looked_up(table: np.ndarray, labels: np.ndarray, rows: slice) -> np.ndarray:
    return table.take(labels[rows], axis=0)
