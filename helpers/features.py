"""From daily bars to the features and targets of a regression.

The work is done on wide arrays, with a row per trading day and a column per ticker, so that
"five days ago" means five days of the market's calendar and never five rows of a file.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import talib

from helpers.data.clean import bar_faults
from helpers.data.market import MIN_STOCKS
from helpers.data.panel import level_codes
from helpers.progress import with_progress

HISTORY = 126  # The oldest price that a feature needs: the fifth lag of the 21-day return.
MAX_CARRY = 5
LIQUIDITY_DAYS = 21
RETURN_DAYS = (1, 5, 10, 21, 42, 63)
HORIZONS = (1, 5, 10, 21)
LAGS = (1, 2, 3, 4, 5)
WINSOR = 0.01
INDICATORS = ["rsi", "bb_high", "bb_low", "atr", "macd"]


def build_features(
    prices: pd.DataFrame, sectors: pd.Series | Mapping[str, str] | None = None, universe: int = 100
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return features `X` and targets `y` on one sorted (`date`, `ticker`) index.

    Each date has the `universe` stocks with the most money traded over 21 days, among those with
    a sound bar that day and 126 days of history. A date with under 10 of them has no rows.

    X is complete, and known at that date's close. Returns are daily geometric means:
    `return_5d` is (close[t] / close[t-5]) ** (1/5) - 1, and `return_5d_lag2` is the same 10 days
    earlier. They are clipped at the date's 1% and 99% quantiles. Each set of dummies leaves out
    a base: the first year, January, and the first sector.

    y has `target_5d` = (close[t+5] / close[t]) ** (1/5) - 1 and its like, unclipped, and NaN
    where the later close doesn't exist.
    """
    if not isinstance(universe, int | np.integer) or universe < MIN_STOCKS:
        raise ValueError(f"universe must be a whole number of at least {MIN_STOCKS} stocks.")
    dates, tickers, wide = _widen(prices)
    close = wide("close")
    last_bar, age = _last_bar_and_age(close)
    eligible = ~np.isnan(close) & (age >= HISTORY)
    day, stock = np.nonzero(_most_traded(close * wide("volume"), eligible, universe))
    if not len(day):
        raise ValueError(
            f"No date has {MIN_STOCKS} stocks with {HISTORY} earlier trading days, which the "
            f"features need. These prices have {len(tickers)} stocks and {len(dates)} days."
        )
    index = pd.MultiIndex([dates, tickers], [day, stock], names=["date", "ticker"])
    index = index.remove_unused_levels()

    carried = np.take_along_axis(close, last_bar, axis=0)
    indicators = _indicators(wide("high"), wide("low"), carried, age, day, stock)
    columns = indicators | _returns(carried, day, stock) | _dummies(index, sectors)
    X = pd.DataFrame(np.array([*columns.values()], float).T, index, list(columns), copy=False)
    y = pd.DataFrame({f"target_{h}d": _growth(close, day, stock, h) for h in HORIZONS}, index)
    return X, y


def next_open_returns(prices: pd.DataFrame, index: pd.MultiIndex, horizon: int = 1) -> pd.Series:
    """What a trade on each row of `index` earns: from the next open, for `horizon` days.

    The unit is the targets' own, a daily geometric mean, and it is NaN if either open is missing.
    The name, such as `target_5d_open`, tells `walk_forward` that the label needs one more day.
    """
    if not isinstance(horizon, int | np.integer) or horizon < 1:
        raise ValueError("horizon must be a whole number of days, at least 1.")
    dates, tickers, wide = _widen(prices)
    day = dates.get_indexer(index.get_level_values("date"))
    stock = tickers.get_indexer(index.get_level_values("ticker"))
    if (unknown := (day < 0) | (stock < 0)).any():
        raise ValueError(f"The date or the ticker of {index[unknown][0]} has no sound prices.")
    growth = _growth(wide("open"), day + 1, stock, horizon)
    return pd.Series(growth, index, name=f"target_{horizon}d_open")


def _widen(prices: pd.DataFrame) -> tuple[pd.Index, pd.Index, Callable[[str], np.ndarray]]:
    """The calendar, the tickers, and a function that lays out one column of the sound bars."""
    sound = bar_faults(prices) < 0
    dates, day = level_codes(prices, "date", "prices")
    tickers, stock = level_codes(prices, "ticker", "prices")
    traded = np.bincount(day[sound], minlength=len(dates)) > 0
    shape = (traded.sum(), len(tickers))
    # Bad bars all land in one spare cell past the end.
    cell = np.where(sound, ((traded.cumsum() - 1) * len(tickers))[day] + stock, -1)

    def wide(column: str) -> np.ndarray:
        cells = np.full(shape[0] * shape[1] + 1, np.nan)
        cells[cell] = prices[column].to_numpy(float, na_value=np.nan)
        return cells[:-1].reshape(shape)

    return dates[traded], tickers, wide


