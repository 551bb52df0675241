"""List the data files in a file, a zip or a folder. Nothing is unpacked to disk."""

import csv
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import pyarrow as pa
from python_calamine import CalamineError

from helpers.data.home import OWN_FILES, home_folder

MAX_BYTES = 2_500_000_000  # Unpacked. The whole WIKI table fits.
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
COMPRESSED = (".gz", ".bz2", ".zst")
UNREADABLE = (
    ValueError,
    OSError,
    EOFError,
    RuntimeError,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
    pa.ArrowException,
    CalamineError,
)
# Anything else is opened, so that a price file is never passed over in silence.
STRAY = re.compile(
    r"(^|/)(\.(?!\.?/)|~\$|__MACOSX|(readme|licen[cs]e|notes|_SUCCESS)(\.\w+)?$)"
    r"|\.(md|pdf|docx|png|jpe?g|py|ipynb|log|ini|lnk)$|(^|/)thumbs\.db$",
    re.IGNORECASE,
)


class File(NamedTuple):
    name: PurePosixPath  # Relative to what the user named.
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def stem(self) -> str:
        """The name without its ending, and without `.gz` after that."""
        compressed = self.name.suffix.lower() in COMPRESSED
        return (self.name.with_suffix("") if compressed else self.name).stem

    @property
    def is_workbook(self) -> bool:
        return self.name.suffix.lower() in WORKBOOKS

    @property
    def holds_sectors(self) -> bool:
        return self.stem.lower() == "sectors"


def files_on_disk(path: Path) -> list[Path]:
    """`path` itself, or the files at any depth below it that aren't strays or our own."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return [path]
    ours = OWN_FILES if path == home_folder() else ()
    found = []
    for entry in sorted(path.iterdir()):
        if not STRAY.search(entry.name) and entry.name not in ours:
            found += files_on_disk(entry)
    return found


@contextmanager
def data_files(path: Path, skip_packed_prices: bool = False) -> Iterator[list[File]]:
    """The files under `path`, with the members of zips among them.

    Sizing a compressed file means unpacking it, which a search for sectors can skip.
    """
    top = path if path.is_dir() else path.parent
    with ExitStack() as archives:
        files: list[File] = []
        for file in files_on_disk(path):
            name = PurePosixPath(*file.parts[len(top.parts) :])
            with naming(name):
                if name.suffix.lower() == ".zip":
                    files += _members(archives.enter_context(zipfile.ZipFile(file)), name)
                elif name.suffix.lower() in COMPRESSED:
                    unpack = partial(pa.input_stream, file)
                    if not skip_packed_prices or File(name, 0, unpack).holds_sectors:
                        files.append(File(name, _unpacked_size(unpack), unpack))
                else:
                    files.append(File(name, file.stat().st_size, partial(_open_binary, file)))
        with naming(path.name):
            require_size(sum(file.size for file in files))
        yield files


def _members(archive: zipfile.ZipFile, name: PurePosixPath) -> Iterator[File]:
    for member in archive.infolist():
        if not member.is_dir() and not STRAY.search(member.filename):
            inner = PurePosixPath(f"{name}/{member.filename}")
            yield File(inner, member.file_size, partial(archive.open, member))


def _unpacked_size(unpack: Callable[[], IO[bytes]]) -> int:
    """Unlike a zip, a compressed file doesn't state its size."""
    size = 0
    with unpack() as stream:
        while block := stream.read(2**20):
            size += len(block)
            require_size(size)
    return size


def _open_binary(file: Path) -> IO[bytes]:
    return file.open("rb")


def require_size(size: int, limit: int | None = None) -> None:
    limit = limit or MAX_BYTES
    if size > limit:
        raise ValueError(f"{size:,} bytes, unpacked, is over the limit of {limit:,}.")


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put a file's name in front of whatever goes wrong in reading it."""
    try:
        yield
    except UNREADABLE as error:
        raise ValueError(f"{name}: {error}") from None
