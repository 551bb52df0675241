"""Read the sector of each ticker."""

import re
from pathlib import Path

import pandas as pd

from helpers.data.reading.cells import BLANKS
from helpers.data.reading.files import data_files, naming
from helpers.data.reading.tables import read_tables


def read_sectors(path: Path, tickers: pd.Index) -> pd.Series:
    """The sectors that `sectors.csv`, in a folder or zip, gives to any of `tickers`.

    Vendors write BRK.B, BRK-B, BRK_B or BRK/B, so these match where the exact ticker isn't listed.
    """
    listed: dict[str, str] = {}
    spellings: dict[str, str] = {}  # "Energy" and "ENERGY" are one sector.
    with data_files(path, sectors=True) as files:
        for file in files:
            with naming(file.name):
                tables = read_tables(file, ["ticker", "sector"])
                for row in (r for _, blocks in tables for b in blocks for r in b.to_pylist()):
                    ticker, sector = str(row["ticker"]).strip().upper(), str(row["sector"]).strip()
                    sector = spellings.setdefault(sector.lower(), sector)
                    if sector.lower() not in BLANKS and listed.setdefault(ticker, sector) != sector:
                        raise ValueError(
                            f"row {row['row']} puts {ticker} in {sector}, "
                            f"but it is already in {listed[ticker]}."
                        )
    loose = {_loose(ticker): sector for ticker, sector in listed.items()}
    sectors = [listed.get(ticker) or loose.get(_loose(ticker)) for ticker in tickers]
    return pd.Series(sectors, pd.Index(tickers, name="ticker"), "str", "sector").dropna()


def _loose(ticker: str) -> str:
    return re.sub(r"[-_/ ]", ".", ticker).removesuffix(".US")
