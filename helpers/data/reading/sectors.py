"""Read the sector of each ticker."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from helpers.data.reading.files import data_files, naming
from helpers.data.reading.names import find_roles
from helpers.data.reading.numbers import BLANKS
from helpers.data.reading.tables import Table, read_tables


def read_sectors(path: Path | None, tickers: pd.Index) -> pd.Series:
    """The sectors that `sectors.csv` gives to any of `tickers`.

    It may be in the folder or zip `path`, or beside that file. Vendors write BRK.B, BRK-B, BRK_B
    or BRK/B, so these match where the exact ticker isn't listed.
    """
    listed = _sectors_in(path) if path else {}
    if path and not listed and path.is_file():
        for neighbour in path.parent.glob("[Ss][Ee][Cc][Tt][Oo][Rr][Ss].*"):
            listed |= _sectors_in(neighbour)
    loose = {_loose(ticker): sector for ticker, sector in listed.items()}
    sectors = [listed.get(ticker) or loose.get(_loose(ticker)) for ticker in tickers]
    return pd.Series(sectors, pd.Index(tickers, name="ticker"), "str", "sector").dropna()


def _sectors_in(path: Path) -> dict[str, str]:
    listed: dict[str, str] = {}
    spellings: dict[str, str] = {}  # "Energy" and "ENERGY" are one sector.
    with data_files(path, skip_packed_prices=True) as files:
        for file in (file for file in files if file.holds_sectors):
            with naming(file.name):
                for row, ticker, sector in (r for t in read_tables(file) for r in _rows(t)):
                    sector = spellings.setdefault(sector.lower(), sector)
                    if listed.setdefault(ticker, sector) != sector:
                        raise ValueError(
                            f"row {row} puts {ticker} in {sector}, "
                            f"but it is already in {listed[ticker]}."
                        )
    return listed


def _rows(table: Table) -> Iterator[tuple[int, str, str]]:
    """The number, ticker and sector of each row that gives one, if the table has those columns."""
    for header_row, names in enumerate(table.head):
        roles = find_roles(dict(enumerate(names)), {})
        ticker_at, sector_at = roles.get("ticker", roles.get("name")), roles.get("sector")
        if ticker_at is None or sector_at is None:
            continue
        for block in table.blocks(header_row, {ticker_at: "string", sector_at: "string"}):
            tickers, sectors = (block.cells[at].to_pylist() for at in (ticker_at, sector_at))
            for row, ticker, sector in zip(block.rows, tickers, sectors, strict=True):
                if str(sector).strip().lower() not in BLANKS:
                    yield row, str(ticker).strip().upper(), str(sector).strip()
        return
    if not table.sheet:  # A workbook may have other sheets.
        raise ValueError("there is no sector column beside a ticker column, in UTF-8 text.")


def _loose(ticker: str) -> str:
    return re.sub(r"[-_/ ]", ".", ticker).removesuffix(".US")
