"""Open text, workbooks, Parquet, Feather and DataFrames alike: a few first rows, then blocks."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import IO, NamedTuple, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from helpers.data.reading.files import File, require_size

HEAD_ROWS, BLOCK_CHARACTERS = 50, 2**25
FOOTER = re.compile(r'"?[^\W\d]+:? \w')  # Words below the last row, such as "Source: ...".
BYTES_A_BAR = 50  # About what one takes in memory.
Wanted = dict[int, str]  # By position: "double" for a column of numbers, or else "string".


class Block(NamedTuple):
    """Some rows of a table. Text stays text: guessing types turns the ticker 0700 into 700."""

    cells: dict[int, pa.ChunkedArray]  # By the column's position.
    rows: np.ndarray  # The rows' numbers, as the user's editor counts.
    separator: str


class Table(NamedTuple):
    sheet: str  # Empty unless the file has several.
    head: list[list[str]]  # The first rows, among which is the header.
    # The rows below the header, given its last row and the columns wanted. Call it once.
    blocks: Callable[[int, Wanted], Iterator[Block]]


def read_tables(file: File) -> Iterator[Table]:
    """A file's tables. Read each before asking for the next."""
    suffix = file.name.suffix.lower()
    with file.open() as stream:
        if suffix in (".parquet", ".pq"):
            parquet = pq.ParquetFile(stream, page_checksum_verification=True)
            require_size(parquet.metadata.num_rows * BYTES_A_BAR)
            yield frame_table(parquet.read().to_pandas(date_as_object=False))
        elif suffix in (".feather", ".arrow"):
            feather = pa.dataset.IpcFileFormat().make_fragment(stream)
            require_size(feather.count_rows() * BYTES_A_BAR)
            yield frame_table(feather.to_table().to_pandas(date_as_object=False))
        elif file.is_workbook:
            sheets = dict(sheets_as_csv(stream)) or {"": ""}
            for name, sheet in sheets.items():
                yield _text_table(io.StringIO(sheet), name if len(sheets) > 1 else "")
        else:
            with io.TextIOWrapper(stream, "utf-8-sig", errors="replace") as text:
                yield _text_table(text, "")


