"""Reports from the command line, from process start to exit."""

import compileall
import tempfile
from collections.abc import Iterator
from pathlib import Path

import condcov_report as ccr

from . import harness
from .harness import Row, command_time, process_time, sample_table, scaled, shape

_IMPORTS = "import pandas, scipy.stats, sklearn.base, numba, matplotlib.figure, weasyprint"
_FLOOR = "importing its libraries"
_ALL_FORMATS = "analyze data.csv --response y --out a.html --out a.pdf --out a.json"


def rows() -> Iterator[Row]:
    # pip compiles what it installs, as it did the floor's libraries. A checkout may lack that.
    compileall.compile_dir(Path(ccr.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        floor = process_time(folder, _IMPORTS, runs=4)
        demo = command_time(folder, "demo", runs=3)
        boston = ccr.datasets.load_boston()
        yield Row("demo, to HTML, PDF and JSON", "Boston", demo, _FLOOR, floor)
        boston.to_csv(folder / "boston.csv", index=False)
        for index in ("", " --index lstat"):
            ours = command_time(folder, f"analyze boston.csv --response medv --out a.pdf{index}", 3)
            yield Row(f"analyze{index}, to PDF", "Boston", ours, _FLOOR, floor)

        for n, p, index in [(500, 60, ""), (100_000, 20, ""), (100_000, 20, " --index x1")]:
            table = sample_table(n, scaled(p, 5))
            table.to_csv(folder / "data.csv", index=False)
            ours, size = command_time(folder, _ALL_FORMATS + index), shape(table.drop(columns="y"))
            yield Row(f"analyze{index}, to HTML, PDF and JSON", size, ours, "the demo", demo)

        pandas = process_time(folder, "import pandas", runs=5)
        yield Row("--help", "", command_time(folder, "--help", 5), "importing pandas", pandas)
        if not harness.SMOKE:
            # As after pip's install: bytecode is there, but no compiled loop and no list of fonts.
            empty = {
                "NUMBA_CACHE_DIR": str(folder / "numba"),
                "MPLCONFIGDIR": str(folder / "fonts"),
            }
            first = command_time(folder, "demo", 1, **empty)
            yield Row("demo, first run", "Boston", first, "a later demo", demo)
