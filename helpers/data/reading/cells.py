"""Turn cells into numbers and dates, however they are spelt, or say which row is wrong."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from helpers.data.reading.columns import NUMBERS

BLANKS = ["", "-", "--", "null", "nan", "na", "n/a", "#n/a", "none"]
MISSING = pa.array([*BLANKS, *map(str.upper, BLANKS)])
PADDING = " \t\xa0\u202f'’$€£¥₹₩\ufffd"  # The last is any of these in a file that isn't UTF-8.
NAMED_MONTHS = ["%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y"]
DAY_ORDERS = [["%m %d %Y", "%m %d %y"], ["%d %m %Y", "%d %m %y"], ["%y %m %d"]]


def with_numbers(block: pa.Table) -> pa.Table:
    """Convert a block's number columns, all with the one decimal mark that fits them."""
    roles = [role for role in NUMBERS if role in block.column_names]
    separator = (block.schema.metadata or {}).get(b"separator", b",")
    commas = separator != b"," and any(_has(block[role], ",") for role in roles)
    likely, other = ",." if commas else ".,"
    values = np.array([_numbers(block[role], likely) for role in roles])
    if np.isinf(values).any():
        second = np.array([_numbers(block[role], other) for role in roles])
        values = min(values, second, key=lambda reading: np.isinf(reading).sum())
    elif commas and _fits(block[:8], roles, other) and _fits(block, roles, other):
        raise ValueError(
            "a comma in its numbers could mark decimals or thousands, as in 1,234. "
            "Save it without thousands separators and with decimal points."
        )
    wrong = np.isinf(values)
    if wrong.any():
        at, column = np.argwhere(wrong.T)[0]
        cell = block[roles[column]][at].as_py()
        raise ValueError(f"row {block['row'][at]} has {cell!r} for {roles[column]}: not a number.")
    others = {name: block[name] for name in block.column_names}
    block = pa.table(others | dict(zip(roles, values, strict=True)))
    empty = np.isnan(values[:5]).all(axis=0)  # Blank rows, and Yahoo's rows of `null`.
    if "split" in roles:
        empty &= ~(values[-1] > 0) | (values[-1] == 1)
    return block.filter(~empty) if empty.any() else block


def _fits(block: pa.Table, roles: list[str], mark: str) -> bool:
    return not any(np.isinf(_numbers(block[role], mark)).any() for role in roles)


def _has(cells: pa.ChunkedArray, text: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, text)).as_py())


def _numbers(cells: pa.ChunkedArray, mark: str) -> np.ndarray:
    """Floats, with NaN for a missing value and infinity for a cell that is no number."""
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return cells.cast("double", safe=False).to_numpy()
    cells = pc.utf8_trim(cells, PADDING)
    cells = pc.if_else(pc.is_in(cells, MISSING), None, cells)
    if mark == "." or not _has(cells, "."):
        with suppress(pa.ArrowInvalid):
            plain = cells if mark == "." else pc.replace_substring(cells, ",", ".")
            plain[:8].cast("double")  # A failing cast is slow, so try a few cells first.
            return plain.cast("double").to_numpy()
    group = "," if mark == "." else "."
    cells = pc.ascii_lower(pc.replace_substring_regex(cells, f"[{PADDING}]", ""))
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}]\d\d\d?)*[{group}]\d\d\d)"
    number = rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+|[kmb])?$"
    invalid = pc.if_else(pc.is_in(cells, MISSING), "nan", "inf")
    cells = pc.if_else(pc.match_substring_regex(cells, number), cells, invalid)
    for old, new in {group: "", mark: ".", "k": "e3", "m": "e6", "b": "e9"}.items():
        cells = pc.replace_substring(cells, old, new)
    return cells.cast("double").to_numpy()


def distinct_text(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """A column's distinct values as trimmed text, and each row's position among them."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    coded = cells.combine_chunks().dictionary_encode("encode")
    values = coded.dictionary
    if pa.types.is_timestamp(values.type):  # On the clock of its own zone.
        values = pa.array(values.to_pandas().dt.tz_localize(None))
    return pc.utf8_trim_whitespace(values.cast("string").fill_null("")), coded.indices.to_numpy()


def to_days(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Each row's date as written, and a code that also tells times of day apart."""
    stamps, stamp = distinct_text(table["date"])
    dates = pc.replace_substring_regex(stamps, r"([T ,]+\d\d?:\d\d.*|Z|[+-]\d\d:\d\d)$", "")
    dates = dates.to_pylist()
    readings = np.array([_readings(date) for date in dates]).view("M8[D]").T
    failed = np.isnat(readings)
    best = failed.sum(axis=1).argmin()
    if failed[best].any():
        at = failed[best][stamp].argmax()
        raise ValueError(
            f"row {table['row'][at]} has {stamps[stamp[at]].as_py()!r} for date: not a date, or "
            "not in the day and month order of the other rows."
        )
    days = readings[best]
    for order, other in enumerate(readings):
        # 31/01/24 can nearly always be read year first, which scatters the dates over decades.
        plausible = not failed[order].any() and (order < 2 or np.ptp(other) < np.ptp(days))
        if plausible and (differ := np.flatnonzero(other != days)).size:
            at = differ[0]
            raise ValueError(
                f"the order of day and month is ambiguous: {dates[at]!r} could be {days[at]} or "
                f"{other[at]}. Save the dates as YYYY-MM-DD."
            )
    if "time" in table.column_names:
        return days[stamp], stamp + len(stamps) * distinct_text(table["time"])[1].astype(int)
    return days[stamp], stamp


@lru_cache(maxsize=2**16)
def _readings(text: str) -> np.ndarray:
    """A date read in each of `DAY_ORDERS`, as days since 1970. Files share most of their dates."""
    if re.fullmatch(r"[1-6]\d{4}(\.\d+)?", text):  # A spreadsheet's serial number.
        text = f"{datetime(1899, 12, 30) + timedelta(float(text)):%Y-%m-%d}"
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)(\.0)?$", r"\1 \2 \3", text)
    text = re.sub(
        r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)|(?<=sep)t\b", "", text
    )
    text = " ".join(re.findall(r"[^\W_]+", text))
    certain = _parse(text, NAMED_MONTHS if re.search("[A-Za-z]", text) else ["%Y %m %d"])
    return np.array([certain or _parse(text, order) for order in DAY_ORDERS], "M8[D]").view("i8")


def _parse(text: str, formats: list[str]) -> datetime | None:
    for spelling in formats:
        with suppress(ValueError):
            day = datetime.strptime(text, spelling)
            return day.replace(day.year - 100) if "%y" in spelling and day.year > 2050 else day
    return None
