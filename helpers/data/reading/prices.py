"""Read daily bars from the files and frames that people have."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd
from joblib import cpu_count

from helpers.data.adjust import adjust
from helpers.data.cache import cached_prices
from helpers.data.calendars import require_daily
from helpers.data.reading.files import UNREADABLE, File, data_files, files_on_disk
from helpers.data.reading.header import NotPrices
from helpers.data.reading.joining import join_parts
from helpers.data.reading.names import Renames, checked_renames, simplify, unknown_names
from helpers.data.reading.parts import Part, read_part
from helpers.data.reading.tables import Table, frame_table, read_tables
from helpers.panel import MIN_STOCKS

Source: TypeAlias = str | Path | pd.DataFrame
FRAME = "DataFrame"  # What reports and errors call a source that has no name.
PASSED_OVER = "Passed over"
THREADS = min(cpu_count(), 4)


class Skipped(NamedTuple):
    """A table that gave no bars."""

    source: str
    reason: str
    damaged: bool


def read_prices(path: Source, columns: Renames | None = None) -> pd.DataFrame:
    """Read daily bars, and apply the splits and dividends that they record.

    Bad bars and unrecorded splits stay in: `load_market` deals with those. A file with no prices
    is passed over, and named in a printed line. data/README.md lists the formats.

    Parameters
    ----------
    path : a file, a zip, a folder or a DataFrame.
    columns : your names for columns that aren't recognised, mapped to ours, or to None to ignore
        them: `{"Kurs": "close"}`.

    Returns
    -------
    Those of `open high low close volume` that the source has, by (`date`, `ticker`), sorted.
    Volume is rescaled with the prices, so that close × volume is the money traded.

    Examples
    --------
    >>> table = pd.DataFrame({"Tag": ["2024-01-02"], "Kurs": ["1.234,5"], "Symbol": ["ACME"]})
    >>> read_prices(table, columns={"Tag": "date", "Kurs": "close"})["close"].to_dict()
    {(Timestamp('2024-01-02 00:00:00'), 'ACME'): 1234.5}
    """
    prices, notes = read_with_notes(path, columns)
    for note in notes:
        if note.startswith(PASSED_OVER):
            print(note)
    return prices


def read_with_notes(source: Source, columns: Renames | None) -> tuple[pd.DataFrame, list[str]]:
    """The prices, and the report's lines on how they were read."""
    renames = checked_renames(columns)
    if isinstance(source, pd.DataFrame | pd.Series):
        table = frame_table(pd.DataFrame(source))
        return _assemble([_read_table(table, FRAME, FRAME, renames)], renames, FRAME)
    path = Path(source).expanduser().resolve()
    return cached_prices(path, files_on_disk(path), renames, partial(_read, path, renames))


def _read(path: Path, renames: Renames) -> tuple[pd.DataFrame, list[str]]:
    with data_files(path) as files, ThreadPoolExecutor(THREADS) as pool:
        files = [file for file in files if not file.holds_sectors]
        by_file = pool.map(partial(_read_file, renames=renames), files)
        outcomes = [outcome for of_file in by_file for outcome in of_file]
    return _assemble(outcomes, renames, path.name)


def _read_file(file: File, renames: Renames) -> list[Part | Skipped]:
    outcomes = []
    try:
        for table in read_tables(file):
            source = f"{file.name}: sheet {table.sheet}" if table.sheet else str(file.name)
            outcomes.append(_read_table(table, source, table.sheet or file.stem, renames))
    except UNREADABLE as error:
        outcomes.append(Skipped(str(file.name), str(error), damaged=True))
    return outcomes


def _read_table(table: Table, source: str, title: str, renames: Renames) -> Part | Skipped:
    try:
        return read_part(table, source, title, renames)
    except NotPrices as reason:
        return Skipped(source, str(reason), damaged=False)
    except UNREADABLE as error:
        return Skipped(source, str(error), damaged=True)


def _assemble(
    outcomes: list[Part | Skipped], renames: Renames, name: str
) -> tuple[pd.DataFrame, list[str]]:
    parts, skipped = _sort_out(outcomes)
    damaged = [table for table in skipped if table.damaged]
    if damaged or not parts:
        raise ValueError("\n".join(_listing(damaged or skipped)) or f"{name} holds no price files.")
    seen = {simplify(column) for part in parts for column in part.layout.names}
    if absent := [theirs for theirs in renames if simplify(theirs) not in seen]:
        raise ValueError(f"columns names {absent}, but {name} has no such column.")

    notes = _column_notes(parts, renames)
    changes = sum((part.changes for part in parts), Counter[str]())
    notes += [f"{change}: {count:,}." for change, count in changes.items()]
    notes += [f"{PASSED_OVER} {line}" for line in _listing(skipped)]

    bars = join_parts(parts)
    if "close" not in bars and "adj_close" not in bars:
        raise ValueError(f"{name} has {' and '.join(bars)} for each stock, but no closes.")
    require_daily(bars, name)
    prices, adjustments = adjust(bars)
    return prices, notes + adjustments


def _sort_out(outcomes: list[Part | Skipped]) -> tuple[list[Part], list[Skipped]]:
    """Unlabelled columns of numbers are closes, unless they are a small table among real bars."""
    parts = [outcome for outcome in outcomes if isinstance(outcome, Part)]
    skipped = [outcome for outcome in outcomes if isinstance(outcome, Skipped)]
    labelled = [part for part in parts if not part.layout.assumed and "close" in part.numbers]
    stocks = {ticker for part in labelled for ticker in part.tickers}
    kept = []
    for part in parts:
        is_main_table = len(part.tickers) >= max(len(stocks), MIN_STOCKS)
        if part.layout.assumed and stocks and not is_main_table:
            skipped.append(Skipped(part.source, "nothing says that it holds closes.", False))
        else:
            kept.append(part)
    return kept, skipped


def _listing(tables: list[Skipped]) -> list[str]:
    """A line for each reason, naming every table that has it."""
    sources: dict[str, list[str]] = {}
    for table in tables:
        sources.setdefault(table.reason, []).append(table.source)
    return [f"{', '.join(names)}: {reason}" for reason, names in sources.items()]


def _column_notes(parts: list[Part], renames: Renames) -> list[str]:
    """Which columns were used for what, in a line for each different header."""
    headers = Counter(_describe(part, renames) for part in parts)
    if len(headers) == 1:
        return [f"Columns: {description}" for description in headers]
    return [f"Columns in {count:,} table(s): {text}" for text, count in headers.most_common()]


def _describe(part: Part, renames: Renames) -> str:
    names, groups = part.layout.names, part.layout.groups
    if "" not in groups:
        fields = dict.fromkeys(
            role for roles in groups.values() for role in roles if role != "date"
        )
        return f"the dates, and for each stock {', '.join(fields)}."
    used = []
    for role, position in groups[""].items():
        name = names[position].strip()
        role = role.removeprefix("signed_")
        if role != "sector" and (role != "time" or position != groups[""]["date"]):
            used.append(role if simplify(name) == simplify(role) else f"{role} from {name!r}")
    unknown = ", ".join(repr(name.strip()) for name in unknown_names(names, renames))
    return f"{', '.join(used)}." + (f" Not recognised: {unknown}." if unknown else "")
