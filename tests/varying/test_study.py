"""A small seeded version of validation/studies/varying.py, with limits to suit its few runs."""

import pytest

from validation.studies.varying import study
from validation.studies.varying_cells import HARD, NOISE, PLAIN, WIDE


@pytest.mark.parametrize("cell", [PLAIN[0], PLAIN[4], HARD[5], HARD[7]], ids=lambda c: c.name)
def test_verdicts_curves_and_inference(cell):
    means = study(cell, 25)
    assert means["right"] >= 0.88
    assert means["error"] <= 0.16
    assert min(means["interval"], means["band 0"], means["band 1"]) >= 0.8
    assert 0 < means["zero"] + means["constant"] < 0.2


@pytest.mark.parametrize("cell", [WIDE[2], NOISE[0]], ids=lambda c: c.name)
def test_screening_and_pure_noise(cell):
    assert study(cell, 15)["right"] >= 0.85
