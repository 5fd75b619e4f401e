"""The validation grid against live R, and the recordings against what R says today."""

import numpy as np
import pytest

from condcov_report.rbridge.session import LiveR
from condcov_report.rbridge.suite import run_suite
from validation import recorded

LEAST = {"np": 150, "stats": 20, "sandwich": 20, "survey": 15}  # comparisons that must agree


class Checked(LiveR):
    """Live R, which also holds each answer against its recording."""

    def __init__(self):
        self.recording, self.stale = recorded.RecordedR(), []

    def __call__(self, routine, arguments):
        live, kept = super().__call__(routine, arguments), self.recording(routine, arguments)
        assert live.keys() == kept.keys()
        for key, value in live.items():
            now, then = (
                (np.abs(value), np.abs(kept[key])) if key == "vectors" else (value, kept[key])
            )
            # Where an optimiser stops may depend on the platform.
            tolerance = {"np_cross_validation": 1e-3, "dr_ire": 1e-5}.get(routine, 1e-9)
            slack = tolerance * np.nanmax(np.abs(then), initial=0)
            if not np.allclose(now, then, rtol=0, atol=slack, equal_nan=True):
                self.stale.append((routine, key))
        return live


@pytest.mark.parametrize("package", [*LEAST, pytest.param("dr", marks=pytest.mark.dr)])
def test_live_r_agrees_with_us_and_with_its_recording(package):
    source = Checked()
    check = run_suite(recorded.seeded(), source, set(recorded.PACKAGES) - {package})
    assert check.ok, check
    assert check.passed > LEAST.get(package, 150)
    assert not source.stale
