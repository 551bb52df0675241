"""Set aside bad bars and remove unrecorded splits, on evidence known on the day."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from helpers.data.adjust import adjust
from helpers.data.calendars import SATURDAY, Calendar
from helpers.data.histories import Histories
from helpers.data.reading.lookalikes import (
    ask_about_adjusted,
    differs_from_close,
    follows_close,
    sounds_adjusted,
)
from helpers.data.reading.names import (
    NUMBERS,
    find_roles,
    unknown_names,
)
from helpers.data.splits import REAL, UNKNOWN, judge_jumps, remove_jumps
from helpers.panel import BAR, PRICES, level_codes, require_unique

RANGE_SLACK = 1.05  # An auction can print a little outside the day's range.
WILD_RANGE = 5  # A slipped decimal is a factor of ten.
THIN_SHARE, THIN_WEEKEND_SHARE, RECENT = 0.2, 0.5, "14D"
STALE_DAYS = 3
UNKNOWN_MOVE = "the price jumped, and nothing says whether by a split or a real move"

Faults = dict[str, np.ndarray]  # By reason, which rows have that fault.


class Cleaned(NamedTuple):
    prices: pd.DataFrame
    set_aside: pd.Series
    jumps: pd.DataFrame


def clean_prices(prices: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Make prices fit to compute returns from, as `load_market` and `build_features` do.

    Recorded splits and dividends are applied, unrecorded splits are removed, and bars that can't
    be right are set aside. data/README.md gives the rules. Cleaning twice changes nothing.

    Parameters
    ----------
    prices : bars by (`date`, `ticker`). Only `close` is required.

    Returns
    -------
    sound : the bars that are kept, sorted, with those of `open high low close volume` that most
        bars have.
    set_aside : the reason for each of the others.

    Examples
    --------
    >>> from helpers import simulate_market
    >>> prices = simulate_market(n_tickers=1, n_days=5).prices
    >>> prices.loc[prices.index[2], "close"] *= 10
    >>> sound, set_aside = clean_prices(prices)
    >>> len(sound), set_aside.to_list()
    (4, ["the close is far outside the day's range"])
    """
    cleaned = clean(prices)
    return cleaned.prices, cleaned.set_aside


def clean(prices: pd.DataFrame) -> Cleaned:
    """`clean_prices`, with the verdict on each large jump as well."""
    prices = _usual_fields(_standard_form(prices))
    reasons = [pd.Series([], prices.index[:0], "str", "reason")]
    corrected = []

    def set_aside(faults: Faults) -> bool:
        nonlocal prices
        bad = np.logical_or.reduce(list(faults.values()))
        if bad.any():
            reason = np.select([rows[bad] for rows in faults.values()], list(faults), "")
            reasons.append(pd.Series(reason, prices.index[bad], "str", "reason"))
            prices = prices[~bad]
        return bool(bad.any())

    set_aside(_impossible_bars(prices))
    # Each removal gives some bar a new neighbour, so go round until nothing changes.
    while True:
        histories = Histories(level_codes(prices, "ticker", "prices")[1])
        if len(prices) and set_aside(_padding_and_calendar(prices, histories)):
            continue
        jumps = judge_jumps(prices, histories)
        false_jumps = jumps[jumps["verdict"] != REAL]
        if false_jumps.empty:
            break
        corrected.append(false_jumps)
        prices = remove_jumps(prices, false_jumps, histories)
        unknown = np.zeros(len(prices), dtype=bool)
        unknown[false_jumps.loc[false_jumps["verdict"] == UNKNOWN, "row"]] = True
        set_aside({UNKNOWN_MOVE: unknown})

    if len(reasons) > 1:
        prices = prices.set_axis(prices.index.remove_unused_levels())
    jumps = pd.concat([*corrected, jumps]).drop(columns="row").sort_index()
    return Cleaned(prices, pd.concat(reasons).sort_index(), jumps)


def _standard_form(prices: pd.DataFrame) -> pd.DataFrame:
    """Sorted by (`date`, `ticker`), with our names for the columns, and its records applied."""
    dates, day = level_codes(prices, "date", "prices")
    _, stock = level_codes(prices, "ticker", "prices")
    if not isinstance(dates, pd.DatetimeIndex) or not dates.is_normalized:
        raise ValueError("The `date` level of prices must hold datetimes with no time of day.")
    require_unique(prices, "prices")
    if prices.index.names != ["date", "ticker"]:
        prices = prices.reorder_levels(["date", "ticker"])
    place = day * (stock.max(initial=0) + 1) + stock
    if (place[1:] < place[:-1]).any():
        prices = prices.take(np.argsort(place))

    names = [str(name) for name in prices.columns]
    roles = {r: at for r, at in find_roles(dict(enumerate(names)), {}).items() if r in NUMBERS}
    if "close" not in roles:
        raise ValueError(f"prices has no close among its columns {names}. Try `load_market`.")
    if "adj_close" not in roles:
        _require_no_adjusted_close(prices, roles["close"])
    prices = pd.concat({role: prices.iloc[:, at] for role, at in roles.items()}, axis=1)
    prices = prices.astype(float)
    return prices if set(roles) <= set(BAR) else adjust(prices)[0]


