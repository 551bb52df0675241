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

from pyarrow import ArrowException
from python_calamine import CalamineError

MAX_BYTES = 2_500_000_000  # Unpacked. The whole WIKI table fits.
UNREADABLE = (
    ValueError, OSError, EOFError, RuntimeError, csv.Error, zipfile.BadZipFile, zlib.error,
    ArrowException, CalamineError,
)  # fmt: skip
# Anything else is taken for data, so that a price file is never passed over in silence.
STRAY = re.compile(
    r"(^|/)(\.(?!\.?/)|~\$|__MACOSX|(readme|licen[cs]e|notes|_SUCCESS)(\.\w+)?$)"
    r"|\.(md|pdf|docx|png|jpe?g|py|ipynb|log|ini|lnk)$|(^|/)thumbs\.db$",
    re.IGNORECASE,
)


class File(NamedTuple):
    name: PurePosixPath  # Relative to what the user named.
    size: int
    open: Callable[[], IO[bytes]]


def files_on_disk(path: Path) -> list[Path]:
    """`path` itself, or the files at any depth below it that aren't strays."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return [path]
    inside = (p for p in sorted(path.iterdir()) if not STRAY.search(p.name))
    return [file for entry in inside for file in files_on_disk(entry)]


@contextmanager
def data_files(path: Path, sectors: bool = False) -> Iterator[list[File]]:
    """The price files under `path`, or the sector files, with the members of zips among them."""
    with ExitStack() as archives:
        files = []
        for file in files_on_disk(path):
            name = PurePosixPath(
                file.relative_to(path if path.is_dir() else path.parent).as_posix()
            )
            if name.suffix.lower() != ".zip":
                files.append(File(name, file.stat().st_size, partial(_open_binary, file)))
                continue
            with naming(name):
                archive = archives.enter_context(zipfile.ZipFile(file))
            for member in archive.infolist():
                if not member.is_dir() and not STRAY.search(member.filename):
                    inner = PurePosixPath(f"{name}/{member.filename}")
                    files.append(File(inner, member.file_size, partial(archive.open, member)))
        with naming(path.name):
            require_size(sum(file.size for file in files))
        yield [file for file in files if (file.name.stem.lower() == "sectors") == sectors]


def _open_binary(file: Path) -> IO[bytes]:
    return file.open("rb")


def require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{size:,} bytes, unpacked, is over the limit of {MAX_BYTES:,}.")


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put a file's name in front of whatever goes wrong in reading it."""
    try:
        yield
    except UNREADABLE as error:
        raise ValueError(f"{name}: {error}") from None
