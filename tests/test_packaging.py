import tomllib
from pathlib import Path

from condcov_report.compiled import compiled

ROOT = Path(__file__).parents[1]


def test_the_wheel_takes_every_file_of_the_package():
    tool = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    for folder in (ROOT / place for place in tool["package-dir"].values()):
        taken = {path for pattern in tool["package-data"]["*"] for path in folder.glob(pattern)}
        files = {path for path in folder.rglob("[!.]*.*") if "__pycache__" not in path.parts}
        assert taken == files


def test_a_loop_compiles_where_nothing_can_be_cached():
    """numba finds no folder for a function without a file, just as for a read-only install."""
    assert compiled()(eval("lambda x: x + 1"))(1) == 2
