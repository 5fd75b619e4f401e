"""`Report`: fitted models and studies in, files out."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy, deepcopy
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from warnings import warn

import pandas as pd

from ..errors import DataWarning, InputError
from ..plotting.panel import Panel
from ..registry import default_name, entry_of, load
from ..threads import on_first_use, serial_blas
from . import ahead, provenance
from .checks import with_diagnostics
from .output import PathLike, check_outputs, check_targets, write_files
from .pdf import PdfUnavailableError, blank, to_pdf, without_collection
from .results import jsonable, tables_of, to_rds, unique

if TYPE_CHECKING:
    from .outline import Outline


def _named(results: Sequence[Any], names: Sequence[str] | None) -> dict[str, Any]:
    if not results:
        raise InputError("A report needs at least one fitted model or study: Report(model).")
    for result in results:
        what = type(result).__name__
        if not callable(getattr(result, "tables", None)):
            raise InputError(
                f"A report cannot show a {what}. Pass fitted models, diagnostics, studies or R "
                "checks, each as its own argument, and the title as title=."
            )
        if hasattr(result, "fit_data") and not hasattr(result, "data_"):
            raise InputError(f"This {what} is not fitted yet. Call fit or fit_formula first.")
    keys = unique(map(default_name, results)) if names is None else list(map(str, names))
    if len(keys) != len(results) or len(set(keys) - {"provenance"}) != len(keys):
        raise InputError(
            f"names must give each of the {len(results)} results a name of its own, other than "
            f"'provenance'. Got {keys}."
        )
    # Copies, so that fitting a model again does not change a report made of it.
    return dict(zip(keys, map(copy, results), strict=True))


class Report:
    """A report on fitted models, diagnostics, studies and R checks. It displays in a notebook.

    Parameters
    ----------
    *results : what to report on, in order
    title, author : shown on page one
    notes : your own text for the first section. A blank line starts a paragraph.
    names : one name a result, for the JSON, the .rds and exports; by default "kernel_sir" and so on
    templates : a folder whose `custom.css`, `report.css`, `report.html` or `blocks.html` is used
    seed : the seed to record; by default the first `random_state` among the results
    data_file : the file that the data came from. Its hash is recorded, and it is never overwritten.
    inputs : other files never to overwrite
    analysis : the text of the analysis file, to print
    warnings : warnings to list beside those that the results hold
    diagnostics : whether to check the rates and assumptions of each model that comes without
        its `convergence_diagnostics`
    appendix : whether the PDF has the appendix. The HTML always has it, folded.
    """

    def __init__(
        self,
        *results: Any,
        title: str | None = None,
        author: str | None = None,
        notes: str | None = None,
        names: Sequence[str] | None = None,
        templates: PathLike | None = None,
        seed: int | None = None,
        data_file: PathLike | None = None,
        inputs: Iterable[PathLike] = (),
        analysis: str | None = None,
        warnings: Iterable[str] = (),
        diagnostics: bool = True,
        appendix: bool = True,
    ) -> None:
        self._results = _named(results, names)
        self._title, self._author, self._notes, self._appendix = title, author, notes, appendix
        self._pictures: dict[Panel, str] = {}
        self._templates = Path(templates).expanduser().resolve() if templates else None
        if self._templates and not self._templates.is_dir():
            raise InputError(f"templates must be a folder, and {str(templates)!r} is none.")
        source = Path(data_file).expanduser() if data_file else None
        self._inputs = [Path(path).expanduser().resolve() for path in (*inputs, source) if path]
        self._inputs += self._templates.iterdir() if self._templates else ()
        raised = [text for result in results for text in getattr(result, "warnings_", ())]
        self._pending = ahead.start(self._results.values())
        skipped: list[str] = []
        if diagnostics:
            self._results, skipped = with_diagnostics(self._results, seed or 0)
        listed = list(dict.fromkeys([*map(str, warnings), *raised, *skipped]))
        self._provenance: dict[str, Any] = provenance.collect(
            self._results, seed=seed, data_file=source, analysis=analysis
        ) | {"warnings": listed}

    def results(self) -> dict[str, Any]:
        """The JSON's `results`: for each name, its `kind`, `tables` and `warnings`."""
        return {
            key: {
                "kind": type(result).__name__,
                "tables": jsonable(self._tables[key]),
                "warnings": list(getattr(result, "warnings_", ())),
            }
            for key, result in self._results.items()
        }

    def provenance(self) -> dict[str, Any]:
        """The JSON's `provenance`: the data's hash, rows, options, seed and versions."""
        return deepcopy(self._provenance)

    def to_html(self) -> str:
        """The report as one self-contained page."""
        return self._html

    def write(self, *paths: PathLike) -> list[Path]:
        """Write the report as .html, .pdf, .json or .rds, by each path's suffix.

        No file is touched until all are ready. Without Pango, the other formats are written
        before the error about the PDF is raised.
        """
        if not paths:
            raise InputError('Name a file to write, such as write("report.html").')
        outputs = check_outputs(paths, self._inputs)
        suffixes = dict.fromkeys(path.suffix.lower() for path in outputs)
        made: dict[str, bytes] = {}
        unavailable = None

        def make_the_others() -> None:
            made.update({s: self._content(s) for s in suffixes if s != ".pdf" and s not in made})

        if ".pdf" in suffixes:
            try:
                made[".pdf"] = self._pdf(meanwhile=make_the_others)
            except PdfUnavailableError as error:
                unavailable = error
        make_the_others()
        contents = {path: made[s] for path in outputs if (s := path.suffix.lower()) in made}
        write_files(contents)
        if unavailable:
            written = f" The other outputs were written: {', '.join(map(str, contents))}."
            raise PdfUnavailableError(
                f"{unavailable}{written if contents else ''}"
            ) from unavailable
        return outputs

    def export(self, folder: PathLike, *, figures: Sequence[str] = ("pdf", "png")) -> list[Path]:
        """Write each result table whole as CSV, each numbered table as LaTeX, and each figure.

        `figures` lists the figures' formats, from "pdf", "png" and "svg".
        """
        from .export import exported_files

        formats = [figures] if isinstance(figures, str) else figures
        contents = {
            Path(folder).expanduser() / name: content
            for name, content in exported_files(self._tables, self._outline, formats)
        }
        check_targets(contents, self._inputs)
        write_files(contents)
        return list(contents)

    def _content(self, suffix: str) -> bytes:
        if suffix == ".json":
            both = {"results": self.results(), "provenance": self._provenance}
            return json.dumps(both, ensure_ascii=False, allow_nan=False).encode() + b"\n"
        if suffix == ".rds":
            return to_rds(self._tables, self._provenance)
        return self._html.encode()

    def _pdf(self, meanwhile: Callable[[], object]) -> bytes:
        outline = self._outline if self._appendix else self._outline.without_appendix()
        panels = outline.panels
        blanks = {panel: blank(i, panel.width, panel.height) for i, panel in enumerate(panels)}

        def pictures() -> Iterator[tuple[str, str]]:
            return ((blanks[panel], source) for panel, source in self._drawn(panels))

        return to_pdf(self._page(outline, "print", blanks), pictures, meanwhile)

    def _drawn(self, panels: Sequence[Panel]) -> Iterator[tuple[Panel, str]]:
        """Each panel and its picture's address, as soon as it is drawn. None is drawn twice."""
        yield from ((panel, self._pictures[panel]) for panel in panels if panel in self._pictures)
        if new := [panel for panel in panels if panel not in self._pictures]:
            with without_collection(), serial_blas():
                from ..plotting.render import render_each  # Loads matplotlib.
                from .html import data_uri

                for panel, svg in zip(new, render_each(new), strict=True):
                    self._pictures[panel] = data_uri(svg)
                    yield panel, self._pictures[panel]

    def _page(
        self, outline: Outline, medium: Literal["screen", "print"], pictures: Mapping[Panel, str]
    ) -> str:
        from .html import to_html  # Loads jinja2.

        facts = {"title": outline.title, "author": self._author, "provenance": self._provenance}
        return to_html(self._templates, medium, pictures.__getitem__, outline=outline, **facts)

    @on_first_use
    def _tables(self) -> dict[str, dict[str, pd.DataFrame]]:
        self._catch_up(self._results[key].tables for key in self._quick)
        return {key: tables_of(result) for key, result in self._results.items()}

    @property
    def _quick(self) -> list[str]:
        """The results of which nothing is computed ahead."""
        entries = {key: entry_of(result) for key, result in self._results.items()}
        return [key for key, entry in entries.items() if not (entry and entry.slow)]

    def _catch_up(self, chores: ahead.Chores) -> None:
        collect, self._pending = self._pending, None
        if collect:
            collect(chores)

    @on_first_use
    def _outline(self) -> Outline:
        from . import outline, parts

        made: dict[str, list[parts.Part]] = {}

        def make(key: str) -> None:
            made[key] = parts.own_parts(self._results, key)

        self._catch_up(
            [
                *(partial(make, key) for key in self._quick),
                lambda: load("reporting.html:load_templates")(self._templates),
                partial(load, "reporting.sections.forward"),
            ]
        )
        built = outline.build(
            self._results, self._provenance, self._title, self._notes, self._author, made
        )
        if built.font_warning:
            warn(built.font_warning, DataWarning, stacklevel=2)
        return built

    @on_first_use
    def _html(self) -> str:
        return self._page(self._outline, "screen", dict(self._drawn(self._outline.panels)))

    def _repr_html_(self) -> str:
        # A frame keeps the report's style sheet and the notebook's apart. Without a base of its
        # own, the links in its contents would lead to the notebook's address.
        page = self._html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="Report" srcdoc="{escape(page)}" '
            'style="width:100%;height:48rem;border:1px solid #cbd2d9"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Report on {', '.join(self._results)}>"
