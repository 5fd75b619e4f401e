"""The commands. Each imports what it needs when it runs, so that `--help` starts at once."""

import gc
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from .. import __version__
from ..errors import InputError
from .analyze import analyze
from .console import plain_messages, say, stage, wrote
from .shared import Outputs, Seed, run_analyses, start_typesetter, value_option
from .startup import import_scikit_learn

if TYPE_CHECKING:
    from ..analysis.spec import Analysis

_MOST_LINES = 40
_OBJECTS_BETWEEN_COLLECTIONS = 200_000

app = typer.Typer(
    name="condcov-report",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"condcov-report {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Kernel inverse regression and varying-coefficient selection, with HTML and PDF reports.

    Start with: condcov-report demo
    """


@app.command()
def demo(
    out_dir: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("condcov-demo"),
) -> None:
    """Write the report on the Boston housing data."""
    with plain_messages():
        start_typesetter([Path("report.pdf")])
        import_scikit_learn()
        from ..analysis.demo import demo_analysis
        from ..reporting.output import write_files

        analysis = demo_analysis(out_dir.expanduser())
        # With these two beside it, the demo can be edited and run again. Edits are never undone.
        extras = {
            analysis.folder / analysis.data_file.name: analysis.data_file.read_bytes(),
            analysis.folder / "analysis.toml": analysis.as_toml().encode(),
        }
        extras = {path: content for path, content in extras.items() if not path.exists()}
        write_files(extras)
        wrote(extras)
        run_analyses(analysis)


app.command(no_args_is_help=True)(analyze)


@app.command(no_args_is_help=True)
def run(
    files: Annotated[
        list[Path] | None, Argument(metavar="ANALYSIS.toml ...", help="Analysis files.")
    ] = None,
    out_dir: Annotated[Path | None, value_option("DIR", "Write the outputs there instead.")] = None,
    check: Annotated[
        Path | None,
        value_option("OLD.json", "Write nothing, and list what differs from this earlier result."),
    ] = None,
) -> None:
    """Run an analysis file, or check an earlier result."""
    with plain_messages():
        from ..analysis.spec import load_analysis

        analyses = [load_analysis(path) for path in files or ()]
        if check:
            if len(analyses) > 1 or out_dir:
                raise InputError("--check takes at most one analysis file, and no --out-dir.")
            _check(analyses[0] if analyses else None, check)
        elif analyses:
            run_analyses(*analyses, out_dir=out_dir)
        else:
            raise InputError("Name an analysis file: condcov-report run analysis.toml")


@app.command(no_args_is_help=True)
def rates(
    out: Outputs,
    design: Annotated[
        list[str] | None, value_option("NAME", "A built-in design, such as S2 or V1. Repeatable.")
    ] = None,
    smoothness: Annotated[
        list[float] | None, value_option("BETA", "Study Theorem 1 at this smoothness. Repeatable.")
    ] = None,
    decay: Annotated[float | None, value_option("ALPHA", "Study Theorem 2 at this decay.")] = None,
    predictors: Annotated[int | None, value_option("P", "How many, with the two above.")] = None,
    rows: Annotated[list[int] | None, value_option("N", "A sample size. Repeatable.")] = None,
    replications: Annotated[int, Option(metavar="R", help="At each sample size.")] = 100,
    jobs: Annotated[int | None, value_option("J", "Worker processes; -1 for every core.")] = None,
    seed: Seed = 0,
) -> None:
    """Simulate convergence rates where the truth is known.

    By default: Theorem 1 on both sides of smoothness 2, Theorem 2, and varying coefficients.
    """
    with plain_messages():
        from ..diagnostics.simulation.study import standard_studies
        from ..reporting.output import check_outputs
        from ..reporting.report import Report

        outputs = check_outputs(out)
        studies = standard_studies(
            design or (),
            smoothness=smoothness or (),
            decay=decay,
            p=predictors,
            sample_sizes=rows,
            n_replications=replications,
            random_state=seed,
            n_jobs=jobs,
        )
        stage("Writing the report")
        wrote(Report(*studies, title="Convergence rates", seed=seed).write(*outputs))


@app.command(no_args_is_help=True)
def validate(
    out: Outputs,
    without_dr: Annotated[
        bool, Option("--without-dr", help="Leave out dr, and say so in the report.")
    ] = False,
) -> None:
    """Compare this installation with np and dr in your own R."""
    with plain_messages():
        from ..rbridge import suite
        from ..reporting.output import check_outputs
        from ..reporting.report import Report

        outputs = check_outputs(out)
        stage("Comparing with R")
        check = suite.validate(live_dr=not without_dr)
        say(str(check))
        wrote(Report(check, title="Validation against R").write(*outputs))
        if not check.ok:
            raise typer.Exit(1)


def _check(analysis: Analysis | None, path: Path) -> None:
    from ..analysis.check import TOLERANCE, compare, load_result, stored_analysis
    from ..analysis.runner import build_report

    old = load_result(path)
    report = build_report(analysis or stored_analysis(old, path), stage=stage)
    found = compare(old, {"results": report.results(), "provenance": report.provenance()})
    for label, lines in (("Note", found.remarks), ("Differs", found.differences)):
        for line in lines[:_MOST_LINES]:
            say(f"{label}: {line}")
        if len(lines) > _MOST_LINES:
            say(f"{label}: and {len(lines) - _MOST_LINES} more.")
    if found.differences:
        raise typer.Exit(1)
    say(f"All {found.values:,} values of {path} are reproduced, to a relative {TOLERANCE:g}.")


def main() -> None:
    # Leaving by an exception lets a write that is under way remove its drafts.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Imports and drawing make a million objects that live to the end. Search them for cycles
    # seldom, and not at all on the way out.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Fits keep BLAS on one thread. Its idle ones would spin on the core that the PDF needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from ..reporting import ahead

    ahead.allow()  # This process is ours alone, so a report may fork it.
    try:
        app()
    finally:
        gc.freeze()
