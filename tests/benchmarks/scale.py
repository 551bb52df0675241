"""Time every helper on simulated markets of growing size, and measure its extra memory.

python tests/benchmarks/scale.py [--quick | --huge]

`--huge` adds 3,000 stocks a day over 20 years, which needs over 10 GB.
"""

import argparse
from functools import partial

from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from speed import LASSO, RIDGE, C, best_time, peak_megabytes, row

from helpers import (
    MultipleTimeSeriesCV,
    build_features,
    compare_ic,
    daily_ic,
    next_open_returns,
    simulate_market,
    summarize_ic,
    walk_forward,
)


def measure(universe, years):
    """Seconds and peak extra memory, as a multiple of X, for each job."""
    simulate = partial(simulate_market, universe * 4 // 3, years * 252)
    market = simulate()
    features = partial(build_features, market.prices, market.sectors, universe)
    results = {"`simulate_market`": simulate, "`build_features`": features}
    results = {name: (best_time(job, 1), peak_megabytes(job)) for name, job in results.items()}

    X, targets = features()
    y, cv = targets["target_1d"], MultipleTimeSeriesCV(None, 63, 10, 1)
    up = (y > 0).astype(float).where(y.notna())
    ridge = partial(walk_forward, Ridge(), X, y, cv, alpha=RIDGE)
    jobs = {
        "`next_open_returns`": partial(next_open_returns, market.prices, X.index),
        "Ridge": ridge,
        "Lasso": partial(walk_forward, Lasso(), X, y, cv, alpha=LASSO),
        "Logistic": partial(walk_forward, LogisticRegression(), X, up, cv, C=C),
        "`cv.split`": lambda: sum(1 for _ in cv.split(X)),
    }
    results |= {name: (best_time(job, 1), peak_megabytes(job)) for name, job in jobs.items()}

    forecasts = ridge().predictions
    jobs = {
        "`daily_ic`": partial(daily_ic, forecasts, y),
        "`compare_ic`": partial(compare_ic, forecasts, y, 1),
        "`summarize_ic`": partial(summarize_ic, daily_ic(forecasts, y), 1),
    }
    results |= {name: (best_time(job, 1), peak_megabytes(job)) for name, job in jobs.items()}
    size = X.size * 8 / 1e6
    cells = {
        name: f"{seconds:.2g} s, {peak / size:.1f}" for name, (seconds, peak) in results.items()
    }
    return {"Size of X": f"{size:,.0f} MB"} | cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--huge", action="store_true")
    options = parser.parse_args()
    sizes = [(30, 3)] + [(100, 5), (1000, 5)] * (not options.quick) + [(3000, 20)] * options.huge
    columns = [measure(*size) for size in sizes]
    row("Work", *(f"{stocks:,} stocks, {years} years" for stocks, years in sizes))
    row(*["---"] * (len(sizes) + 1))
    for name in columns[0]:
        row(name, *(column[name] for column in columns))


if __name__ == "__main__":
    main()
