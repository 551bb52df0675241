"""Turn cells into numbers, however they are spelt, or say which row is wrong.

While a column is being read, NaN marks a missing value, and infinity a cell that is no number.
"""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

BLANKS = ["", "-", "--", ".", "null", "nan", "na", "n/a", "#n/a", "none"]
MISSING = pa.array([*BLANKS, *map(str.upper, BLANKS)])
PADDING = " \t\xa0\u202f'’$€£¥₹₩\ufffd"  # The last is any of these in a file that isn't UTF-8.
MULTIPLES = {"k": "e3", "m": "e6", "b": "e9"}
# CRSP writes letters here for the reason why a value is missing.
CODED = {"total_return", "percent_return", "delisting_return"}
RATIO = re.compile(r"([\d.]+) ?(?::|/|-?for-?) ?([\d.]+)", re.IGNORECASE)  # As in 2:1.

Columns = dict[str, pa.ChunkedArray]


def read_numbers(columns: Columns, rows: np.ndarray, separator: str) -> dict[str, np.ndarray]:
    """Convert some columns of one table, all with the one decimal mark that fits them."""
    if "split" in columns:
        columns = columns | {"split": _divide_ratios(columns["split"])}
    has_commas = separator != "," and any(_contains(cells, ",") for cells in columns.values())
    likely, other = (",", ".") if has_commas else (".", ",")

    numbers = _with_mark(columns, likely)
    if _errors(numbers):
        numbers = min(numbers, _with_mark(columns, other), key=_errors)
    elif has_commas and _fits(columns, other):
        raise ValueError(
            "a comma in its numbers could mark decimals or thousands, as in 1,234. "
            "Save it without thousands separators and with decimal points."
        )

    if _errors(numbers):
        wrong = np.isinf(list(numbers.values()))
        at = wrong.any(axis=0).argmax()
        role = list(numbers)[wrong[:, at].argmax()]
        cell = str(columns[role][at])
        raise ValueError(
            f"row {rows[at]} has {cell!r} for {role.removeprefix('signed_')}: not a number."
        )
    return numbers


def to_numbers(cells: pa.ChunkedArray, mark: str) -> np.ndarray:
    """Floats from a column whose decimal mark is `mark`."""
    if not _is_text(cells):
        numeric = pa.types.is_primitive(cells.type) and not pa.types.is_temporal(cells.type)
        if numeric:
            return cells.cast("double", safe=False).to_numpy()
        cells = cells.cast("string")

    cells = pc.utf8_trim(cells, PADDING)
    cells = pc.if_else(pc.is_in(cells, MISSING), None, cells)
    if mark == "." or not _contains(cells, "."):
        with suppress(pa.ArrowInvalid):
            plain = pc.replace_substring(cells, mark, ".")
            plain[:8].cast("double")  # A failing cast is slow, so try a few cells first.
            return plain.cast("double").to_numpy()
    return _decorated_numbers(cells, mark)


def distinct_text(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """A column's distinct values as trimmed text, and each row's position among them."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    coded = cells.combine_chunks().dictionary_encode("encode")
    values = coded.dictionary
    if pa.types.is_timestamp(values.type):  # On the clock of its own zone.
        values = pa.array(values.to_pandas().astype("str"))
    return pc.utf8_trim_whitespace(values.cast("string").fill_null("")), coded.indices.to_numpy()


def _with_mark(columns: Columns, mark: str) -> dict[str, np.ndarray]:
    numbers = {role: to_numbers(cells, mark) for role, cells in columns.items()}
    for role in CODED & set(numbers):
        numbers[role] = np.where(np.isinf(numbers[role]), np.nan, numbers[role])
    return numbers


def _errors(numbers: dict[str, np.ndarray]) -> int:
    return sum(int(np.isinf(values).sum()) for values in numbers.values())


def _fits(columns: Columns, mark: str) -> bool:
    first_rows = {role: cells[:8] for role, cells in columns.items()}  # These usually settle it.
    return not _errors(_with_mark(first_rows, mark)) and not _errors(_with_mark(columns, mark))


def _decorated_numbers(cells: pa.ChunkedArray, mark: str) -> np.ndarray:
    """Numbers with currency signs, thousands separators, or a letter as in 24.82M."""
    thousands = "," if mark == "." else "."
    cells = pc.ascii_lower(pc.replace_substring_regex(cells, f"[{PADDING}]", ""))
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    # India groups by twos before the last three digits.
    grouped = rf"[1-9]\d{{0,2}}([{thousands}]\d\d\d?)*[{thousands}]\d\d\d"
    digits = rf"(\d+|{grouped})([{mark}]\d*)?|[{mark}]\d+"
    is_number = pc.match_substring_regex(cells, rf"^[+-]?({digits})(e[+-]?\d+|[kmb])?$")
    otherwise = pc.if_else(pc.is_in(cells, MISSING), "nan", "inf")
    cells = pc.if_else(is_number, cells, otherwise)
    for old, new in ({thousands: "", mark: "."} | MULTIPLES).items():
        cells = pc.replace_substring(cells, old, new)
    return cells.cast("double").to_numpy()


def _divide_ratios(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Rewrite splits such as 3:2 in a form that needs no decimal mark."""
    if not _is_text(cells):
        return cells
    distinct, position = distinct_text(cells)
    spelt = distinct.to_pylist()
    for at, text in enumerate(spelt):
        with suppress(ValueError, ZeroDivisionError):
            if ratio := RATIO.fullmatch(text):
                spelt[at] = f"{float(ratio[1]) / float(ratio[2]) * 1e15:.0f}e-15"
    return pa.chunked_array([pa.array(spelt, pa.string()).take(position)])


def _is_text(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def _contains(cells: pa.ChunkedArray, text: str) -> bool:
    return _is_text(cells) and bool(pc.any(pc.match_substring(cells, text)).as_py())
