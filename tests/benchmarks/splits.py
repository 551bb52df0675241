"""How often cleaning mistakes a split for a real move, and a real move for a split.

python tests/benchmarks/splits.py SOURCE...

Each source should be adjusted already, so that its own large jumps can stand for real moves.
Every stock then gets one unrecorded split, on a day drawn at random, for each ratio in turn.
"""

import sys

import numpy as np
import pandas as pd

from helpers import clean_prices, read_prices
from helpers.data.clean import clean

RATIOS = [3 / 2, 2, 3, 4, 7, 10, 20, 1 / 2, 1 / 5, 1 / 10, 1 / 20]
FIELDS = {
    "Whole bars": ["open", "high", "low", "close", "volume"],
    "Closes and volume": ["close", "volume"],
    "Closes alone": ["close"],
}


def daily_returns(prices):
    return np.log(prices["close"].unstack()).diff()


def planted_outcomes(prices, ratio, rng):
    """What became of one split in each stock: its day's return, against the true one."""
    truth = daily_returns(prices)
    draws = pd.DataFrame(rng.random(truth.shape), truth.index, truth.columns).where(truth.notna())
    split_dates = draws.dropna(axis=1, how="all").idxmax()
    dates, tickers = (prices.index.get_level_values(level) for level in ("date", "ticker"))
    factor = np.where(dates < split_dates.reindex(tickers).to_numpy(), ratio, 1.0)
    raw = pd.DataFrame({f: prices[f] * factor ** (-1 if f == "volume" else 1) for f in prices})

    errors = (daily_returns(clean_prices(raw)[0]) - truth).stack()
    errors = errors.reindex(zip(split_dates, split_dates.index, strict=True)).abs()
    kinds = [errors.isna(), errors < 1e-9, errors < 0.1]
    return np.select(kinds, ["unknown", "exact", "near"], "missed")


def main():
    print(
        "| Source | Fields | Splits | Exact | Within 10% | Unknown | Missed | Real jumps | Lost |"
    )
    print("| --- " * 9 + "|")
    for source in sys.argv[1:]:
        bars = read_prices(source)
        for name, fields in FIELDS.items():
            # Bad bars go first, on the evidence of whole bars, so that they don't count as jumps.
            cleaned = clean(bars)
            unknown = cleaned.jumps.index[cleaned.jumps["verdict"] == "unknown"]
            sound = bars.drop(cleaned.set_aside.index.difference(unknown))[fields]
            own = clean(sound)

            rng = np.random.default_rng(0)
            outcomes = pd.Series(
                np.concatenate([planted_outcomes(own.prices, r, rng) for r in RATIOS])
            )
            shares = [
                f"{(outcomes == k).mean():.1%}" for k in ("exact", "near", "unknown", "missed")
            ]
            lost = (own.jumps["verdict"] != "real").sum()
            cells = [source.rstrip("/").split("/")[-1], name, f"{len(outcomes):,}", *shares]
            print("| " + " | ".join([*cells, str(len(own.jumps)), str(lost)]) + " |", flush=True)


if __name__ == "__main__":
    main()