def _require_no_adjusted_close(prices: pd.DataFrame, close_at: int) -> None:
    numbers = prices.select_dtypes("number").rename(columns=str)
    unknown = unknown_names(list(numbers), {})
    if not unknown:
        return
    histories = Histories(level_codes(prices, "ticker", "prices")[1])
    close = prices.iloc[:, close_at].to_numpy(float)
    for name in unknown:
        values = numbers[name].to_numpy(float)
        by_value = follows_close(values, close, histories) and differs_from_close(values, close)
        if by_value or sounds_adjusted(name):
            raise ValueError(f"{ask_about_adjusted(name)} `load_market` takes a DataFrame.")


def _usual_fields(prices: pd.DataFrame) -> pd.DataFrame:
    """Drop a field that most bars lack, rather than all those bars."""
    filled = {}
    for name, column in prices.items():
        values = column.to_numpy()
        # Some vendors write a missing price as zero.
        filled[name] = np.count_nonzero(values > 0 if name in PRICES else values >= 0)
    return prices.drop(columns=[name for name in prices if filled[name] < filled["close"] / 2])


def _impossible_bars(prices: pd.DataFrame) -> Faults:
    """The faults that a bar shows by itself. A field that the market lacks passes every test."""
    bars = {name: column.to_numpy() for name, column in prices.items()}
    close = bars["close"]
    open_ = bars.get("open", close)
    top, bottom = np.maximum(open_, close), np.minimum(open_, close)
    high, low = bars.get("high", top), bars.get("low", bottom)
    ceiling, floor = high * RANGE_SLACK, low / RANGE_SLACK

    missing = np.logical_or.reduce([~np.isfinite(values) for values in bars.values()])
    negative = [values <= 0 if name in PRICES else values < 0 for name, values in bars.items()]
    return {
        "a price or the volume is missing": missing,
        "a price is at or below zero, or the volume is negative": np.logical_or.reduce(negative),
        "the close is far outside the day's range": (close > ceiling) | (close < floor),
        "the open is far outside the day's range": (open_ > ceiling) | (open_ < floor),
        "the high or low is far from the open and close": (
            (high > top * WILD_RANGE) | (low < bottom / WILD_RANGE)
        ),
        "the high is below the low": high < low,
    }


def _padding_and_calendar(prices: pd.DataFrame, histories: Histories) -> Faults:
    """The first kind of fault that any bar has. Later kinds can only be judged without those."""
    padding = _padding(prices, histories)
    if padding.any():
        return {"it only repeats the last price, with no sign of trading": padding}

    calendar = Calendar(prices)
    slow = calendar.is_slow()
    if slow.any() and not slow.all():
        return {"the stock has weekly or monthly bars": slow[calendar.stock]}
    calendar.require_one_week()
    extra_days = calendar.is_off_exchange_days()
    if extra_days.any():
        return {"it trades every day, and the market's stocks don't trade on this one": extra_days}

    # Looking back by the calendar, not by rows, means that cleaning twice changes nothing.
    count = pd.Series(calendar.has_bar.sum(axis=1), calendar.dates)
    share = (count / count.rolling(RECENT).max()).to_numpy()
    thin = share < THIN_SHARE
    thin_weekend = (calendar.weekday >= SATURDAY) & (share < THIN_WEEKEND_SHARE)
    return {
        "the date has under a fifth of the recent number of tickers": thin[calendar.day],
        "it is a weekend, and most stocks don't trade": thin_weekend[calendar.day],
    }


def _padding(prices: pd.DataFrame, histories: Histories) -> np.ndarray:
    """Bars that a vendor, or `ffill`, made up for a holiday or for a dead stock."""
    bars = {name: column.to_numpy() for name, column in prices.items()}
    close = bars["close"]
    unchanged = close == histories.previous(close)
    if len(bars) == 1:
        return _padded_closes(prices, unchanged, histories)

    rows = np.flatnonzero(unchanged)
    earlier = histories.previous_rows(rows)
    ranges = [bars[name] for name in PRICES if name in bars]
    flat = np.logical_and.reduce([price[rows] == close[rows] for price in ranges])
    copied = np.logical_and.reduce([price[rows] == price[earlier] for price in ranges])
    no_trading = True
    if "volume" in bars:
        volume = bars["volume"]
        no_trading = (volume[rows] == 0) | (volume[rows] == volume[earlier])
    unchanged[rows] = (flat | copied) & no_trading
    return unchanged


def _padded_closes(prices: pd.DataFrame, unchanged: np.ndarray, histories: Histories) -> np.ndarray:
    """With closes alone, one unchanged price may be chance. A pattern of them isn't."""
    # A day on which hardly any of several stocks moves is a holiday.
    dates, day = level_codes(prices, "date", "prices")
    stocks, still = np.bincount(day), np.bincount(day, unchanged)
    holiday = (stocks >= 3) & (still >= 0.9 * stocks)
    # So is a weekend, for a stock that hardly ever moves on one.
    weekend = np.asarray(dates.day_of_week >= SATURDAY)[day]
    weekends = np.bincount(histories.stock, weekend)
    idle = np.bincount(histories.stock, weekend & unchanged) >= 0.9 * weekends.clip(4)
    closed = holiday[day] | (weekend & idle[histories.stock])
    if (unchanged & closed).any():  # First, so that these don't make a real day look stale.
        return unchanged & closed
    stale = unchanged
    for _ in range(STALE_DAYS - 1):
        stale = unchanged & (histories.previous(stale) == 1)
    return stale