def storable(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its columns as a file would hold them: mixed types and periods as text."""
    frame = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        if isinstance(column.dtype, pd.SparseDtype):
            frame.isetitem(position, column.sparse.to_dense())
        elif column.dtype == "object" or isinstance(column.dtype, pd.PeriodDtype):
            frame.isetitem(position, column.astype("str"))
    return frame


def frame_table(frame: pd.DataFrame) -> Table:
    """A frame as the table that `to_csv` would write, with its types kept."""
    require_size(len(frame) * BYTES_A_BAR)
    depth = frame.columns.nlevels
    names = list(frame.columns) if depth > 1 else [(name,) for name in frame.columns]
    columns = [column for _, column in frame.items()]
    for level in reversed(range(frame.index.nlevels)):
        values = frame.index.get_level_values(level)
        # Larger whole numbers are dates, such as 20240131.
        counts_rows = values.name is None and values.dtype.kind in "iu" and not (values > 1e7).all()
        if not counts_rows and values.name not in frame.columns:
            names.insert(0, ("" if values.name is None else values.name, *[""] * (depth - 1)))
            columns.insert(0, pd.Series(values))

    def as_cells(column: pd.Series) -> pa.ChunkedArray:
        cells = pa.array(storable(column.to_frame()).iloc[:, 0])
        return pa.chunked_array(cells if isinstance(cells, pa.ChunkedArray) else [cells])

    def blocks(header_row: int, wanted: Wanted) -> Iterator[Block]:
        first = header_row + 1 - depth
        cells = {at: as_cells(columns[at])[first:] for at in wanted}
        yield Block(cells, np.arange(first, len(frame)) + 1, ",")

    header = [[str(name[level]) for name in names] for level in range(depth)]
    first_cells = [column.iloc[:HEAD_ROWS].astype("str").fillna("").to_list() for column in columns]
    return Table("", header + [list(row) for row in zip(*first_cells, strict=True)], blocks)


def _text_table(text: TextIO, sheet: str) -> Table:
    lines = list(islice(text, HEAD_ROWS))
    head = [next(csv.reader([line], delimiter=_separator(line)), []) for line in lines]
    return Table(sheet, head, partial(_text_blocks, text, lines))


def _separator(line: str) -> str:
    """The commonest separator in a line. Commas count for less, as numbers have them too."""
    commonest = max(";\t|,", key=lambda mark: line.count(mark) * (1 if mark == "," else 3))
    if commonest in line:
        return commonest
    return " " if '" "' in line else ","  # R puts spaces between quoted names.


def _text_blocks(
    text: TextIO, lines: list[str], header_row: int, wanted: Wanted
) -> Iterator[Block]:
    """Parse `lines` below the header, and then the rest of `text`."""
    separator = _separator(lines[header_row])
    width = len(next(csv.reader([lines[header_row]], delimiter=separator)))
    rows_done, chunk = header_row + 1, "".join(lines[header_row + 1 :])
    while chunk := chunk + text.read(BLOCK_CHARACTERS) + text.readline():
        try:
            table, ragged = _parse(chunk, separator, width, wanted)
        except pa.ArrowInvalid:  # Numbers that aren't plain are left as text, for `numbers.py`.
            table, ragged = _parse(chunk, separator, width, dict.fromkeys(wanted, "string"))
        count = len(table) + len(ragged)
        if '"' in chunk and count < chunk.count("\n"):
            _require_closed_quotes(chunk, separator, width, rows_done + 1)
        for row in ragged:
            is_footer = (
                row.actual_columns == 1 and FOOTER.match(row.text) and row.number > len(table)
            )
            if row.text.strip(separator + ' \t"') and not is_footer:
                raise ValueError(
                    f"row {rows_done + row.number} has {row.actual_columns} fields, "
                    f"but the header has {width}: {row.text[:80]!r}."
                )
        numbers = np.delete(np.arange(count), [row.number - 1 for row in ragged]) + rows_done + 1
        yield Block(dict(zip(wanted, table.columns, strict=True)), numbers, separator)
        rows_done, chunk = rows_done + count, ""


def _parse(
    chunk: str, separator: str, width: int, wanted: Wanted
) -> tuple[pa.Table, list[pa.csv.InvalidRow]]:
    """The wanted columns, and the rows that have too few or too many fields."""
    ragged = []

    def note(row: pa.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    data = chunk.encode()
    types = {str(at): kind for at, kind in wanted.items()}
    names = [str(at) for at in range(width)]
    table = pa.csv.read_csv(
        pa.BufferReader(data),
        pa.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        pa.csv.ParseOptions(
            delimiter=separator, ignore_empty_lines=False, invalid_row_handler=note
        ),
        pa.csv.ConvertOptions(column_types=types, include_columns=list(types)),
    )
    return table, ragged


def _require_closed_quotes(chunk: str, separator: str, width: int, first_row: int) -> None:
    """A quoted cell may run over lines, but not over whole rows, which would vanish into it."""
    opened_at, separators = None, 0
    for number, line in enumerate(chunk.split("\n"), first_row):
        unpaired = line.count('"') % 2 == 1
        if opened_at is not None:
            separators += line.count(separator)
            if separators >= 2 * (width - 1):
                raise ValueError(f"row {opened_at} opens a quote (\") and doesn't close it.")
            opened_at = None if unpaired else opened_at
        elif unpaired:
            opened_at, separators = number, line.count(separator)


def sheets_as_csv(stream: IO[bytes]) -> Iterator[tuple[str, str]]:
    """Write out each sheet that is more than a one-column note."""
    if zipfile.is_zipfile(stream):
        require_size(sum(member.file_size for member in zipfile.ZipFile(stream).infolist()))
    stream.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(stream)
    except CalamineError:
        raise ValueError(
            "it is damaged, or not a workbook. If it is CSV text under another name, "
            "rename it to end in .csv."
        ) from None
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = [[_spelt(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
        if any(sum(map(bool, row)) > 1 for row in rows):
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(rows)
            yield name, text.getvalue()


def _spelt(cell: object) -> str:
    """A cell as Excel shows it, on one line."""
    if isinstance(cell, bool | float):
        return str(cell).upper().removesuffix(".0")
    return " ".join(str(cell).split())
