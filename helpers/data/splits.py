"""Keep splits from passing as returns: adjust for the known ones, and find the likely ones."""

import numpy as np
import pandas as pd

from helpers.panel import BAR

PLAIN_SPLIT = np.log(1.2)  # A ratio this large shows in one night's move.
JUMP = 1.4  # A 3-for-2 split, less a good night. Real moves under this are too common to list.
CALM_RANGE, QUIET_MONEY = 0.11, 4


def adjust(bars: pd.DataFrame) -> pd.DataFrame:
    """Apply `adj_close` and `split`, where present, to bars sorted by (`date`, `ticker`).

    Vendors give close and volume both raw, or both adjusted for splits. Either way their product
    is the money traded, and dividing volume by the prices' factor preserves it.
    """
    stock, values = bars.index.codes[1], np.array([bars[name] for name in BAR])
    factor, has_adjusted = np.ones(len(bars)), np.zeros(len(bars), bool)
    if "adj_close" in bars:
        adjusted, close = bars["adj_close"].to_numpy(), values[3]
        has_adjusted = (np.bincount(stock, ~np.isnan(adjusted)) > 0)[stock]
        # With no adjusted close the bar becomes NaN. A raw price would be a false jump.
        factor[has_adjusted] = np.nan
        np.divide(adjusted, close, out=factor, where=has_adjusted & (close > 0) & (adjusted > 0))
    if "split" in bars:
        ratio = bars["split"].to_numpy()
        size = np.log(ratio, out=np.zeros(len(bars)), where=ratio > 0)
        rows = np.isin(stock, stock[size != 0])
        stock, size = stock[rows], pd.Series(size[rows])
        logs = pd.DataFrame((values[[0, 3]][:, rows] * factor[rows]).T, columns=["open", "close"])
        logs = np.log(logs.where(logs > 0))
        before = logs["close"].groupby(stock).ffill().groupby(stock).shift()
        after = logs["open"].fillna(logs["close"]).groupby(stock).bfill()
        # Some files list splits that their prices already allow for. Is the drop still there?
        evidence = (before - after - size / 2) * size
        raw = (evidence.groupby(stock).transform("sum") > 0) & ~has_adjusted[rows]
        due = size * (evidence > 0).where(size.abs() > PLAIN_SPLIT, raw)
        later = due[::-1].groupby(stock[::-1]).cumsum()[::-1] - due
        factor[rows] *= np.exp(-later.to_numpy())
    values[:4] *= factor
    values[4] /= factor
    return pd.DataFrame(values.T, bars.index, BAR, copy=False)


def suspected_splits(prices: pd.DataFrame) -> pd.Series:
    """The previous close over the open, on the bars of clean prices where that looks like a split.

    News that halves a price brings a wild day and a flood of trading. After a split the day's
    range and the money traded are as usual.
    """
    stock = prices.index.codes[1]
    open_, high, low, close, volume = (prices[name].to_numpy() for name in BAR)
    order = np.argsort(stock, kind="stable")
    previous = np.empty_like(order)
    previous[order] = np.roll(order, 1)
    ratio = close[previous] / open_
    at = np.flatnonzero((ratio > JUMP) | (ratio < 1 / JUMP))
    at = at[(stock[at] == stock[previous[at]]) & (previous[at] < at)]
    calm = np.log(high[at] / low[at]) < np.maximum(CALM_RANGE, np.abs(np.log(ratio[at])) / 7)
    quiet = close[at] * volume[at] <= QUIET_MONEY * close[previous[at]] * volume[previous[at]]
    at = at[calm & quiet]
    return pd.Series(ratio[at], prices.index[at], name="ratio")
