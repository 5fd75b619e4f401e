"""Halve and double named constants, one at a time, and print what moves as Markdown."""

import argparse
import importlib
import pkgutil

from . import source, suites
from .compare import Baseline


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m validation.constants", description=__doc__)
    add = parser.add_argument
    add("suite", choices=[info.name for info in pkgutil.iter_modules(suites.__path__)])
    add("constants", nargs="+", help="such as varying, varying.search or varying.search:_WINDOW")
    add("--skip", nargs="+", default=[], metavar="NAME", help="constants to leave alone")
    add("--repeats", type=int, default=1, help="times the suite's usual number of runs")
    given = parser.parse_args(arguments)
    constants = [one for one in source.named(given.constants) if one.name not in given.skip]
    if not constants:
        parser.error("no constant has that name.")
    baseline = Baseline(
        importlib.import_module(f".{given.suite}", suites.__name__).runs(given.repeats)
    )
    groups = [run.group for run in baseline.runs]
    print(baseline.figures.groupby(groups, sort=False).mean().round(3).to_string(na_rep=""))
    print("\n| Constant | Halved | Doubled |\n| --- | --- | --- |", flush=True)
    for constant in constants:
        note = " (some uses keep the old value)" * constant.frozen
        print(f"| {constant}{note} | {' | '.join(baseline.effects(constant))} |", flush=True)


if __name__ == "__main__":
    main()
