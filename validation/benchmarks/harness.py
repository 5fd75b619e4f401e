"""Timing, in Python and in R. Every figure is the least of several runs."""

import os
import shutil
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

SMOKE = False  # Set by --smoke.
_BUDGET = 1.5  # Seconds after which a call is not repeated again.
_NOT_INSTALLED = 3
_STARTED = "The timing has started."

_R_PROGRAM = """
for (package in c({packages})) {{
  found <- suppressWarnings(suppressMessages(require(package, character.only = TRUE)))
  if (!found) quit(status = {absent})
}}
options(np.messages = FALSE, np.tree = TRUE)
doubles <- function(file, shape) {{
  values <- readBin(file, "double", prod(shape))
  if (length(shape) == 2) matrix(values, shape[1]) else values
}}
{inputs}
{setup}
cat("{started}\\n")
flush(stdout())
times <- c()
while (!length(times) || sum(times) < {budget} && length(times) < 30) {{
  invisible(gc())
  start <- Sys.time()
  invisible({{ {code} }})
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}}
cat("\\n", min(times))
"""


class Stopped(float):
    """The seconds after which a peer was stopped. It would have needed more."""


@dataclass(frozen=True)
class Row:
    """One comparison. `theirs` is None where the peer is not installed."""

    task: str
    size: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    unit: str = "s"

    def cells(self) -> list[str]:
        head = [self.task, self.size, _amount(self.ours, self.unit), self.peer]
        if self.theirs is None:
            return [*head, "not run" * bool(self.peer), ""]
        if isinstance(self.theirs, Stopped):
            bound = self.theirs / self.ours
            ratio = f"over {int(bound)}× faster" if bound >= 2 else "not known"
            return [*head, f"stopped after {_amount(self.theirs, self.unit)}", ratio]
        if self.unit != "s":
            ratio = f"{_rounded(self.ours / self.theirs)}× as much"
        elif self.ours <= self.theirs:
            ratio = f"{_rounded(self.theirs / self.ours)}× faster"
        else:
            ratio = f"{_rounded(self.ours / self.theirs)}× as long"
        return [*head, _amount(self.theirs, self.unit), ratio]


def scaled(n: int, smoke: int = 500) -> int:
    """A number of rows, or of columns: n, or in a smoke test at most `smoke`."""
    return min(n, smoke) if SMOKE else n


def shape(X: np.ndarray) -> str:
    return "{:,} × {:,}".format(*X.shape)


def sample(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Normal predictors, and a response that depends on two directions."""
    rng = np.random.default_rng(n + p)
    X = rng.standard_normal((scaled(n), scaled(p, 50)))
    return X, X[:, 0] / (0.5 + (X[:, 1] + 1.5) ** 2) + 0.5 * rng.standard_normal(len(X))


def _rounded(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _amount(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        return f"{_rounded(value * 1e3)} ms"
    return f"{_rounded(value)} {unit}"


def best_time(call: Callable[[], object], budget: float = _BUDGET) -> float:
    """Seconds for the fastest of 2 to 200 calls. The first may compile or import."""
    times: list[float] = []
    while len(times) < 2 - SMOKE or (not SMOKE and sum(times[1:]) < budget and len(times) < 200):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def peak_megabytes(call: Callable[[], object]) -> float:
    """The most memory that a call holds at once, beyond what was there before it."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def r_time(
    code: str,
    packages: tuple[str, ...] = (),
    setup: str = "",
    limit: float | None = None,
    **arrays: np.ndarray,
) -> float | None:
    """Seconds for R code, timed within R after `setup`. None without R or one of the packages.

    Each array becomes a vector or a matrix of that name. Code that runs for `limit` seconds is
    stopped, and the result is then `Stopped`.
    """
    rscript = shutil.which("Rscript")
    if rscript is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        inputs = []
        for name, array in arrays.items():
            np.asarray(array, dtype=np.float64).T.tofile(Path(folder, name))
            inputs.append(f'{name} <- doubles("{name}", c({", ".join(map(str, array.shape))}))')
        program = _R_PROGRAM.format(
            packages=", ".join(f'"{package}"' for package in packages),
            absent=_NOT_INSTALLED,
            inputs="\n".join(inputs),
            setup=setup,
            budget=0 if SMOKE else _BUDGET,
            code=code,
            started=_STARTED,
        )
        Path(folder, "time.R").write_text(program, encoding="utf-8")
        with subprocess.Popen(
            [rscript, "time.R"],
            cwd=folder,
            env=os.environ | {"RETICULATE_PYTHON": sys.executable},
            stdout=subprocess.PIPE,
            text=True,
        ) as r:
            assert r.stdout is not None
            any(_STARTED in line for line in r.stdout)  # The setup does not count.
            with ThreadPoolExecutor(1) as pool:
                try:
                    printed = pool.submit(r.stdout.read).result(limit)
                except TimeoutError:
                    r.kill()
                    return Stopped(limit or 0)
    if r.returncode == _NOT_INSTALLED:
        return None
    if r.returncode:
        raise subprocess.CalledProcessError(r.returncode, r.args)
    return float(printed.split()[-1])


def process_time(folder: Path, code: str, line: str = "", runs: int = 2, **settings: str) -> float:
    """Seconds from start to exit of a Python that runs `code` with the arguments in `line`."""
    times = []
    for _ in range(1 if SMOKE else runs):
        start = perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", code, *line.split()],
            cwd=folder,
            env=os.environ | settings,
            check=False,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"{line or code} failed:\n{done.stderr}")
        times.append(perf_counter() - start)
    return min(times)


def command_time(folder: Path, line: str, runs: int = 2, **settings: str) -> float:
    """Seconds for `condcov-report LINE`."""
    code = "from condcov_report.cli import main; main()"
    return process_time(folder, code, line, runs, **settings)


def sample_table(n: int, p: int) -> pd.DataFrame:
    """`sample` as a table of x0, x1, … and y, to five decimals."""
    X, y = sample(n, p)
    return pd.DataFrame(X).add_prefix("x").assign(y=y).round(5)


def print_table(rows: Iterable[Row]) -> None:
    """Print rows as a Markdown table, each as soon as it is measured."""
    print("| Task | Size | Ours | Beside | Its figure | Ratio |")
    print("| --- | --- | --: | --- | --: | --- |")
    for row in rows:
        print(f"| {' | '.join(row.cells())} |", flush=True)
