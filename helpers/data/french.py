"""Find and read the files of Ken French's data library."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from helpers.data.home import home_folder
from helpers.data.reading.files import WORKBOOKS, File, data_files, naming, require_size
from helpers.data.reading.tables import sheets_as_csv

MAX_BYTES = 100_000_000  # Unpacked.
MISSING_CODES = [-99.99, -999]
# By the number of digits in a date: its format, its frequency, and the title of an untitled table.
DATES = {8: ("%Y%m%d", "D", "Daily"), 6: ("%Y%m", "M", "Monthly"), 4: ("%Y", "Y", "Annual")}
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d\d?)?")
UNFINISHED = re.compile(r"\.part-|.*\.download$")  # Where `download_french` and Safari write.


class _Table(NamedTuple):
    title: str
    columns: list[str]
    rows: dict[int, list[str]]  # By row number, as the user's editor counts.


def find_french(name: str) -> Path | None:
    """Look for one of Ken French's data sets in `french/` under the home folder.

    It may be zipped or not, in a subfolder, in any letter case, or numbered by a browser as a
    second copy. Of several copies the newest is taken.

    Parameters
    ----------
    name : that of the zip, less `_CSV.zip`.

    Returns
    -------
    The path, to give to `read_french`, or None.

    Examples
    --------
    >>> print(find_french("49_Industry_Portfolios"))
    None
    """
    endings = "|".join(re.escape(ending) for ending in (".zip", ".csv", *WORKBOOKS))
    copy = re.compile(rf"{re.escape(name)}(_csv)?( ?\(\d+\)|[ -]\d)?({endings})", re.IGNORECASE)
    paths = (home_folder() / "french").rglob("*")
    found = [p for p in paths if copy.fullmatch(p.name) and not UNFINISHED.match(p.parent.name)]
    return max(found, key=lambda path: (path.stat().st_mtime, path), default=None)


def read_french(path: str | Path, table: int | str = 0) -> pd.DataFrame:
    """Read one table from a file of Ken French's data library.

    Parameters
    ----------
    path : a CSV, a zip or a re-saved workbook, of at most 100 MB unpacked.
    table : a position, or words that pick out one title, such as "equal monthly".

    Returns
    -------
    The table, with a `PeriodIndex` of days, months or years. Values are as published, so returns
    are in percent; the missing codes become NaN. `.attrs` has `title`, all the file's `titles`,
    and `vintage`: the CRSP release, such as "202509", or None if the preamble was removed.

    Examples
    --------
    >>> _ = Path("made_up.csv").write_text(",Mom\\n202401,1.5\\n202402,-99.99")
    >>> read_french("made_up.csv")["Mom"].to_list()
    [1.5, nan]
    """
    path = Path(path).expanduser()
    with data_files(path) as files, naming(path.name):
        text = _text(files)
        tables = _tables(text)
        titles = [found.title for found in tables]
        chosen = tables[_position(titles, table)]
        # Elsewhere in the file a point shows that a comma can only be marking thousands.
        points = any("." in cell for t in tables for row in t.rows.values() for cell in row[1:])
        frame = pd.DataFrame(_values(chosen, points), _periods(chosen), chosen.columns)
    frame = frame.mask(frame.isin(MISSING_CODES)).sort_index()
    vintage = re.search(r"(\d{6})\s+CRSP", text)
    frame.attrs = {"vintage": vintage and vintage[1], "title": chosen.title, "titles": titles}
    return frame


def _text(files: list[File]) -> str:
    if len(files) != 1:
        raise ValueError(f"it holds {len(files)} data files, and Ken French's zips hold one.")
    (file,) = files
    require_size(file.size, MAX_BYTES)
    with file.open() as stream:
        if file.is_workbook:
            return "\n".join(sheet for _, sheet in sheets_as_csv(stream))
        with io.TextIOWrapper(stream, "utf-8-sig", errors="replace") as text:
            return text.read()


def _tables(text: str) -> list[_Table]:
    """Split a file at its header rows. A title is the paragraph just above one."""
    header = re.search(r'(?im)^[ "]*(?:date)?[ "]*([,;\t|])[ "]*[^\s",;|]', text)
    rows = csv.reader(io.StringIO(text), delimiter=header[1] if header else ",")
    tables: list[_Table] = []
    paragraph: list[str] = []
    in_table = False
    for number, row in enumerate(rows if header else [], 1):
        cells = [cell.strip().replace("\N{MINUS SIGN}", "-") for cell in row]
        while cells and not cells[-1]:  # A spreadsheet pads every row to the widest.
            cells.pop()
        if not cells:
            paragraph = []
        elif cells[0].lower() in ("", "date") and cells[1:] and not NUMBER.fullmatch(cells[-1]):
            tables.append(_Table(" ".join(" ".join(paragraph).split()), cells[1:], {}))
            paragraph, in_table = [], True
        elif cells[0].isdigit() or tables and any(map(NUMBER.fullmatch, cells[1:])):
            if not in_table:
                raise ValueError(f"row {number} has numbers, but no header row above them.")
            # Formatting a whole sheet gives the dates decimals too.
            tables[-1].rows[number] = [re.sub(r"[.,]0+$", "", cells[0]), *cells[1:]]
        else:
            paragraph.append(", ".join(cells))
            in_table = False
    if not tables or not all(table.rows for table in tables):
        raise ValueError(
            "expected Ken French's layout, as UTF-8 or plain CSV: a header row whose first cell is "
            "empty, and below it rows that start with a date such as 202401."
        )
    return [table._replace(title=table.title or _date_style(table)[2]) for table in tables]


def _position(titles: list[str], table: int | str) -> int:
    if isinstance(table, str):
        wanted, *words = (set(re.findall(r"\w+", text.lower())) for text in [table, *titles])
        matches = [i for i, title in enumerate(words) if wanted == title]
        matches = matches or [i for i, title in enumerate(words) if wanted <= title]
    else:
        matches = [i for i in range(len(titles)) if table in (i, i - len(titles))]
    if len(matches) != 1:
        listing = "".join(f"\n  {i}: {title}" for i, title in enumerate(titles))
        raise ValueError(f"table={table!r} matches {len(matches)} of its tables:{listing}")
    return matches[0]


def _date_style(table: _Table) -> tuple[str, str, str]:
    first_date = next(iter(table.rows.values()))[0]
    return DATES.get(len(first_date), DATES[6])


def _periods(table: _Table) -> pd.PeriodIndex:
    spelling, frequency, _ = _date_style(table)
    written = pd.Series({number: cells[0] for number, cells in table.rows.items()})
    dates = pd.to_datetime(written, format=spelling, errors="coerce")
    faults = {
        "each date of a table must be like 20240131, 202401 or 2024, and all alike": (
            dates.dt.strftime(spelling) != written
        ),
        "an earlier row has it too": dates.duplicated(),
    }
    for cause, wrong in faults.items():
        if wrong.any():
            raise ValueError(
                f"row {wrong.idxmax()} has the date {written[wrong.idxmax()]!r}: {cause}."
            )
    return pd.PeriodIndex(dates.dt.to_period(frequency), name="date")


def _values(table: _Table, points: bool) -> list[list[float]]:
    if "" in table.columns or len(set(table.columns)) < len(table.columns):
        raise ValueError(f"a column's name is blank or repeated in {table.columns}.")
    for number, (_, *cells) in table.rows.items():
        if len(cells) != len(table.columns):
            raise ValueError(
                f"row {number} has {len(cells)} values, but the header has {len(table.columns)}."
            )
        for column, cell in zip(table.columns, cells, strict=True):
            if not NUMBER.fullmatch(cell) or points and "," in cell:
                raise ValueError(f"row {number} has {cell!r} for {column}: not a plain number.")
    return [[float(cell.replace(",", ".")) for cell in row[1:]] for row in table.rows.values()]
