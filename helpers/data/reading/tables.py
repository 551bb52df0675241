"""Open CSV, TXT, Excel and Parquet files alike, as blocks of rows with known column names."""

import ast
import csv
import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from python_calamine import CalamineWorkbook

from helpers.data.reading.columns import Columns, find_columns
from helpers.data.reading.files import File, require_size

HEAD_ROWS, BLOCK_CHARACTERS = 50, 2**25
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
Blocks = Iterator[pa.Table]


def read_tables(file: File, needed: list[str]) -> Iterator[tuple[str, Blocks]]:
    """Yield a file's tables, each with its sheet's name if there are several.

    A block has a column per role found, and `row` as the user's editor counts. Text stays text:
    guessing types turns the ticker 0700 into 700, and Hong Kong's midnight into the day before.
    """
    with file.open() as stream:
        if file.name.suffix.lower() in (".parquet", ".pq"):
            yield "", _parquet_blocks(stream, needed)
        elif file.name.suffix.lower() in WORKBOOKS:
            sheets = dict(sheets_as_csv(stream, len(needed))) or {"": ""}
            for name, sheet in sheets.items():
                yield name if len(sheets) > 1 else "", _text_blocks(io.StringIO(sheet), needed)
        else:
            with io.TextIOWrapper(stream, "utf-8-sig", errors="replace") as text:
                yield "", _text_blocks(text, needed)


def _text_blocks(text: TextIO, needed: list[str]) -> Blocks:
    head = list(islice(text, HEAD_ROWS))
    if not head:
        raise ValueError("it is empty.")
    separators = [max(",;\t|", key=line.count) for line in head]
    rows = [next(csv.reader([h], delimiter=s), []) for h, s in zip(head, separators, strict=True)]
    at, groups = find_columns(rows, needed)
    separator, names = separators[at], [str(i) for i in range(len(rows[at]))]
    used = sorted({str(i) for columns in groups.values() for i in columns.values()})
    as_text = pa.csv.ConvertOptions(
        column_types=dict.fromkeys(used, "string"), include_columns=used
    )
    ragged: list[pa.csv.InvalidRow] = []

    def note(row: pa.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    parsing = pa.csv.ParseOptions(
        delimiter=separator, ignore_empty_lines=False, invalid_row_handler=note
    )
    done, block = at + 1, "".join(head[at + 1 :])
    while block := block + text.read(BLOCK_CHARACTERS) + text.readline():
        data = block.encode()
        reading = pa.csv.ReadOptions(
            use_threads=False, block_size=len(data) + 1, column_names=names
        )
        table = pa.csv.read_csv(pa.BufferReader(data), reading, parsing, as_text)
        for row in ragged:
            if row.text.strip(separator + ' \t"'):
                raise ValueError(
                    f"row {done + row.number} has {row.actual_columns} fields, "
                    f"but the header has {len(names)}: {row.text[:80]!r}."
                )
        numbers = np.arange(len(table) + len(ragged)) + done + 1
        kept = np.delete(numbers, [row.number - 1 for row in ragged])
        for piece in _by_role(table, groups, kept):
            yield piece.replace_schema_metadata({"separator": separator})
        done, block = done + len(numbers), ""
        ragged.clear()


def _parquet_blocks(stream: IO[bytes], needed: list[str]) -> Blocks:
    file = pq.ParquetFile(stream, page_checksum_verification=True)
    require_size(file.metadata.num_rows * 50)  # About what a bar takes in memory.
    names = file.schema_arrow.names
    rows = [names]
    if any(name.startswith("('") for name in names):  # pandas' spelling of a two-level header.
        pairs = {n: ast.literal_eval(n) if n.startswith("('") else ("", "") for n in names}
        names = sorted(names, key=lambda name: all(pairs[name]))  # The dates go first.
        rows = [[str(pairs[name][level]) for name in names] for level in (0, 1)]
    _, groups = find_columns(rows, needed)
    used = sorted({i for columns in groups.values() for i in columns.values()})
    table = file.read([names[i] for i in used]).rename_columns([str(i) for i in used])
    yield from _by_role(table, groups, np.arange(len(table)) + 1)


def _by_role(table: pa.Table, groups: dict[str, Columns], rows: np.ndarray) -> Blocks:
    for ticker, columns in groups.items():
        named = {role: table[str(i)] for role, i in columns.items()} | {"row": rows}
        yield pa.table(named | ({"ticker": pa.repeat(ticker, len(table))} if ticker else {}))


def sheets_as_csv(stream: IO[bytes], width: int) -> Iterator[tuple[str, str]]:
    """Write out each sheet that is wide enough to be more than a note."""
    if zipfile.is_zipfile(stream):
        require_size(sum(member.file_size for member in zipfile.ZipFile(stream).infolist()))
    stream.seek(0)
    book = CalamineWorkbook.from_filelike(stream)
    for name in book.sheet_names:
        with warnings.catch_warnings():  # Older versions lack the argument that would quiet this.
            warnings.filterwarnings("ignore", "The default load_merged_cells")
            cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        rows = [[_spelt(cell) for cell in row] for row in cells]
        if any(sum(map(bool, row)) > width // 2 for row in rows):
            csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
            yield name, text.getvalue()


def _spelt(cell: object) -> str:
    """A cell as Excel shows it, on one line."""
    if isinstance(cell, bool | float):
        return str(cell).upper().removesuffix(".0")
    return " ".join(str(cell).split())