def _last_bar_and_age(close: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The day of each stock's latest bar, and the days since it began or ended a long hole."""
    last_bar, age = np.zeros((2, *close.shape), dtype=np.int32)
    latest, start = np.full((2, close.shape[1]), -MAX_CARRY - 2)
    for today, has_bar in enumerate(~np.isnan(close)):
        start[today - latest > MAX_CARRY + 1] = today
        latest[has_bar] = today
        last_bar[today], age[today] = latest, today - start
    return np.maximum(last_bar, 0, out=last_bar), age


def _most_traded(money: np.ndarray, eligible: np.ndarray, universe: int) -> np.ndarray:
    """Mark each date's universe. Ties go to the earlier ticker."""
    money[np.isnan(money)] = 0
    chosen = np.zeros_like(eligible)
    for today in np.flatnonzero(eligible.sum(axis=1) >= MIN_STOCKS):
        stocks = np.flatnonzero(eligible[today])
        recent = money[today - LIQUIDITY_DAYS + 1 : today + 1].sum(axis=0)[stocks]
        leaders = np.flatnonzero(recent >= np.sort(recent)[-min(universe, len(stocks))])
        chosen[today, stocks[leaders[np.argsort(-recent[leaders], kind="stable")[:universe]]]] = (
            True
        )
    return chosen


def _indicators(
    high: np.ndarray, low: np.ndarray, close: np.ndarray, age: np.ndarray,
    day: np.ndarray, stock: np.ndarray,
) -> dict[str, np.ndarray]:  # fmt: skip
    """Run TA-Lib once on each unbroken stretch of prices that reaches the universe."""
    values = np.empty((len(INDICATORS), len(day)))
    days_in = age[day, stock]
    keys = pd.DataFrame({"stock": stock, "start": day - days_in})
    stretches = keys.groupby(["stock", "start"]).indices
    for (column, start), rows in with_progress(stretches.items(), len(stretches), "stock"):
        span = slice(start, day[rows[-1]] + 1)
        # TA-Lib takes very small numbers for zero, so remove the price level first.
        h, lo, c = (field[span, column] / close[start, column] for field in (high, low, close))
        h, lo = np.where(np.isnan(h), c, h), np.where(np.isnan(lo), c, lo)
        upper, _, lower = talib.BBANDS(c, timeperiod=20, nbdevup=2, nbdevdn=2)
        macd, _, _ = talib.MACD(c, fastperiod=12, slowperiod=26, signalperiod=9)
        rsi = talib.RSI(c, timeperiod=14)
        atr = talib.ATR(h, lo, c, timeperiod=14)
        stretch = np.array([rsi, (upper - c) / upper, (c - lower) / c, atr / c, macd / c])
        # With no move in living memory RSI is 0/0, which TA-Lib's versions answer differently.
        stretch[0, talib.MAX(c, timeperiod=HISTORY) == talib.MIN(c, timeperiod=HISTORY)] = 50
        values[:, rows] = stretch[:, days_in[rows]]
    # A crash can put the close so far beyond a band that the logarithm wouldn't exist.
    values[1:3] = np.log1p(values[1:3].clip(-0.9))
    return dict(zip(INDICATORS, values, strict=True))


def _growth(price: np.ndarray, day: np.ndarray, stock: np.ndarray, days: int) -> np.ndarray:
    """The daily geometric mean return from `day` to `days` later; NaN past the last date."""
    cell = day * price.shape[1] + stock
    ratio = price.take(cell + days * price.shape[1], mode="clip") / price.take(cell, mode="clip")
    return np.where(day + days < len(price), ratio ** (1 / days) - 1, np.nan)


def _returns(close: np.ndarray, day: np.ndarray, stock: np.ndarray) -> dict[str, np.ndarray]:
    """Past returns and their lags, winsorised within each date."""
    spans = {f"return_{n}d": (n, n) for n in RETURN_DAYS}
    spans |= {f"return_{n}d_lag{lag}": ((lag + 1) * n, n) for n in HORIZONS for lag in LAGS}
    values = np.empty((len(spans), len(day)))
    for row, (back, n) in zip(
        values, with_progress(spans.values(), len(spans), "column"), strict=True
    ):
        row[:] = _growth(close, day - back, stock, n)
    for one_date in np.split(values, np.flatnonzero(np.diff(day)) + 1, axis=1):
        # np.quantile's own interpolation, without its overhead on a thousand small arrays.
        ordered = np.sort(one_date, axis=1)
        weight, whole = np.modf(WINSOR * (ordered.shape[1] - 1))
        k = int(whole)
        limits = (1 - weight) * ordered[:, [k, -1 - k]] + weight * ordered[:, [k + 1, -2 - k]]
        one_date.clip(limits[:, :1], limits[:, 1:], out=one_date)
    return dict(zip(spans, values, strict=True))


def _dummies(
    index: pd.MultiIndex, sectors: pd.Series | Mapping[str, str] | None
) -> dict[str, np.ndarray]:
    """Year, month and sector columns. No base depends on what comes later."""
    (dates, tickers), (day, stock) = index.levels, index.codes
    year, month = dates.year.to_numpy(), dates.month.to_numpy()
    columns = {f"year_{y}": (year == y)[day] for y in np.unique(year)[1:]}
    columns |= {f"month_{m}": (month == m)[day] for m in np.unique(month) if m > 1}
    if sectors is None or not len(sectors):
        return columns

    if not isinstance(sectors, pd.Series | Mapping):
        raise TypeError("sectors must be a Series or a dict that gives the sector of each ticker.")
    labels = pd.Series(sectors).dropna().astype(str)
    if labels.index.has_duplicates:
        raise ValueError(f"sectors lists {labels.index[labels.index.duplicated()][0]} twice.")
    labels = labels.str.lower().str.strip().str.replace(r"[\s&/,-]+", "_", regex=True)
    codes, names = pd.factorize(labels[labels != ""].reindex(tickers), sort=True)
    sector = codes[stock]
    known = sector >= 0
    if known.any():
        base = sector[known & (day == day[known][0])].min()
        n_known = np.bincount(day, known).clip(1)
        for code in np.delete(np.arange(len(names)), base):
            member = sector == code
            # Sector lists lack the firms that died, so "no sector" must not be a sector.
            average = np.bincount(day, member) / n_known
            columns[f"sector_{names[code]}"] = np.where(known, member, average[day])
    return columns
