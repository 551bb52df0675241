"""The simulated market, and the whole pipeline on markets where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, Ridge

from helpers import (
    MultipleTimeSeriesCV,
    build_features,
    compare_ic,
    daily_ic,
    main_features,
    simulate_market,
    summarize_ic,
    walk_forward,
)
from helpers.data.clean import clean_prices


@pytest.fixture(scope="module")
def market():
    return simulate_market()


@pytest.fixture(scope="module")
def panel(market):
    return build_features(market.prices, market.sectors)


def test_it_is_seeded():
    first, again, other = (simulate_market(20, 60, seed=seed).prices for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_bars_are_consistent_and_plainly_simulated(market):
    prices = market.prices
    assert prices.index.is_monotonic_increasing
    assert (prices["high"] >= prices[["open", "close"]].max(axis=1)).all()
    assert (prices["low"] <= prices[["open", "close"]].min(axis=1)).all()
    assert clean_prices(prices)[1].empty
    assert prices.index.unique("ticker").str.startswith("SIM_").all()
    assert repr(market).startswith("Simulated")


def test_it_resembles_liquid_real_stocks(market, panel):
    tickers = panel[0].index.unique("ticker")
    wide = market.prices.unstack("ticker")
    returns = wide["close"][tickers].pct_change()
    assert returns.std().median() == pytest.approx(0.015, abs=0.002)
    assert returns.kurt().median() == pytest.approx(6, abs=2)
    assert returns.abs().apply(pd.Series.autocorr).median() == pytest.approx(0.12, abs=0.03)
    pairs = returns.corr().to_numpy()[np.triu_indices(len(tickers), 1)]
    assert np.nanmean(pairs) == pytest.approx(0.26, abs=0.04)
    gaps = wide["open"] / wide["close"].shift() - 1
    assert 0.4 < gaps[tickers].std().median() / returns.std().median() < 0.7
    assert len(tickers) > 200
    assert wide["close"].iloc[[0, -1]].isna().sum(axis=1).min() > 30


def test_the_planted_signal_is_recovered(market, panel):
    X, y = panel
    main = main_features(X)
    run = walk_forward(
        LinearRegression(), main, y["target_1d"], MultipleTimeSeriesCV(75, 252, 10, 1)
    )
    table = compare_ic(run.predictions.assign(truth=market.expected_returns), y["target_1d"], 1)
    assert table.loc["prediction", "low"] > 0.01
    assert 0.02 < table.loc["prediction", "mean"] < table.loc["truth", "mean"] < 0.06
    assert run.coefficients["return_5d"].mean() < 0 < run.coefficients["return_63d"].mean()


def test_expected_returns_are_the_true_ones(market):
    realised = (
        np.log(market.prices["close"]).groupby("ticker").diff().groupby("ticker").shift(-1).dropna()
    )
    slope = np.polyfit(market.expected_returns[realised.index], realised, 1)[0]
    assert slope == pytest.approx(1, abs=0.12)


def test_with_no_signal_nothing_is_found_and_the_test_keeps_its_size():
    rows = []
    for seed in range(120):
        market = simulate_market(30, 750, signal=0, seed=seed)
        assert not market.expected_returns.any()
        X, y = build_features(market.prices, universe=20)
        for horizon in (1, 5, 21):
            target, cv = y[f"target_{horizon}d"], MultipleTimeSeriesCV(None, 63, 21, horizon)
            run = walk_forward(Ridge(), X.iloc[:, :11], target, cv)
            rows.append(
                summarize_ic(daily_ic(run.predictions, target), horizon).assign(horizon=horizon)
            )
    for _, seeds in pd.concat(rows).groupby("horizon"):
        assert abs(seeds["mean"].mean()) < 3 * seeds["mean"].sem()
        assert stats.binomtest(int((seeds["p"] < 0.05).sum()), len(seeds), 0.05).pvalue > 0.01


def test_a_short_market_says_how_much_is_needed():
    with pytest.raises(ValueError, match=r"at least 504 trading days.*has 100"):
        simulate_market(20, 100).require(days=504)
