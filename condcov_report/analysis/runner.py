"""An analysis from start to finish: checks, then fits, then the report and its files."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..data import ModelData
from ..data.files import read_table
from ..data.readers.missing import MissingCodeWarning
from ..errors import DataWarning, InputError
from ..reduction.selection.forward import ForwardSelection
from ..registry import PUBLIC, load
from ..reporting.output import check_outputs, check_targets
from ..reporting.report import Report
from .names import result_names
from .plan import Choices, PlannedFit, plan
from .spec import Analysis, load_analysis

_NAMED_COLUMNS = 5

Say = Callable[[str], object]


def _silent(_: str) -> None:
    pass


def run_analysis(path: str | PathLike[str]) -> Report:
    """Run an analysis file, write its outputs, and return its report."""
    analysis = load_analysis(Path(path))
    return run_to_files(analysis, check_destinations(analysis))[0]


def check_destinations(
    analysis: Analysis, out_dir: Path | None = None
) -> tuple[list[Path], Path | None]:
    """The outputs and the export folder, or with `out_dir` their names in it, if writable."""
    outputs, export = analysis.outputs, analysis.folder_of("export")
    if not outputs and not export:
        raise InputError('Name a file to write, at the top: outputs = ["report.html"].')
    if out_dir:
        outputs = [out_dir / path.name for path in outputs]
        export = export and out_dir / export.name
    inputs = [analysis.data_file, *_other_inputs(analysis)]
    if export:
        check_targets([export / "table.csv"], inputs)
    return check_outputs(outputs, inputs), export


def run_to_files(
    analysis: Analysis,
    destinations: tuple[Sequence[Path], Path | None],
    *,
    stage: Say = _silent,
    chosen: Say = _silent,
) -> tuple[Report, list[Path]]:
    """The report, written to `check_destinations`' places, and those places."""
    outputs, export = destinations
    report = build_report(analysis, stage=stage, chosen=chosen)
    stage("Writing the report")
    # The export comes first, as a missing Pango raises only once everything else is written.
    if export:
        report.export(export)
    if outputs:
        report.write(*outputs)
    return report, [*outputs, *([export] if export else [])]


def build_report(analysis: Analysis, *, stage: Say = _silent, chosen: Say = _silent) -> Report:
    """Fit and check every model. `stage` hears of each step, and `chosen` of each default."""
    settings, templates = analysis.settings, analysis.folder_of("templates")
    if templates and not templates.is_dir():
        raise InputError(f"templates must name a folder, and {templates} is none.")
    stage(f"Reading {analysis.data_file}")
    frame, remarks = _read(analysis)
    plans = []
    for number, model in enumerate(analysis.models, 1):  # All are checked before the first fit.
        with _naming(analysis, model.name or number):
            plans.append(plan(model, frame, settings.seed))
    fits = [fit for each in plans for fit in each.fits]
    names = result_names(analysis.models, plans)
    warned = _repeated(remarks, fits)
    notes = list(dict.fromkeys(note for each in plans for note in each.notes))
    for fit in fits:
        if fit.reason:
            chosen(f"Using {type(fit.model).__name__}: {fit.reason}.")
    for line in dict.fromkeys([*notes, *filter(None, (_lost_rows(f.data) for f in fits))]):
        chosen(line)

    results: dict[str, Any] = {}
    choices, skipped = [], [text for each in plans for text in each.skipped]
    for each, own_names in zip(plans, names, strict=True):
        for name, fit in _fitted(
            analysis, dict(zip(own_names, each.fits, strict=True)), stage, skipped
        ):
            results[name] = fit.model
            choices += [(name, type(fit.model).__name__, fit.reason)] if fit.reason else []
            if settings.check_with_r:
                stage(f"Checking {name} in R")
                results |= _r_check(name, fit.model, skipped)
    for text in skipped:
        warnings.warn(text, DataWarning, stacklevel=2)
    if choices or notes:
        results["choices"] = Choices(choices, notes)
    stage("Checking rates and assumptions" if settings.diagnostics else "Collecting the results")
    return Report(
        *results.values(),
        names=list(results),
        title=settings.title,
        author=settings.author,
        notes=settings.notes,
        templates=templates,
        seed=settings.seed,
        data_file=analysis.data_file,
        inputs=_other_inputs(analysis),
        analysis=analysis.as_toml(),
        warnings=[*warned, *skipped],
        diagnostics=settings.diagnostics,
        appendix=settings.appendix,
    )


