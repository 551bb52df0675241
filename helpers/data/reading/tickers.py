"""Decide which stock each row belongs to, and what to call it."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from helpers.data.reading.names import NAMES
from helpers.data.reading.numbers import distinct_text

PREFIXES, SUFFIXES = "|".join(NAMES["file_prefixes"]), "|".join(NAMES["file_suffixes"])
SECOND_COPY = r" ?\(\d+\)"
DECORATED = re.compile(
    rf"(?:(?:{PREFIXES})[_-])?(.+?)(?:,?[_ -](?:{SUFFIXES}))?(?:{SECOND_COPY})?$"
)


def ticker_in_title(source: str, title: str) -> str:
    """The ticker in a file's or a sheet's name, less the vendor's decoration."""
    if partition := re.search(r"(?i)(?:ticker|symbol)=([^/]+)/", source):
        return partition[1].upper()
    title = re.sub(r"_([A-Z]{2})_D\b", r".\1", title.strip().upper())  # Stooq's acme_us_d.
    ticker = DECORATED.sub(r"\1", title, count=1).removesuffix(".US")
    if re.fullmatch(r"\d{10,}", ticker):
        raise ValueError(
            "its name is a time of download, and nothing in it gives the ticker. "
            "Rename it after the ticker, as in ACME.csv, or add a ticker column."
        )
    return ticker


def stated_tickers(cells: pa.ChunkedArray, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The tickers in a column, and each row's position among them."""
    distinct, position = distinct_text(cells)
    # An apostrophe in front tells a spreadsheet that 0700 is text.
    spelt = [text.upper().removeprefix("'").removesuffix(".US") for text in distinct.to_pylist()]
    if "" in spelt:
        raise ValueError(f"row {rows[(position == spelt.index('')).argmax()]} has no ticker.")
    number, tickers = pd.factorize(np.array(spelt, dtype=object))
    return list(tickers), number.astype(np.int32)[position]


def join_renamed(
    tickers: list[str], stock: np.ndarray, day: np.ndarray, close: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Make one stock, under its later name, of two where the second carries on from the first.

    Among many stocks that can be chance, so there the names must also begin with the same word.
    """
    bars = pd.DataFrame({"stock": stock, "day": pd.factorize(day.view("i8"), sort=True)[0]})
    days = bars.groupby("stock")["day"]
    first_row, last_row = days.idxmin().to_numpy(), days.idxmax().to_numpy()
    first_day, last_day = days.min().to_numpy(), days.max().to_numpy()
    alone = (last_day - first_day + 1).sum() == last_day.max() + 1

    successor = np.arange(len(tickers))
    for old in np.argsort(-last_day):
        for new in np.flatnonzero(first_day == last_day[old] + 1):
            before, after = close[last_row[old]], close[first_row[new]]
            adjoining = day[first_row[new]] - day[last_row[old]] <= np.timedelta64(7, "D")
            same_word = tickers[old].split()[0] == tickers[new].split()[0]
            if adjoining and before / 1.1 < after < before * 1.1 and (alone or same_word):
                successor[old] = successor[new]
    kept, number = np.unique(successor, return_inverse=True)
    return [tickers[at] for at in kept], number.astype(np.int32)[stock]


def names_of_ids(aliases: dict[str, tuple[np.datetime64, str]]) -> dict[str, str]:
    """Call each permanent number by its last ticker. Earlier holders add their number."""
    names: dict[str, str] = {}
    taken = set()
    for number, (_, ticker) in sorted(aliases.items(), key=lambda item: item[1], reverse=True):
        names[number] = f"{ticker}.{number}" if ticker in taken else ticker
        taken.add(ticker)
    return names
