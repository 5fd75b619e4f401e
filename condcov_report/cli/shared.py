"""What several commands have in common: options, and running analyses."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..errors import InputError
from .console import note, stage, wrote
from .startup import import_scikit_learn

if TYPE_CHECKING:
    from ..analysis.spec import Analysis


def value_option(metavar: str, text: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=text, show_default=False)


Outputs = Annotated[
    list[Path], value_option("FILE", "A report to write: .html, .pdf, .json or .rds. Repeatable.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seeds everything that is random.")]


def start_typesetter(outputs: Iterable[Path]) -> None:
    """For a PDF, have a second process load WeasyPrint while this one loads the rest and fits."""
    if any(path.suffix.lower() == ".pdf" for path in outputs):
        from ..reporting import pdf

        pdf.start_worker()


def run_analyses(*analyses: Analysis, out_dir: Path | None = None) -> None:
    start_typesetter([path for analysis in analyses for path in analysis.outputs])
    import_scikit_learn()
    from ..analysis import runner
    from ..reporting.output import check_targets

    places = [runner.check_destinations(analysis, out_dir) for analysis in analyses]
    taken: set[Path] = set()
    for outputs, export in places:
        check_targets(outputs, [analysis.data_file for analysis in analyses])
        own = {path.resolve() for path in (*outputs, export) if path}
        if clash := own & taken:
            raise InputError(f"Two analyses would both write {min(clash)}. Rename one output.")
        taken |= own
    for analysis, destinations in zip(analyses, places, strict=True):
        wrote(runner.run_to_files(analysis, destinations, stage=stage, chosen=note)[1])
