"""Find bad bars, on evidence known on the day."""

import numpy as np
import pandas as pd

from helpers.panel import BAR, level_codes, require_unique

RANGE_SLACK = 1.05  # An auction can print a little outside the day's range.
WILD_RANGE = 5  # A slipped decimal is a factor of ten.
THIN_SHARE, RECENT = 0.2, "14D"
REASONS = [
    "a price or the volume is missing",
    "a price is at or below zero, or the volume is negative",
    "the close is far outside the day's range",
    "the open is far outside the day's range",
    "the high or low is far from the open and close",
    "the date has under a fifth of the recent number of tickers",
]


def bar_faults(prices: pd.DataFrame) -> np.ndarray:
    """Give each row the position of its first fault in `REASONS`, or -1 if it has none."""
    dates, day = level_codes(prices, "date", "prices")
    if not isinstance(dates, pd.DatetimeIndex) or not dates.is_normalized:
        raise ValueError("The `date` level of prices must hold datetimes with no time of day.")
    if missing := [column for column in BAR if column not in prices.columns]:
        raise ValueError(f"prices lacks the columns {missing}.")
    require_unique(prices, "prices")

    open_, high, low, close, volume = (prices[c].to_numpy(float, na_value=np.nan) for c in BAR)
    top, bottom = np.maximum(open_, close), np.minimum(open_, close)
    ceiling, floor = high * RANGE_SLACK, low / RANGE_SLACK
    tests = [
        ~(np.isfinite(top) & np.isfinite(high) & np.isfinite(low) & np.isfinite(volume)),
        (bottom <= 0) | (high <= 0) | (low <= 0) | (volume < 0),
        (close > ceiling) | (close < floor),
        (open_ > ceiling) | (open_ < floor),
        (high > top * WILD_RANGE) | (low < bottom / WILD_RANGE),
    ]
    # Looking back by the calendar, not by rows, means that cleaning twice changes nothing.
    count = pd.Series(np.bincount(day[~np.any(tests, axis=0)], minlength=len(dates)), dates)
    tests.append((count < THIN_SHARE * count.rolling(RECENT).max()).to_numpy()[day])
    return np.select(tests, np.arange(len(tests), dtype=np.int8), np.int8(-1))


def clean_prices(prices: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Return the sound bars, and the reason why each of the others was set aside."""
    faults = bar_faults(prices)
    bad = faults >= 0
    sound = prices.filter(BAR)
    if bad.any():
        sound = sound[~bad]
        sound.index = sound.index.remove_unused_levels()
    return sound, pd.Series(np.take(REASONS, faults[bad]), prices.index[bad], str, "reason")
