"""The analysis file: what it may say, how it is read, and how a report prints it."""

import re
import tomllib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ..errors import InputError, suggestion

VERSION = 1  # It rises when a key is removed or changes its meaning. Older files must still open.

Code = str | int | float
Count = Annotated[int, Meta(ge=0)]


class Data(Struct, forbid_unknown_fields=True, frozen=True):
    """[data]: the file, and the options of `read_table`."""

    file: str
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: Count | None = None
    sheet: str | None = None
    header: bool = True
    missing: Code | list[Code] | dict[str, Code | list[Code]] | None = None


class Model(Struct, forbid_unknown_fields=True, frozen=True):
    """One [[model]]. `options` are its other keys, which the estimators declare and check."""

    name: str | None = None
    estimator: str = "auto"
    response: str | None = None
    formula: str | None = None
    weights: str | None = None
    options: dict[str, Any] = {}


class TopLevel(Struct, forbid_unknown_fields=True, frozen=True):
    """The top of the file, in the order in which a report prints it."""

    version: int
    title: str | None = None
    author: str | None = None
    notes: str | None = None
    seed: Count = 0
    diagnostics: bool = True
    appendix: bool = True
    check_with_r: bool = False
    outputs: list[str] = []
    export: str | None = None
    templates: str | None = None
    data: dict[str, Any] = {}
    model: list[dict[str, Any]] = []


MODEL_KEYS = tuple(key for key in Model.__struct_fields__ if key != "options")
_PLACES = {
    "at the top": TopLevel.__struct_fields__,
    "under [data]": Data.__struct_fields__,
    "under [[model]]": MODEL_KEYS,
}
# What msgspec expected, in the words of TOML.
_KINDS = {
    "int": "a whole number from 0 up",
    "str": "text in quotes",
    "bool": "true or false",
    "array": "a list in square brackets",
    "object": "a table",
}
_HINTS = {
    "data": 'Name the data: a line [data], and under it file = "data.csv".',
    "missing": 'missing lists codes, such as [-200, "age=999"].',
    "model": "Write [[model]], in double brackets: there may be several.",
    "outputs": 'outputs lists file names in quotes, such as ["report.html"].',
}


def _checked[Table: Struct](table: Mapping[str, Any], kind: type[Table], where: str) -> Table:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        message = str(error)
    if found := re.match(r"Object contains unknown field `(.*)`", message, re.DOTALL):
        key, known = found[1], _PLACES[where]
        homes = [f" It belongs {place}." for place, keys in _PLACES.items() if key in keys]
        hint = "".join(homes) or suggestion(key, known) or f" The keys are {', '.join(known)}."
        raise InputError(f"Unknown key {key!r} {where}.{hint}")
    if found := re.match(r"Expected `(\w+).* - at `\$\.(\w+)", message):
        expected, key = found.groups()
        raise InputError(_HINTS.get(key, f"{key} must be {_KINDS[expected]}, not {table[key]!r}."))
    raise InputError(_HINTS["data"])  # No other key is required.


def _model(table: Mapping[str, Any]) -> Model:
    own = {key: table[key] for key in table if key in (*MODEL_KEYS, *TopLevel.__struct_fields__)}
    options = {key: value for key, value in table.items() if key not in own}
    return _checked({**own, "options": options}, Model, "under [[model]]")


class Analysis:
    """A checked analysis. `document` is the file's content, and its paths start from `folder`."""

    def __init__(
        self, document: Mapping[str, Any], folder: Path = Path(), source: Path | None = None
    ) -> None:
        version = document.get("version")
        if version is None:
            raise InputError(f"The analysis file needs a first line: version = {VERSION}")
        if isinstance(version, int) and not 1 <= version <= VERSION:
            raise InputError(
                f"The analysis file has version {version}, and this condcov-report reads up to "
                f"version {VERSION}. Upgrade it to read this file."
            )
        self.document, self.folder, self.source = document, folder, source
        self.settings = _checked(document, TopLevel, "at the top")
        self.data = _checked(self.settings.data, Data, "under [data]")
        self.models = [_model(table) for table in self.settings.model]
        if not self.models:
            raise InputError('Name a model: a line [[model]], and under it response = "y".')

    @cached_property
    def data_file(self) -> Path:
        return self._resolve(self.data.file)

    @property
    def read_options(self) -> dict[str, Any]:
        return {k: v for k, v in msgspec.structs.asdict(self.data).items() if k != "file"}

    @property
    def outputs(self) -> list[Path]:
        return [self._resolve(path) for path in self.settings.outputs]

    def folder_of(self, key: str) -> Path | None:
        """The folder that `export` or `templates` names."""
        return self._resolve(self.document[key]) if key in self.document else None

    def _resolve(self, path: str) -> Path:
        return self.folder / Path(path).expanduser()

    def as_toml(self) -> str:
        """The file as a report prints it: to be saved beside the data, as it names no folder.

        A report is sent on, and the folders of its author's machine are nobody's business.
        """
        import tomlkit

        shown = {"seed": self.settings.seed, **self.document}
        shown["data"] = {**shown["data"], "file": self.data_file.name}
        shown["outputs"] = list(dict.fromkeys(path.name for path in self.outputs))
        for key in ("export", "templates"):
            if folder := self.folder_of(key):
                shown[key] = folder.name or "."
        if "\n" in shown.get("notes", "") and "\r" not in shown["notes"]:
            # TOML drops a line end straight after the opening quotes.
            shown["notes"] = tomlkit.string(shown["notes"].lstrip("\n"), multiline=True)
        return tomlkit.dumps({k: shown[k] for k in TopLevel.__struct_fields__ if k in shown})


def parse_analysis(text: str, folder: Path, source: Path) -> Analysis:
    """The analysis that `text` describes. Errors name `source`, the file that it came from."""
    try:
        return Analysis(tomllib.loads(text), folder, source)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{source} is not valid TOML: {error}. Text needs quotes, and a Windows path single "
            "quotes or forward slashes."
        ) from None
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def load_analysis(path: Path) -> Analysis:
    """The analysis in a file. Its paths are relative to that file."""
    return parse_analysis(read_utf8(path), path.parent, path)


def read_utf8(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
