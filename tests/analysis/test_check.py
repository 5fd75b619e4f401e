"""Comparing results, and opening what version 1 wrote."""

import json
from copy import deepcopy
from pathlib import Path

import pytest

from condcov_report import InputError
from condcov_report.analysis.check import compare, load_result, stored_analysis
from condcov_report.analysis.runner import build_report
from condcov_report.analysis.spec import load_analysis

# Never write these files again: they stand for what users have kept.
VERSION_1 = Path(__file__).with_name("version_1")


@pytest.fixture
def old():
    return load_result(VERSION_1 / "result.json")


def test_a_version_1_analysis_still_gives_its_result(old):
    analysis = load_analysis(VERSION_1 / "analysis.toml")
    assert stored_analysis(old, VERSION_1 / "result.json").models == analysis.models
    report = build_report(analysis)
    results = report.results()
    # Version 1 gave a raw loading the p-value of the standardized one, which has its own column.
    loadings = results["slices"]["tables"]["loadings"]
    loadings["p_value"] = loadings["standardized_p_value"]
    found = compare(old, {"results": results, "provenance": report.provenance()})
    assert found.differences == []
    assert found.values > 100


def test_rounding_is_no_difference_but_a_millionth_is(old):
    new = deepcopy(old)
    values = new["results"]["slices"]["tables"]["eigenvalues"]["eigenvalue"]
    values[1] *= 1 + 1e-12
    assert compare(old, new).differences == []
    values[1] *= 1 + 1e-6
    (line,) = compare(old, new).differences
    assert line.startswith("slices / eigenvalues / eigenvalue: 1 of 3 differ. Row 2 was")


def test_what_is_gone_differs_and_what_is_new_is_a_remark(old):
    new = deepcopy(old)
    tables = new["results"]["slices"]["tables"]
    tables["later"] = tables.pop("loadings")
    tables["eigenvalues"]["kept"].pop()
    del new["results"]["paper"]
    new["provenance"]["versions"]["numpy"] = "9.9"
    new["provenance"]["data"]["sha256"] = "0" * 64
    found = compare(old, new)
    assert "SHA-256" in found.differences[0]
    assert set(found.differences[1:]) == {
        "paper is gone.",
        "slices / loadings is gone.",
        "slices / eigenvalues / kept: had 3 rows, and has 2.",
    }
    assert found.remarks[0].startswith("versions / numpy was")
    assert found.remarks[1:] == ["slices / later is new."]


@pytest.mark.parametrize("text", ["", "[]", '{"results": 1}', '{"results": {}, "provenance": {}}'])
def test_other_json_is_refused(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match="not a JSON result"):
        load_result(tmp_path / "a.json")


def test_a_newer_result_asks_for_an_upgrade(tmp_path, old):
    old["provenance"]["format_version"] += 1
    (tmp_path / "a.json").write_text(json.dumps(old))
    with pytest.raises(InputError, match="Upgrade"):
        load_result(tmp_path / "a.json")


def test_a_result_without_its_data_says_what_to_do(old, tmp_path):
    with pytest.raises(InputError, match="name the analysis file before --check"):
        stored_analysis(old, tmp_path / "result.json")
