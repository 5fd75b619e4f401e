"""HTML to PDF, through WeasyPrint, in two steps: the pages are laid out, and then painted.

The layout needs only the pictures' sizes. So after `start_worker`, a second process loads
WeasyPrint while this one fits the models, and lays the pages out while this one draws. This module
imports nothing heavy, since that process runs it.
"""

import atexit
import gc
import io
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any
from urllib.parse import quote

from ..errors import InputError

Pictures = Iterable[tuple[str, str]]  # The address of a blank in the page, and of its picture.

# The package's folder goes last on the path, and -P keeps the working directory off it.
_WORKER = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import serve; serve()"
_BLANK = "data:image/svg+xml,%3Csvg%20class%3D%27blank"
_waiting: list[subprocess.Popen[bytes]] = []


class PdfUnavailableError(InputError):
    """PDF output needs the Pango library, which is not installed."""


def blank(number: int, width: float, height: float) -> str:
    """The address of an empty picture of this size in inches, which holds a real one's place."""
    size = f"width='{72 * width:.2f}pt' height='{72 * height:.2f}pt'"
    return _BLANK + quote(f"{number}' xmlns='http://www.w3.org/2000/svg' {size}/>", safe="")


@contextmanager
def without_collection() -> Iterator[None]:
    """Drawing and layout make many objects that live to the end. Searching them takes a fifth."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _weasyprint() -> Any:
    try:
        # Without Pango, WeasyPrint prints a notice of its own before it raises.
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            import weasyprint
    except OSError as error:
        raise PdfUnavailableError(
            "A PDF needs the Pango library, which could not be loaded. Install it with "
            "`sudo apt install libpango-1.0-0 libpangoft2-1.0-0` (Debian, Ubuntu), "
            "`brew install pango` (macOS) or `conda install -c conda-forge pango` (any system). "
            "Or print the HTML report from a browser."
        ) from error
    return weasyprint


def _typeset(html: str, batches: Iterable[Pictures], fonts: Any = None) -> bytes:
    weasyprint = _weasyprint()
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
    fonts = fonts or weasyprint.text.fonts.FontConfiguration()
    images: dict[str, Any] = {}

    def lay_out(page: str) -> Any:
        return weasyprint.HTML(string=page, url_fetcher=fetcher).render(fonts, cache=images)

    coming = iter(batches)
    arrived: dict[str, str] = {}

    def paint(place: str, *arguments: Any, **options: Any) -> None:
        while place not in arrived:
            arrived.update(batch := dict(next(coming)))
            lay_out("".join(f'<img src="{source}">' for source in batch.values()))  # Caches them.
        source = arrived[place]
        if source not in images:
            lay_out(f'<img src="{source}">')
        # WeasyPrint shifts an SVG's anchored text each time it draws it, so none is drawn twice.
        images.pop(source).draw(*arguments, **options)

    with without_collection():
        document = lay_out(html)
        for place, image in images.items():
            if place.startswith(_BLANK):
                image.draw = partial(paint, place)
        return document.write_pdf()


def _rehearsal() -> str:
    """A page that makes the worker load the fonts, and the code for tables and pictures."""
    from PIL import Image

    Image.new("RGBA", (1, 1)).save(dot := io.BytesIO(), "png")
    bitmap = f"<image width='1' height='1' href='data:image/png,{quote(dot.getvalue())}'/>"
    return (
        "<p style='font-family: serif'>a <b>b</b> <em>c</em><table style='font-family: sans-serif'>"
        f"<tr><th>d<td>e</table><svg><path d='M0 0 1 1'/><text>f</text>{bitmap}</svg>"
    )


def serve() -> None:
    """The second process: read a page and then its pictures, and write the PDF."""
    gc.disable()
    answer, sys.stdout = sys.stdout.buffer, sys.stderr
    messages: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:  # On a thread, so that the sender never waits.
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(sys.stdin.buffer))
        os._exit(0)  # The sender has gone.

    def batch() -> Pictures:
        return [messages.get() for _ in range(max(messages.qsize(), 1))]

    Thread(target=listen, daemon=True).start()
    try:
        fonts = _weasyprint().text.fonts.FontConfiguration()
        _typeset(_rehearsal(), (), fonts)
        pickle.dump(_typeset(messages.get(), iter(batch, None), fonts), answer)
        answer.flush()
    finally:
        os._exit(0)  # An orderly exit would wait for the thread's hold on standard input.


def start_worker() -> None:
    """Start the process that will typeset the next PDF. The sooner, the more time it saves."""
    if _waiting or not sys.executable:
        return
    with suppress(OSError):
        worker = subprocess.Popen(
            [sys.executable, "-P", "-c", _WORKER, str(Path(__file__).parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        _waiting.append(worker)
        atexit.register(_stop, worker)


def _stop(worker: subprocess.Popen[bytes]) -> None:
    worker.kill()
    with suppress(OSError, ValueError):
        worker.communicate()


def _send(worker: subprocess.Popen[bytes], message: object) -> None:
    assert worker.stdin is not None
    with suppress(OSError):
        pickle.dump(message, worker.stdin)
        worker.stdin.flush()


def to_pdf(
    html: str, pictures: Callable[[], Pictures] = tuple, meanwhile: Callable[[], object] = tuple
) -> bytes:
    """The PDF of a page whose blanks `pictures` fills. `meanwhile` is work for the wait."""
    if _waiting:
        worker = _waiting.pop()
        assert worker.stdout is not None
        try:
            _send(worker, html)
            for picture in pictures():
                _send(worker, picture)
            meanwhile()
            with suppress(EOFError, pickle.UnpicklingError):
                return pickle.load(worker.stdout)
        finally:
            _stop(worker)
    # If the worker failed, as it does without Pango, the cause shows here.
    return _typeset(html, [list(pictures())])
