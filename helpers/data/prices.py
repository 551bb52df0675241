"""Read price files."""

from pathlib import Path

import pandas as pd

from helpers.data.panel import BAR, require_unique


def read_prices(path: str | Path) -> pd.DataFrame:
    """Read a long Parquet or CSV file as `open high low close volume` by (`date`, `ticker`)."""
    path = Path(path)
    if path.is_dir():
        path = next(path.glob("prices.*"))
    if path.suffix == ".parquet":
        table = pd.read_parquet(path)
    else:
        table = pd.read_csv(path, converters={"ticker": str}, parse_dates=["date"])
    prices = table.set_index(["date", "ticker"])[BAR].astype(float).sort_index()
    require_unique(prices, path.name)
    return prices
