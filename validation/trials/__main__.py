"""Run trials on real tables, and print their figures as Markdown."""

import argparse
import ast
import inspect
import sys

from . import dependence, directions, drawn, held_out, subjects, textbook, verdicts
from .runs import Settings, markdown
from .tables import HALVES

TRIALS = {
    trial.__name__.replace("_", "-"): trial
    for trial in [
        directions.one_direction,
        directions.two_directions,
        directions.no_direction,
        directions.class_direction,
        directions.harder_direction,
        directions.kernel_selection,
        directions.sliced_tests,
        textbook.textbook_directions,
        textbook.tecator,
        textbook.electricity,
        held_out.held_out_error,
        held_out.held_out_classes,
        held_out.held_out_binary,
        held_out.held_out_counts,
        drawn.drawn_tables,
        verdicts.planted_verdicts,
        verdicts.real_verdicts,
        verdicts.focus,
        verdicts.outcomes,
        textbook.textbook_curves,
        dependence.coin_flip,
        subjects.subjects,
        dependence.clusters,
        dependence.serial,
        dependence.series_tests,
    ]
}


def _parser() -> argparse.ArgumentParser:
    listing = [f"  {name:21}{inspect.getdoc(trial)}" for name, trial in TRIALS.items()]
    parser = argparse.ArgumentParser(
        prog="python -m validation.trials",
        description=__doc__,
        epilog="\n".join(["trials:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", help="trials, all by default; NAME:VARIANT,VARIANT runs some rows")
    add("--half", choices=HALVES, default="tune", help="keep 'test' for published figures")
    add("--runs", type=int, default=Settings.runs, help="on each table; 20 times as many without")
    add("--tables", nargs="+", default=[], metavar="NAME", help="only these tables")
    add("--per-table", action="store_true", help="print a row for each table")
    add("--peer-runs", type=int, default=Settings.peer_runs, help="runs that slow peers join")
    add("--jobs", type=int, help="worker processes; -1 for all cores")
    add("--set", nargs="+", default=[], metavar="OPTION=VALUE", help="the estimator's options")
    return parser


def main(arguments: list[str] | None = None) -> int:
    """Returns 1 if any run raised an error."""
    parser = _parser()
    given = parser.parse_args(arguments)
    asked = [name.partition(":") for name in given.names or TRIALS]
    if unknown := [name for name, _, _ in asked if name not in TRIALS]:
        parser.error(f"there is no trial called {unknown[0]!r}. Choose from {', '.join(TRIALS)}.")
    pairs = (setting.split("=", 1) for setting in given.set)
    options = {option: ast.literal_eval(value) for option, value in pairs}
    failed = False
    for name, _, variants in asked:
        settings = Settings(
            half=given.half,
            runs=given.runs,
            only_tables=tuple(given.tables),
            only_variants=tuple(filter(None, variants.split(","))),
            per_table=given.per_table,
            peer_runs=given.peer_runs,
            jobs=given.jobs,
            options=options,
        )
        print(f"## {name} (half: {given.half})\n\n{inspect.getdoc(TRIALS[name])}\n", flush=True)
        rows = TRIALS[name](settings)
        print(markdown(rows) if rows else "No table or variant was chosen.", end="\n\n", flush=True)
        failed |= any(row.get("Failed") for row in rows)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
