"""Quandl's WIKI prices for 2013 to 2017, with sectors."""

import hashlib
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from helpers.data.cache import replacing
from helpers.data.download import fetch
from helpers.data.reading.files import require_size
from helpers.data.reading.prices import read_with_notes
from helpers.panel import BAR

PRICES_URL = (
    "https://www.kaggle.com/api/v1/datasets/download/"
    "marketneutral/quandl-wiki-prices-us-equites?datasetVersionNumber=1"
)
PRICES_SHA256 = "ca7fb174c7948db85638917d25ff65d438e27d5cb23675da784c54db01e3d003"  # Of the CSV.
SECTORS_URL = (
    "https://raw.githubusercontent.com/stefan-jansen/machine-learning-for-trading/"
    "f652d79ab2f137d75d554af2cc437a5512b16069/data/us_equities_meta_data.csv"
)
SECTORS_SHA256 = "a02f64424409b62839cf54064efcf070f7b1a68b64761932bfaaa68e6a1eb932"
FIRST, LAST = date(2013, 1, 1), date(2017, 12, 31)
TYPES = {"ticker": "string", "date": "date32"} | dict.fromkeys([*BAR, "adj_close"], "double")


def wiki_prices(folder: Path) -> tuple[pd.DataFrame, list[str]]:
    """Read the prices kept in `folder`, after fetching whatever it lacks, `sectors.csv` too."""
    copy = folder / f"prices_{FIRST.year}_{LAST.year}.parquet"
    try:
        prices, notes = read_with_notes(copy, None)
    except (FileNotFoundError, ValueError):
        archive = folder.parent / "downloads" / "WIKI_PRICES.zip"
        fetch(PRICES_URL, archive, lambda path: _convert(path, copy))
        prices, notes = read_with_notes(copy, None)

    sectors = folder / "sectors.csv"
    if not sectors.exists():  # One that is there may have been edited, and is the user's.
        try:
            fetch(SECTORS_URL, sectors, _check_sectors, retry=False)
        except OSError as error:
            notes.append(f"There are no sectors this time. {error}")
    return prices, notes


def _convert(archive: Path, copy: Path) -> None:
    """Stream the CSV out of the zip, and save the wanted years if its hash is right."""
    options = pa.csv.ConvertOptions(column_types=TYPES, include_columns=list(TYPES))
    wanted = (pc.field("date") >= FIRST) & (pc.field("date") <= LAST)
    with zipfile.ZipFile(archive) as opened:
        member = max(opened.infolist(), key=lambda m: m.file_size, default=None)
        if member is None:
            raise ValueError("the zip is empty.")
        require_size(member.file_size)
        with opened.open(member) as stream:
            header = stream.readline()
            digest, tables = hashlib.sha256(header), []
            while block := stream.read(2**24) + stream.readline():
                digest.update(block)
                table = pa.csv.read_csv(pa.BufferReader(header + block), convert_options=options)
                tables.append(table.filter(wanted))
    _require_hash(digest.hexdigest(), PRICES_SHA256)
    with replacing(copy) as draft:
        pq.write_table(pa.concat_tables(tables), draft, write_page_checksum=True)


def _check_sectors(path: Path) -> None:
    _require_hash(hashlib.sha256(path.read_bytes()).hexdigest(), SECTORS_SHA256)


def _require_hash(found: str, expected: str) -> None:
    if found != expected:
        raise ValueError(
            f"it is not the expected file: its SHA-256 hash is {found}, not {expected}."
        )
