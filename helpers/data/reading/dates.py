"""Turn cells into trading days, however they are spelt, or say what is wrong with them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from helpers.data.calendars import FRIDAY, SUNDAY, weekdays
from helpers.data.reading.numbers import distinct_text

NAMED_MONTHS = ["%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y"]
MONTH_FIRST, DAY_FIRST, YEAR_FIRST = (
    ["%m %d %Y", "%m %d %y"],
    ["%d %m %Y", "%d %m %y"],
    ["%y %m %d"],
)
ORDERS = [MONTH_FIRST, DAY_FIRST, YEAR_FIRST]
TIME_OF_DAY = r"([T ,]+\d\d?:\d\d.*|Z|[+-]\d\d:\d\d)$"
UNIX_TIME = re.compile(r"\d{9,19}(\.0+)?|\d(\.\d+)?e\+?(09|9|1\d)", re.IGNORECASE)
# Where midnight east of Greenwich falls in UTC. In other zones, only the evening is suspect.
EASTERN_MIDNIGHT = r"[T ]((1[3-9]|2\d):[03]0[:0.]* ?(Z|UTC|\+00:?00)|(1[89]|2\d):[03]0.*)$"
AFTER_NOON = r"[T ](1[2-9]|2\d):\d\d"


class Dates(NamedTuple):
    days: np.ndarray  # Each row's trading day.
    moved: int = 0  # How many of those are the day after the date written.
    unsure_stocks: tuple[int, ...] = ()  # Those that may be a day early, with no weekend to tell.


def read_dates(
    cells: pa.ChunkedArray, times: pa.ChunkedArray | None, stock: np.ndarray, rows: np.ndarray
) -> Dates:
    """`stock` numbers the rows' tickers, and `rows` is for messages."""
    dates = _plain_dates(cells) if times is None else None
    dates = dates or _any_dates(cells, times, stock, rows)
    _require_days_and_months_in_place(dates.days, stock, rows)
    return dates


def _plain_dates(cells: pa.ChunkedArray) -> Dates | None:
    """The quick way, for a column that is all YYYY-MM-DD."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", str(cells[0])) and not cells.null_count:
        with suppress(pa.ArrowInvalid):
            return Dates(cells.cast("date32").to_numpy())
    return None


def _any_dates(
    cells: pa.ChunkedArray, times: pa.ChunkedArray | None, stock: np.ndarray, rows: np.ndarray
) -> Dates:
    stamps, stamp_of_row = distinct_text(cells)
    if UNIX_TIME.fullmatch(str(stamps[0])):
        stamps = pa.array([_from_unix_time(text) for text in stamps.to_pylist()])
    days = _distinct_days(stamps, stamp_of_row, rows)[stamp_of_row]

    moment = stamp_of_row.astype(np.int64)
    if times is not None:
        moment += len(stamps) * distinct_text(times)[1].astype(np.int64)
    _require_one_time_a_day(days, moment, stock, rows)

    def rows_matching(pattern: str) -> np.ndarray:
        return np.array(pc.match_substring_regex(stamps, pattern))[stamp_of_row]

    # Monday's midnight in Frankfurt is 23:00 on Sunday in UTC. The hour alone can't tell that from
    # a close in New York, but the weekdays can.
    suspect, weekday = rows_matching(EASTERN_MIDNIGHT), weekdays(days)
    sundays = np.bincount(stock, suspect & (weekday == SUNDAY))
    fridays = np.bincount(stock, suspect & (weekday == FRIDAY))
    is_shifted = sundays > 4 * fridays
    early = is_shifted[stock] & rows_matching(AFTER_NOON)  # London's midnight moves only in summer.
    unsure = np.flatnonzero(~is_shifted & (sundays > fridays / 2))
    return Dates(days + early.astype("m8[D]"), int(early.sum()), tuple(unsure))


def is_date(text: str) -> bool:
    """Whether a cell reads as a date. A plain number that might be a price doesn't count."""
    if re.fullmatch(r"[\d.,]{,7}|\d*[.,]\d*", text.strip()):
        return False
    text = re.sub(TIME_OF_DAY, "", _from_unix_time(text.strip()))
    return not np.isnat(_readings(text).view("M8[D]")).all()