def _read(analysis: Analysis) -> tuple[pd.DataFrame, list[Warning]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        frame = read_table(analysis.data_file, **analysis.read_options)
    return frame, [each.message for each in caught if isinstance(each.message, Warning)]


def _repeated(remarks: Sequence[Warning], fits: Sequence[PlannedFit]) -> list[str]:
    """Raise the reader's warnings again. A likely code for missing values is never fitted."""
    texts = []
    for remark in remarks:
        if not isinstance(remark, MissingCodeWarning):
            warnings.warn(remark, stacklevel=3)
            texts.append(str(remark))
        elif used := {c: k for c, k in remark.columns.items() if any(f.uses(c) for f in fits)}:
            raise InputError(str(MissingCodeWarning(remark.code, used)))
    return texts


def _lost_rows(data: ModelData) -> str | None:
    if not data.missing:
        return None
    worst = sorted(data.missing.items(), key=lambda item: -item[1])
    counts = ", ".join(f"{name} ({count:,})" for name, count in worst[:_NAMED_COLUMNS])
    more = f", and {len(worst) - _NAMED_COLUMNS} more" if len(worst) > _NAMED_COLUMNS else ""
    return f"{data.n:,} of {data.n_given:,} rows are used. Missing values: {counts}{more}."


def _fitted(
    analysis: Analysis, fits: Mapping[str, PlannedFit], stage: Say, skipped: list[str]
) -> list[tuple[str, PlannedFit]]:
    """One model's fits. Of those that were picked unasked, all but one may fail with a reason."""
    done: list[tuple[str, PlannedFit]] = []
    failures = []
    for name, fit in fits.items():
        stage(f"Fitting {name}")
        try:
            with _naming(analysis, name):
                fit.model.fit_data(fit.data)
        except InputError as error:
            if fit.part == "asked":
                raise
            failures.append((type(fit.model).__name__, error))
        else:
            if isinstance(fit.model, ForwardSelection):
                for forward in (earlier for _, earlier in done if earlier.part == "forward"):
                    fit.model.reuse_forward_fit(forward.model)
            done.append((name, fit))
    if not done:
        raise failures[0][1]
    skipped += [f"{kind} was not fitted. {error}" for kind, error in failures]
    return done


def _r_check(name: str, model: Any, skipped: list[str]) -> dict[str, Any]:
    try:
        check = load(PUBLIC["compare_with_r"])(model)
    except InputError as error:  # The fit stands without it.
        skipped.append(f"The report has no R check of {name}. {error}")
        return {}
    # The report shows these too, but whoever asked for the check should not have to look.
    for problem in check.problems:
        warnings.warn(problem, stacklevel=3)
    if check.failed:
        warnings.warn(f"{check.failed} comparisons of {name} with R failed.", stacklevel=3)
    return {f"{name}_r_check": check}


def _other_inputs(analysis: Analysis) -> list[Path]:
    templates = analysis.folder_of("templates")
    own = [analysis.source] if analysis.source else []
    return [*own, *(templates.glob("*") if templates else ())]


@contextmanager
def _naming(analysis: Analysis, model: str | int) -> Iterator[None]:
    """Among several models, an error says which one it is about."""
    try:
        yield
    except InputError as error:
        several = len(analysis.models) > 1
        raise InputError(f"Model {model!r}: {error}" if several else str(error)) from None
