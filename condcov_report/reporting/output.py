"""Files are written whole or not at all, and never over an input."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError, suggestion

SUFFIXES = (".html", ".pdf", ".json", ".rds")
PathLike = str | os.PathLike[str]


def check_outputs(paths: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> list[Path]:
    """The paths of reports to write, or an error that can be raised before any long work."""
    outputs = [Path(path).expanduser() for path in paths]
    check_targets(outputs, inputs)
    for path in outputs:
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"Cannot tell the format of {str(path)!r}.{suggestion(path.suffix, SUFFIXES)} "
                f"End the name with one of {', '.join(SUFFIXES)}."
            )
    return outputs


def check_targets(paths: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    sources = [source for given in inputs if (source := Path(given).expanduser()).exists()]
    for path in paths:
        with _explained(path):
            target = path.resolve()
            if target.is_dir():
                raise InputError(f"{str(path)!r} is a folder. Name a file, such as report.html.")
            if target.exists() and any(map(target.samefile, sources)):
                raise InputError(
                    f"{str(path)!r} is an input of this analysis and would be overwritten. "
                    "Choose another name for the output."
                )
            folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(
                f"Cannot write {str(path)!r}: {str(folder)!r} is not a folder that you can write "
                "to. Choose another place."
            )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror}. Close any program that has it open, "
            "or choose another place."
        ) from error


@contextmanager
def _termination_deferred() -> Iterator[None]:
    """Let SIGTERM unwind the block, so that it cleans up, and only then end the process."""
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield  # Only the main thread can handle signals, and a program's own handler stays.
        return
    received = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second one must not cut the cleaning short.
            raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if received:
            signal.raise_signal(signal.SIGTERM)


@_termination_deferred()
def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its target, and only then move them all into place."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            target = path.resolve()  # A symbolic link stays one.
            with _explained(path):
                target.parent.mkdir(parents=True, exist_ok=True)
                draft = target.with_name(f".{secrets.token_hex(8)}.part")
                staged[draft] = target
                with draft.open("xb") as file:
                    if target.exists():
                        shutil.copymode(target, draft)  # A private report stays private.
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
        for draft, target in staged.items():
            with _explained(target):
                draft.replace(target)
    finally:
        for draft in staged:
            draft.unlink(missing_ok=True)
