"""Read one table's rows as bars, with their tickers."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from helpers.data.histories import Histories
from helpers.data.reading.dates import read_dates
from helpers.data.reading.files import naming
from helpers.data.reading.header import Layout, NotPrices
from helpers.data.reading.layout import find_layout
from helpers.data.reading.lookalikes import (
    ask_about_adjusted,
    differs_from_close,
    follows_close,
    sounds_adjusted,
)
from helpers.data.reading.names import (
    NAMES,
    NUMBERS,
    Renames,
    Roles,
    unknown_names,
)
from helpers.data.reading.numbers import distinct_text, read_numbers, to_numbers
from helpers.data.reading.tables import Block, Table
from helpers.data.reading.tickers import join_renamed, stated_tickers, ticker_in_title
from helpers.panel import BAR

LABELS = ["date", "time", "ticker", "id", "name", "series"]
SAMPLE_ROWS = 5000


@dataclass
class Part:
    """The bars of one table. Row i is of `tickers[stock[i]]`, on `day[i]`."""

    source: str
    layout: Layout
    tickers: list[str]
    stock: np.ndarray
    day: np.ndarray
    row: np.ndarray
    numbers: dict[str, np.ndarray]
    named_by_file: bool
    # For stocks known by a permanent number: the last day with a ticker, and that ticker.
    aliases: dict[str, tuple[np.datetime64, str]]
    off_midnight: list[str]  # Tickers that trade every day, with stamps late in the day.
    changes: Counter[str]  # What was done in reading, and how often, for the report.


def read_part(table: Table, source: str, title: str, renames: Renames) -> Part:
    """`source` is what messages call the table, and `title` its file's or sheet's bare name."""
    layout = find_layout(table.head, title, renames)
    cells = _read_cells(table, layout, renames)
    shares = _only_shares(cells)
    changes = Counter({"Rows left out, as their series isn't of shares": len(cells) - len(shares)})
    labels = {role: shares[role] for role in LABELS if role in shares.column_names}
    numbers = {role: shares[role].to_numpy() for role in NUMBERS if role in shares.column_names}
    row = shares["row"].to_numpy()
    if "signed_close" in numbers:
        numbers = _from_quotes(numbers)

    key = next((role for role in ("id", "ticker", "name") if role in labels), None)
    if key == "name" and str(labels["name"][0]).isdigit():
        key = None  # A vendor's number for something, and no name.
    if key:
        tickers, stock = stated_tickers(labels[key], row)
    else:
        tickers, stock = [ticker_in_title(source, title)], np.zeros(len(row), np.int32)
    dates = read_dates(labels["date"], labels.get("time"), stock, row)
    changes["Dates moved on a day, as they were local midnights written in UTC"] = dates.moved
    off_midnight = [tickers[number] for number in dates.unsure_stocks]

    aliases = {}
    if key == "id" and "ticker" in labels:
        aliases = _last_tickers(labels["ticker"], np.take(tickers, stock), dates.days)
    elif key in ("ticker", "name") and "" in layout.groups and len(tickers) > 1:
        count = len(tickers)
        tickers, stock = join_renamed(tickers, stock, dates.days, numbers["close"])
        changes["Changes of name, after which a stock keeps its history"] = count - len(tickers)
    return Part(
        source=source,
        layout=layout,
        tickers=tickers,
        stock=stock,
        day=dates.days,
        row=row,
        numbers=numbers,
        named_by_file=not key,
        aliases=aliases,
        off_midnight=off_midnight,
        changes=changes,
    )


def _only_shares(cells: pa.Table) -> pa.Table:
    """Leave out the other series of each firm whose shares are in the table."""
    if "series" not in cells.column_names:
        return cells
    is_share = np.array(pc.is_in(_trimmed(cells["series"]), pa.array(NAMES["share_series"])))
    has_tickers = "ticker" in cells.column_names
    firm = distinct_text(cells["ticker"])[1] if has_tickers else np.zeros(len(cells), int)
    has_shares = np.bincount(firm, is_share) > 0
    return cells.filter(is_share | ~has_shares[firm])


def _read_cells(table: Table, layout: Layout, renames: Renames) -> pa.Table:
    """One long table with a column per role: labels as they were written, and numbers as floats."""
    doubtful = _maybe_adjusted(layout, renames)
    wanted = dict.fromkeys(doubtful, "string")
    for roles in layout.groups.values():
        wanted |= {at: "double" if role in NUMBERS else "string" for role, at in roles.items()}
    pieces = []
    for block in table.blocks(layout.header_row, wanted):
        for ticker, roles in layout.groups.items():
            with naming(ticker) if ticker else nullcontext():
                piece = _one_group(block, roles)
            if ticker:
                piece = piece.append_column("ticker", pa.repeat(ticker, len(piece)))
            if len(piece):
                pieces.append(piece)
        if doubtful:
            _require_no_adjusted_close(block, layout.groups[""], doubtful)
            doubtful = {}
    if not pieces:
        raise NotPrices("it has a header but no prices.")
    return pa.concat_tables(pieces, promote_options="default")


def _one_group(block: Block, roles: Roles) -> pa.Table:
    columns = {role: block.cells[at] for role, at in roles.items()}
    to_convert = {role: columns[role] for role in NUMBERS if role in columns}
    numbers = read_numbers(to_convert, block.rows, block.separator)

    # Blank rows and Yahoo's rows of `null` go. A split or a delisting may come with no prices.
    has_content = np.zeros(len(block.rows), dtype=bool)
    for role, values in numbers.items():
        if role in (*BAR, "signed_close", "adj_close", "delisting_return"):
            has_content |= ~np.isnan(values)
        elif role == "split":
            has_content |= (values > 0) & (values != 1)
        elif role in ("dividend", "included_dividend"):
            has_content |= values > 0
    labels = {role: columns[role] for role in LABELS if role in columns}
    piece = pa.table(labels | numbers | {"row": block.rows})
    return piece if has_content.all() else piece.filter(has_content)


def _maybe_adjusted(layout: Layout, renames: Renames) -> dict[int, str]:
    """The unknown columns, by position, of a table in which no adjusted close was found."""
    if layout.assumed or any("adj_close" in roles for roles in layout.groups.values()):
        return {}
    used = {at for roles in layout.groups.values() for at in roles.values()}
    unknown = unknown_names([n for at, n in enumerate(layout.names) if at not in used], renames)
    for name in filter(sounds_adjusted, unknown):
        raise ask_about_adjusted(name)
    if "close" not in layout.groups.get("", {}):
        return {}
    return {layout.names.index(name): name for name in unknown}


def _require_no_adjusted_close(block: Block, roles: Roles, doubtful: dict[int, str]) -> None:
    sample = {at: cells[:SAMPLE_ROWS] for at, cells in block.cells.items()}
    close_at, key_at = roles["close"], roles.get("id", roles.get("ticker", roles.get("name")))
    mark = "." if np.isfinite(to_numbers(sample[close_at], ".")).any() else ","
    close = to_numbers(sample[close_at], mark)
    stock = np.zeros(len(close), int) if key_at is None else distinct_text(sample[key_at])[1]
    histories = Histories(stock)
    for at, name in doubtful.items():
        if follows_close(to_numbers(sample[at], mark), close, histories):
            values, all_closes = (to_numbers(block.cells[i], mark) for i in (at, close_at))
            if differs_from_close(values, all_closes):
                raise ask_about_adjusted(name)


def _from_quotes(numbers: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """On a day with no trade CRSP gives the quotes' midpoint, negated, and no open."""
    signed = numbers.pop("signed_close")
    numbers["close"] = np.abs(signed)
    for role in numbers.keys() & {"open", "high", "low"}:
        price = np.abs(numbers[role])
        numbers[role] = np.where((signed < 0) & ~(price > 0), -signed, price)
    return numbers


def _last_tickers(
    tickers: pa.ChunkedArray, ids: np.ndarray, day: np.ndarray
) -> dict[str, tuple[np.datetime64, str]]:
    rows = pd.DataFrame({"id": ids, "day": day, "ticker": _trimmed(tickers).to_pandas()})
    last = rows[rows["ticker"] != ""].sort_values("day").groupby("id").last()
    return {bar.Index: (bar.day, bar.ticker.upper()) for bar in last.itertuples()}


def _trimmed(cells: pa.ChunkedArray) -> pa.Array:
    distinct, position = distinct_text(cells)
    return distinct.take(position)
