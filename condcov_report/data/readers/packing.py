"""Compressed files."""

import bz2
import gzip
import lzma
import mmap
from collections.abc import Callable
from pathlib import Path
from zipfile import ZipFile

import pyarrow as pa

from ...errors import InputError
from .names import named_or_only

_MAPPED_FROM = 1 << 22  # Copying a larger file into memory takes a fifth as long as parsing it.


def unzstd(content: bytes) -> bytes:
    return pa.input_stream(pa.py_buffer(content), compression="zstd").read()


_UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zst": unzstd,
}


def unpacked(path: Path, member: str | None) -> memoryview:
    """A file's content, uncompressed as its extension says. `member` names one in an archive."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with ZipFile(path) as archive:
            files = [file for file in archive.namelist() if not file.endswith("/")]
            own = {file: file for file in files if not Path(file).name.startswith(".")}
            return memoryview(archive.read(named_or_only(own, member, "file")))
    if member is not None:
        raise InputError("--sheet means nothing for this kind of file: leave it out.")
    if suffix in _UNPACKERS or path.stat().st_size < _MAPPED_FROM:
        return memoryview(_UNPACKERS.get(suffix, bytes)(path.read_bytes()))
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
