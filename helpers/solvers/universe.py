"""Choosing the universe, in one pass over the dates. The plain twin is `features.most_traded`."""

import numpy as np
import pandas as pd


def most_traded_quickly(
    money: pd.DataFrame, eligible: pd.DataFrame, size: int, days: int
) -> pd.DataFrame:
    """On each date, sort only the stocks that reach the cutoff."""
    traded, allowed = np.ascontiguousarray(money), np.ascontiguousarray(eligible)
    chosen = np.zeros(money.shape, dtype=bool)
    for today in np.flatnonzero(allowed.any(axis=1)):
        stocks = np.flatnonzero(allowed[today])
        if len(stocks) > size:
            liquidity = traded[today - days + 1 : today + 1].sum(axis=0)[stocks]
            cutoff = np.partition(liquidity, -size)[-size]
            contenders = np.flatnonzero(liquidity >= cutoff)
            best_first = contenders[np.argsort(-liquidity[contenders], kind="stable")]
            stocks = stocks[best_first[:size]]
        chosen[today, stocks] = True
    return pd.DataFrame(chosen, money.index, money.columns, copy=False)
