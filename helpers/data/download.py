"""Fetch a file once, and keep it only if it is sound."""

import io
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pooch

from helpers.data.cache import replacing
from helpers.data.french import read_french
from helpers.data.home import home_folder
from helpers.data.reading.files import UNREADABLE, require_size

TIMEOUT = 30  # Seconds of silence.
FRENCH_URL = "https://mba.tuck.dartmouth.edu/pages/faculty/ken.french/ftp"
FRENCH_FILES = (
    "17_Industry_Portfolios",
    "25_Portfolios_5x5",
    "F-F_Research_Data_5_Factors_2x3",
    "F-F_Momentum_Factor",
    "F-F_Research_Data_5_Factors_2x3_daily",
    "F-F_Momentum_Factor_daily",
)


class _LimitedFile(io.FileIO):
    def write(self, data: Any) -> int:
        require_size(self.tell() + len(data))
        return super().write(data)


def fetch(url: str, target: Path, check: Callable[[Path], object]) -> None:
    """Download `url`, unless `target` passes `check` already. A file that fails isn't kept."""
    with suppress(*UNREADABLE):
        check(target)
        return
    print(f"Downloading {target.name}", flush=True)
    download = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=TIMEOUT)
    try:
        with replacing(target) as draft:
            with _LimitedFile(draft, "w") as stream:
                download(url, stream, None)
            if target.suffix == ".zip" and not zipfile.is_zipfile(draft):
                raise ValueError("the server sent a web page or a cut-off file, not a whole zip.")
            check(draft)
    except UNREADABLE as error:
        raise OSError(f"Couldn't download {url}: {error}\nNothing was kept. Try again.") from None


def download_french(*names: str) -> Path:
    """Save files of Ken French's library, by default those the notebooks use. Return their folder.

    A name is that of the zip, less `_CSV.zip`. To get a newer vintage, delete the saved file.
    """
    folder = home_folder() / "french"
    for name in names or FRENCH_FILES:
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.()-]*", name):
            raise ValueError(f"{name!r} is not the name of a file, such as {FRENCH_FILES[0]!r}.")
        file = name.removesuffix(".zip").removesuffix("_CSV") + "_CSV.zip"
        fetch(f"{FRENCH_URL}/{file}", folder / file, read_french)
    return folder
