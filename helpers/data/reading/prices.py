"""Read daily bars from the files that people have."""

import re
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa

from helpers.data.cache import cached_prices
from helpers.data.reading.cells import distinct_text, to_days, with_numbers
from helpers.data.reading.columns import NUMBERS
from helpers.data.reading.files import File, data_files, files_on_disk, naming
from helpers.data.reading.tables import Blocks, read_tables
from helpers.data.splits import adjust
from helpers.panel import BAR

DECORATED = re.compile(
    r"(?:(?:DAILY_ADJUSTED|DAILY|HISTORICALDATA|WIKI|EOD|NASDAQ|NYSE|NYSEARCA|AMEX)[_-])?(.+?)"
    r"(?:_\d+Y|[_ -](?:DATA|DAILY|PRICES|HISTORY|STOCK PRICE HISTORY|HISTORICAL[_ ]DATA))?"
    r"(?: ?\(\d+\))?$"
)
Bars = dict[str, np.ndarray]


def read_prices(path: str | Path) -> pd.DataFrame:
    """Read a file, a zip or a folder as `open high low close volume` by (`date`, `ticker`), sorted.

    Dates are the exchange's own. Prices are adjusted where the file allows, and volume is rescaled
    so that close × volume is still the money traded. Bad bars stay in: `load_market` cleans.
    data/README.md lists the formats. A file that can't be read is an error, never skipped.
    """
    path = Path(path).expanduser().resolve()
    return cached_prices(path, files_on_disk(path), lambda: _read(path))


def _read(path: Path) -> pd.DataFrame:
    tickers: dict[str, int] = {}
    owners: dict[str, tuple[str, bool]] = {}
    parts, names, errors = [], [], []
    with data_files(path) as files:
        for file in files:
            try:
                for name, bars, found, stated in _tables(file):
                    for ticker in found:
                        owner, owner_stated = owners.setdefault(ticker, (name, stated))
                        if ticker in tickers and not (stated and owner_stated):
                            raise ValueError(
                                f"{owner} and {name} both hold {ticker}, going by a file's name. "
                                "Remove or rename one, or give both a ticker column."
                            )
                    codes = [tickers.setdefault(ticker, len(tickers)) for ticker in found]
                    bars["stock"] = np.array(codes, "i4")[bars["stock"]]
                    parts.append(bars)
                    names.append(name)
            except ValueError as error:
                errors.append(str(error))
    if len(errors) > 10:
        errors[10:] = [f"There are {len(errors) - 10:,} more such files."]
    if errors or not parts:
        raise ValueError("\n".join(errors) or f"{path} holds no price files.")
    bars = _joined(parts, names, list(tickers))
    if len(gaps := np.diff(bars.index.levels[0])) >= 20 and np.median(gaps) > np.timedelta64(
        5, "D"
    ):
        raise ValueError(f"{path.name}: these are weekly or monthly bars. Daily ones are needed.")
    return adjust(bars)


def _tables(file: File) -> Iterator[tuple[str, Bars, list[str], bool]]:
    """Each table's name, its bars, its tickers, and whether the table itself states them."""
    with naming(file.name):
        for sheet, blocks in read_tables(file, ["date", *BAR]):
            with naming(f"sheet {sheet}") if sheet else nullcontext():
                table = _one_table(blocks)
                stated = "ticker" in table.column_names
                bars, tickers = _bars(table, None if stated else _ticker(file.name, sheet))
            yield f"{file.name} {sheet}".strip(), bars, tickers, stated


def _one_table(blocks: Blocks) -> pa.Table:
    tables = [with_numbers(block) for block in blocks]
    if not sum(map(len, tables)):
        raise ValueError("it has a header but no prices.")
    return pa.concat_tables(tables, promote_options="default")


def _ticker(name: PurePosixPath, sheet: str) -> str:
    """The ticker in a file's or a sheet's name, less the vendor's decoration."""
    if partition := re.search(r"(?i)(?:ticker|symbol)=([^/]+)/", str(name)):
        return partition[1].upper()
    stem = re.sub(r"_([A-Z]{2})_D\b", r".\1", (sheet or name.stem).strip().upper())  # Stooq's.
    return DECORATED.sub(r"\1", stem, count=1).removesuffix(".US")


def _bars(table: pa.Table, ticker: str | None) -> tuple[Bars, list[str]]:
    bars = {
        name: table[name].to_numpy() for name in [*NUMBERS, "row"] if name in table.column_names
    }
    if empty := [name for name in BAR if np.isnan(bars[name]).all()]:
        raise ValueError(f"the {empty[0]} column has no values.")
    tickers, stock = [ticker or ""], np.zeros(len(table), "i4")
    if ticker is None:
        text, stock = distinct_text(table["ticker"])
        tickers = [name.upper().removesuffix(".US") for name in text.to_pylist()]
    if "" in tickers:
        raise ValueError(f"row {bars['row'][(stock == tickers.index('')).argmax()]} has no ticker.")
    day, stamp = to_days(table)
    if np.count_nonzero(np.bincount((day - day.min()).astype(int))) < len(pd.unique(stamp)):
        stamps = pd.DataFrame({"stock": stock, "day": day, "stamp": stamp}).drop_duplicates()
        if len(again := stamps.index[stamps.duplicated(["stock", "day"])]):
            raise ValueError(
                f"row {bars['row'][again[0]]} is a second time of day on {day[again[0]]}. "
                "These look like intraday bars, and daily ones are needed."
            )
    return bars | {"day": day.astype("i4"), "stock": stock}, tickers


def _joined(parts: list[Bars], names: list[str], tickers: list[str]) -> pd.DataFrame:
    """Sort all the bars into one frame. A repeated bar counts once, and must agree."""
    sizes = [len(part["row"]) for part in parts]

    def column(name: str) -> np.ndarray:
        pieces = zip(parts, sizes, strict=True)
        return np.concatenate([p.pop(name) if name in p else np.full(n, np.nan) for p, n in pieces])

    day, days = pd.factorize(column("day"), sort=True)
    rank, symbols = pd.factorize(pd.Index(tickers), sort=True)
    stock = rank[column("stock")]
    key = day * len(symbols) + stock
    order = np.argsort(key, kind="stable")
    repeats = np.flatnonzero(np.diff(key[order]) == 0)
    first, second, kept = order[repeats], order[repeats + 1], np.delete(order, repeats + 1)
    dates, bars = days.astype("M8[D]"), {}
    for name in [name for name in NUMBERS if any(name in part for part in parts)]:
        values = column(name)
        same = np.isclose(values[first], values[second], rtol=1e-9, atol=0, equal_nan=True)
        if not same.all():
            pair, rows = [first[same.argmin()], second[same.argmin()]], column("row")
            files = np.searchsorted(np.cumsum(sizes), pair, side="right")
            places = [f"{names[f]} (row {rows[i]})" for f, i in zip(files, pair, strict=True)]
            raise ValueError(
                f"{' and '.join(places)} are conflicting duplicates: they differ in {name} for "
                f"{symbols[stock[pair[0]]]} on {dates[day[pair[0]]]}."
            )
        bars[name] = values[kept]
    levels, codes = [dates.astype("M8[us]"), symbols], [day[kept], stock[kept]]
    return pd.DataFrame(bars, pd.MultiIndex(levels, codes, names=["date", "ticker"]), copy=False)
