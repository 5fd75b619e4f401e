import os
import sys

import pytest

import condcov_report as ccr
from condcov_report.forward import held_out
from condcov_report.reporting import ahead

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux copies the process.")


@pytest.mark.parametrize("copy_fails", [False, True])
def test_a_second_process_changes_no_result(make_frame, monkeypatch, copy_fails):
    model = ccr.DirectionRegressor().fit_formula("y ~ x1 + x2", make_frame(80))
    alone = ccr.Report(model, diagnostics=False).results()
    original, compare, calls = os.getpid(), held_out.comparison, []

    def watched(*arguments):
        if copy_fails and os.getpid() != original:
            raise MemoryError
        calls.append(os.getpid())
        return compare(*arguments)

    monkeypatch.setattr(held_out, "comparison", watched)
    monkeypatch.setattr(ahead, "_allowed", True)
    assert ccr.Report(model, diagnostics=False).results() == alone
    assert calls == [original] * copy_fails