def _from_unix_time(text: str) -> str:
    """Seconds since 1970, or thousandths, millionths or billionths of one, as a time in UTC."""
    if not UNIX_TIME.fullmatch(text):
        return text
    with suppress(ValueError):
        if len(text) in (12, 14) and text[:2] in ("19", "20"):  # As in 20240131160000.
            return str(datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S"))
    seconds = float(text)
    while seconds > 1e10:
        seconds /= 1000
    return str(datetime.fromtimestamp(int(seconds), UTC))


def _distinct_days(stamps: pa.Array, stamp_of_row: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The date of each distinct cell, in the one order of day and month that fits them all."""
    texts = pc.replace_substring_regex(stamps, TIME_OF_DAY, "").to_pylist()
    readings = np.array([_readings(text) for text in texts]).view("M8[D]").T
    failed = np.isnat(readings)
    best = failed.sum(axis=1).argmin()
    if failed[best].any():
        at = failed[best][stamp_of_row].argmax()
        raise ValueError(
            f"row {rows[at]} has {stamps[stamp_of_row[at]].as_py()!r} for date: not a date, or "
            "not in the day and month order of the other rows."
        )
    days = readings[best]

    for order, other in zip(ORDERS, readings, strict=True):
        if np.isnat(other).any() or (other == days).all():
            continue
        # 31/01/24 can nearly always be read year first, which scatters the dates over decades.
        if order is not YEAR_FIRST or np.ptp(other) < np.ptp(days):
            at = (other != days).argmax()
            raise ValueError(
                f"the order of day and month is ambiguous: {texts[at]!r} could be {days[at]} or "
                f"{other[at]}. Save the dates as YYYY-MM-DD."
            )
    return days


def _require_days_and_months_in_place(
    days: np.ndarray, stock: np.ndarray, rows: np.ndarray
) -> None:
    """Given 03/01 and 15/03, a program that expects the month first swaps only the first.

    A stock's rows then jump back and forth, and swapping again puts them in order.
    """
    steps = np.diff(days.view("i8"))
    if len(days) < 10 or steps.min() >= 0 or steps.max() <= 0:
        return
    by_stock = np.argsort(stock, kind="stable")
    same_stock = np.diff(stock[by_stock]) == 0

    def steps_against_the_order(dates: np.ndarray) -> int:
        direction = np.sign(np.diff(dates.view("i8")[by_stock]))[same_stock]
        return int(min((direction > 0).sum(), (direction < 0).sum()))

    disorder = steps_against_the_order(days)
    if not disorder:
        return
    swapped = _with_day_and_month_swapped(days)
    if steps_against_the_order(swapped) < disorder / 4:
        at = (swapped != days).argmax()
        raise ValueError(
            f"a spreadsheet or a date parser has swapped day and month in some rows: {days[at]} "
            f"in row {rows[at]} should be {swapped[at]}. Use the original file."
        )


def _with_day_and_month_swapped(days: np.ndarray) -> np.ndarray:
    """Dates after the 12th can't be swapped, and stay as they are."""
    january, first_of_month = days.astype("M8[Y]").astype("M8[M]"), days.astype("M8[M]")
    day, month = (days - first_of_month).view("i8"), (first_of_month - january).view("i8")
    swapped = (january + day.view("m8[M]")).astype("M8[D]") + month.view("m8[D]")
    return np.where(day < 12, swapped, days)


def _require_one_time_a_day(
    days: np.ndarray, moment: np.ndarray, stock: np.ndarray, rows: np.ndarray
) -> None:
    if len(pd.unique(days.view("i8"))) == len(pd.unique(moment)):
        return
    moments = pd.DataFrame({"stock": stock, "day": days, "moment": moment}).drop_duplicates()
    again = moments.index[moments.duplicated(["stock", "day"])]
    if len(again):
        raise ValueError(
            f"row {rows[again[0]]} is a second time of day on {days[again[0]]}. "
            "These look like intraday bars, and daily ones are needed."
        )


@lru_cache(maxsize=2**16)
def _readings(text: str) -> np.ndarray:
    """A date read in each of `ORDERS`, as days since 1970. Files share most of their dates."""
    if re.fullmatch(r"[1-6]\d{4}(\.\d+)?", text):  # A spreadsheet's serial number.
        text = f"{datetime(1899, 12, 30) + timedelta(float(text)):%Y-%m-%d}"
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)(\.0)?$", r"\1 \2 \3", text)
    text = re.sub(r"(?i)^(\d\d?)([a-z]{3})(\d{4})$", r"\1 \2 \3", text)  # SAS's 31JAN2024.
    weekday_or_ending = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)|(?<=sep)t\b"
    text = re.sub(weekday_or_ending, "", text)
    text = " ".join(re.findall(r"[^\W_年月日]+", text))
    certain = _parse(text, NAMED_MONTHS if re.search("[A-Za-z]", text) else ["%Y %m %d"])
    return np.array([certain or _parse(text, order) for order in ORDERS], "M8[D]").view("i8")


def _parse(text: str, formats: list[str]) -> datetime | None:
    for spelling in formats:
        with suppress(ValueError):
            day = datetime.strptime(text, spelling)
            return day.replace(day.year - 100) if "%y" in spelling and day.year > 2050 else day
    return None
