"""Write files whole or not at all, and keep prices that were slow to read."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd

from helpers.data.home import home_folder
from helpers.panel import BAR

Reading = tuple[pd.DataFrame, list[str]]  # Prices, and notes on how they were read.


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Write a file so that it appears whole or not at all.

    Parameters
    ----------
    target : the file to make or replace. Its folder is made if need be.

    Returns
    -------
    A context that gives a private path, and moves that to `target` if the block succeeds.

    Examples
    --------
    >>> with replacing(Path("note.txt")) as draft:
    ...     _ = draft.write_text("whole")
    >>> Path("note.txt").read_text()
    'whole'
    """
    target = target.resolve()  # A link stays a link.
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".part-", dir=target.parent) as folder:
        draft = Path(folder) / f"draft-{target.name}"  # A search by name must not find it.
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def cached_prices(
    path: Path, files: list[Path], settings: object, read: Callable[[], Reading]
) -> Reading:
    """Return `read()`, from the cache unless `files`, `settings` or the reader have changed."""
    entry = home_folder() / ".cache" / f"{_digest(path)}.npz"
    reader = [*Path(__file__).parent.rglob("*.py"), *Path(__file__).parent.rglob("*.toml")]
    state = _digest([settings, sorted(map(_fingerprint, [*files, *reader]))])
    # An .npz file has checksums. Whatever is wrong with one, the cure is to read the source.
    with suppress(Exception), entry.open("rb") as stream, np.load(stream) as saved:
        if saved["state"] == state:
            levels, codes = [saved["dates"], saved["tickers"]], [saved["day"], saved["stock"]]
            index = pd.MultiIndex(levels, codes, names=["date", "ticker"])
            columns = {field: saved[field] for field in BAR if field in saved}
            prices = pd.DataFrame(columns, index, copy=False)
            prices.attrs = json.loads(str(saved["attrs"]))
            return prices, saved["notes"].tolist()

    prices, notes = read()
    (dates, tickers), (day, stock) = prices.index.levels, prices.index.codes
    rows = {"dates": dates, "tickers": tickers.to_numpy(str), "day": day, "stock": stock}
    columns = {field: column.to_numpy() for field, column in prices.items()}
    with suppress(OSError), replacing(entry) as draft:  # A read-only home only costs time.
        np.savez(draft, state=state, notes=notes, attrs=json.dumps(prices.attrs), **rows, **columns)
    return prices, notes


def _fingerprint(file: Path) -> tuple[str, int, int, int]:
    facts = file.stat()
    return str(file), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
