"""Check the calendar as a whole: every stock must have daily bars, on the same days of the week."""

import numpy as np
import pandas as pd

from helpers.panel import level_codes

MONDAY, FRIDAY, SATURDAY, SUNDAY = 0, 4, 5, 6
WEEK = 7
LEAST_GAPS = 4  # Fewer say nothing of a stock's frequency.


def weekdays(days: np.ndarray) -> np.ndarray:
    return (days.astype("M8[D]").view("i8") + 3) % WEEK  # 1970 began on a Thursday.


def days_per_year(dates: pd.DatetimeIndex) -> int:
    """The trading days in a year, from the sorted `dates`. Long closures don't count."""
    gaps = np.diff(dates) / np.timedelta64(1, "D")
    gaps = gaps[gaps <= 2 * WEEK]
    return round(365.25 / gaps.mean()) if len(gaps) else 252


def some_of(names: pd.Index | list[str], shown: int = 10) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(map(str, names[:shown])) + more


class Calendar:
    """Which stocks have a bar on which dates."""

    def __init__(self, prices: pd.DataFrame) -> None:
        self.dates, self.day = level_codes(prices, "date", "prices")
        self.tickers, self.stock = level_codes(prices, "ticker", "prices")
        self.has_bar = np.zeros((len(self.dates), len(self.tickers)), dtype=bool)
        self.has_bar[self.day, self.stock] = True
        self.bars = self.has_bar.sum(axis=0)
        self.weekday = self.dates.day_of_week.to_numpy()

    def share_on(self, weekday: int) -> np.ndarray:
        """The share of each stock's bars that fall on that day of the week."""
        return self.has_bar[self.weekday == weekday].sum(axis=0) / self.bars.clip(1)

    def is_slow(self) -> np.ndarray:
        """For each stock, whether nearly all its bars are a week or more apart."""
        next_day = np.diff(self.dates) <= np.timedelta64(1, "D")
        daily_steps = (self.has_bar[:-1] & self.has_bar[1:])[next_day].sum(axis=0)
        slow = (self.bars > LEAST_GAPS) & (daily_steps < self.bars / 10)
        for stock in np.flatnonzero(slow):
            gaps = np.diff(self.dates[self.has_bar[:, stock]])
            slow[stock] = np.mean(gaps >= np.timedelta64(5, "D")) >= 0.9
        return slow

    def is_off_exchange_days(self) -> np.ndarray:
        """For each row, whether it is a coin's, on a day when the stocks beside it don't trade."""
        saturdays, sundays = self.share_on(SATURDAY), self.share_on(SUNDAY)
        every_day = (saturdays > 0.08) & (sundays > 0.08)
        weekdays_only = (saturdays + sundays < 0.02) & (self.bars > 5)
        if not every_day.any() or not weekdays_only.any():
            return np.zeros(len(self.day), dtype=bool)
        is_open = self.has_bar[:, weekdays_only].sum(axis=1) > 0
        in_their_time = np.maximum.accumulate(is_open) & np.maximum.accumulate(is_open[::-1])[::-1]
        closed = (self.weekday >= SATURDAY) | (in_their_time & ~is_open)
        return closed[self.day] & every_day[self.stock]

    def require_one_week(self) -> None:
        """Refuse dates that are shifted or scrambled, since they put the future beside the past."""
        saturdays, sundays = self.share_on(SATURDAY), self.share_on(SUNDAY)
        if not saturdays.any() and not sundays.any():
            return
        self._require_days_and_months_in_place()
        judged = self.bars > 5
        early = judged & (sundays > 0.06) & (saturdays < sundays / 4)
        late = (
            judged & (saturdays > 0.06) & (sundays < saturdays / 4) & (self.share_on(MONDAY) < 0.1)
        )
        ordinary = judged & (saturdays + sundays < 0.02)
        for shifted, weekend_day, direction in ((early, "Sun", "early"), (late, "Satur", "late")):
            if shifted.any() and ordinary.any():
                raise ValueError(
                    f"{some_of(self.tickers[shifted])} have bars on {weekend_day}days, and "
                    f"{some_of(self.tickers[ordinary], 3)} don't. Either their dates are a day "
                    f"{direction}, as when times are converted to UTC or another time zone, "
                    "or their exchange has another week. Save each date on its exchange's own "
                    "clock, and load markets with different calendars separately."
                )

    def _require_days_and_months_in_place(self) -> None:
        """Swapping day and month moves dates up to the 12th, and some of those land on weekends."""
        weekend, swappable = self.weekday >= SATURDAY, self.dates.day <= 12
        strays = self.has_bar[weekend & swappable].sum(axis=0)
        swapped = (strays >= 3) & (strays > 0.12 * self.has_bar[swappable].sum(axis=0))
        swapped &= ~self.has_bar[weekend & ~swappable].any(axis=0)
        swapped &= self.has_bar[~swappable].sum(axis=0) > WEEK
        if swapped.any():
            raise ValueError(
                f"{some_of(self.tickers[swapped])} have bars on weekends, but only up to the 12th "
                "of a month. A spreadsheet or a date parser has swapped day and month in those "
                "rows. Use the original files."
            )

    def part_closures(self) -> pd.Index:
        """The dates missed by a fifth or more of the stocks that trade on the days either side."""
        around = self.has_bar[:-2] & self.has_bar[2:]
        absent = (around & ~self.has_bar[1:-1]).sum(axis=1)
        return self.dates[1:-1][(absent >= 2) & (absent >= around.sum(axis=1) / 5)]


def require_daily(prices: pd.DataFrame, name: str) -> None:
    calendar = Calendar(prices)
    slow = calendar.is_slow()
    if slow.any() and slow[calendar.bars > LEAST_GAPS].all():
        raise ValueError(f"{name}: these are weekly or monthly bars. Daily ones are needed.")
