"""Write files whole or not at all, and keep prices that were slow to read."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd

from helpers.data.home import home_folder
from helpers.panel import BAR


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a private path, and move it to `target` in one step if the block succeeds."""
    target = target.resolve()  # A link stays a link.
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".part-", dir=target.parent) as folder:
        draft = Path(folder) / f"draft-{target.name}"  # A search by name must not find it.
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def cached_prices(path: Path, files: list[Path], read: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """Return `read()`, from the cache unless `files` or the code that reads them changed."""
    entry = home_folder() / ".cache" / f"{_digest(path)}.npz"
    stats = {str(file): file.stat() for file in [*files, *Path(__file__).parent.rglob("*.py")]}
    state = _digest(sorted((n, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for n, s in stats.items()))
    # An .npz file has checksums. Whatever is wrong with one, the cure is to read the source.
    with suppress(Exception), entry.open("rb") as stream, np.load(stream) as saved:
        if saved["state"] == state:
            levels, names = [saved["dates"], saved["tickers"]], ["date", "ticker"]
            index = pd.MultiIndex(levels, [saved["day"], saved["stock"]], names=names)
            return pd.DataFrame(saved["bars"].T, index, BAR, copy=False)
    prices = read()
    (dates, tickers), (day, stock) = prices.index.levels, prices.index.codes
    arrays = {"dates": dates, "tickers": tickers.to_numpy(str), "day": day, "stock": stock}
    with suppress(OSError), replacing(entry) as draft:  # A read-only home only costs time.
        np.savez(draft, state=state, bars=prices.to_numpy().T, **arrays)
    return prices


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
