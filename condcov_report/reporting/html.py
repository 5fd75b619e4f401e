"""An outline as one HTML page, through jinja2. Its figures are drawn elsewhere."""

from base64 import b64encode
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import jinja2
from markupsafe import Markup, escape

from ..errors import InputError
from ..plotting.panel import Panel
from . import wording
from .cells import columns_of, widths_of
from .formulas import typeset

_TONES = {
    "good": ("pass", "passed", "ok", "agrees", "agree", "yes", "kept", "selected", "holds", "fine"),
    "caution": ("caution", "not run", "unclear", "check", "warning", "warn"),
    "bad": ("fail", "failed", "fails", "differs", "differ", "problem"),
    "strong": ("varying", "bends and varies"),
    "mild": ("constant", "bends"),
}
_FOLDER = files("condcov_report.templates")


def data_uri(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def _formula(tex: str) -> Markup:
    return Markup('<span class="math">{}</span>').format(Markup(typeset(tex)))


def _prose(text: str) -> Markup:
    setters: dict[str, Any] = {
        "text": escape,
        "name": Markup("<var>{}</var>").format,
        "math": _formula,
        "lead": Markup("<b>{}</b>").format,
    }
    return Markup().join(setters[kind](part) for kind, part in wording.spans(text))


def _tone(verdict: str) -> str:
    return next((tone for tone, words in _TONES.items() if verdict.lower() in words), "none")


@cache
def _environment(folder: Path | None) -> jinja2.Environment:
    own = jinja2.FileSystemLoader(str(_FOLDER))
    # "default/" lets a user's template extend the one that it replaces.
    loaders = [own, jinja2.PrefixLoader({"default": own})]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.FileSystemLoader(folder), *loaders] if folder else loaders
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        prose=_prose,
        plain=wording.plain,
        formula=_formula,
        columns=columns_of,
        widths=widths_of,
        tone=_tone,
        kind=lambda block: type(block).__name__,
    )
    # The page's security policy lets this one script run, by its hash.
    script = (_FOLDER / "report.js").read_text(encoding="utf-8")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    environment.globals.update(script=Markup(script), script_hash=f"sha256-{digest}")
    return environment


def load_templates(templates: Path | None) -> None:
    """Compile the package's own templates before they are needed, unless a user's replace them."""
    for template in () if templates else ("report.html", "blocks.html", "report.css"):
        _environment(None).get_template(template)


def to_html(
    templates: Path | None,
    medium: Literal["screen", "print"],
    picture: Callable[[Panel], str],
    **context: Any,
) -> str:
    """The page. `picture` gives the address of a panel's picture."""
    # A user's folder may have gained a file since the last report, which a cache would miss.
    environment = _environment.__wrapped__(templates) if templates else _environment(None)
    try:
        template = environment.get_template("report.html")
        return template.render(medium=medium, picture=picture, **context)
    except jinja2.TemplateError as error:
        if not templates:
            raise
        where = (
            f" ({error.name}, line {error.lineno})"
            if isinstance(error, jinja2.TemplateSyntaxError)
            else ""
        )
        raise InputError(
            f"A template in {str(templates)!r} cannot be used{where}: {error.message}"
        ) from error
