"""Decide which market to load, load it, and report on it."""

import os
from pathlib import Path

import pandas as pd

from helpers.data.clean import clean_prices
from helpers.data.market import Market
from helpers.data.prices import read_prices
from helpers.data.simulate import simulate_market


def load_market(source: str | Path | None = None) -> Market:
    """Load and clean a market, and print what it holds and what was set aside."""
    source = source or os.environ.get("LINEAR_RETURNS_DATA") or "simulated"
    if source == "simulated":
        market = simulate_market()
    else:
        path = Path(source)
        prices, set_aside = clean_prices(read_prices(path))
        sectors = pd.Series([], pd.Index([], str, name="ticker"), str, "sector")
        if (path / "sectors.csv").exists():
            table = pd.read_csv(path / "sectors.csv", converters={"ticker": str})
            sectors = table.set_index("ticker")["sector"].dropna()
        market = Market(path.name, prices, sectors, set_aside)
    print(market)
    return market
