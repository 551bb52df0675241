"""Notebook 10's forecasts use only the past, and its backtest agrees with pencil and paper."""

import shutil

import numpy as np
import pandas as pd
import pytest
from notebook_cells import definitions
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from helpers import build_features, compare_ic, next_open_returns, simulate_market

PRICES = ["open", "high", "low", "close"]
NAN = np.nan


@pytest.fixture(scope="module")
def nb():
    return definitions("10")


@pytest.fixture(scope="module")
def ragged():
    """More stocks than the universe holds, with holes, prices in cents and missing sectors."""
    market = simulate_market(130, 420, seed=3)
    prices = market.prices.round(2)
    prices = prices[np.random.default_rng(0).random(len(prices)) > 0.01]
    return prices, market.sectors.iloc[15:]


@pytest.fixture(scope="module")
def predictions(nb, ragged):
    return nb.predict(*ragged)


def assert_same(left, right):
    assert len(left)
    assert_frame_equal(left, right, rtol=0, atol=1e-10)


def rescaled(prices, factor):
    scaled = prices.copy()
    scaled[PRICES] = prices[PRICES].mul(factor, axis=0)
    return scaled.assign(volume=prices["volume"] / factor)


@pytest.mark.parametrize("position", [0, 101])
def test_exported_forecasts_ignore_later_prices(nb, ragged, predictions, position):
    prices, sectors = ragged
    cut = predictions.index.unique("date")[position]
    rng = np.random.default_rng(position)
    later = prices.index.get_level_values("date") > cut
    altered = rescaled(prices, np.where(later, rng.lognormal(0, 0.2, len(prices)), 1))
    altered["volume"] *= np.where(later, rng.lognormal(0, 2, len(prices)), 1)
    delisted = later & prices.index.isin(prices.index.unique("ticker")[::4], level="ticker")

    exported = pd.read_parquet(nb.export(nb.predict(altered[~delisted], sectors), "simulated"))
    assert_same(exported.loc[:cut], predictions.loc[:cut])
    next_day = predictions.index.unique("date")[position + 1]
    assert (exported.loc[next_day] - predictions.loc[next_day]).abs().max(axis=None) > 1e-3


def test_forecasts_ignore_where_the_sample_ends(nb, ragged, predictions):
    prices, sectors = ragged
    cut = predictions.index.unique("date")[58]
    assert_same(nb.predict(prices.loc[:cut], sectors), predictions.loc[:cut])


def test_the_penalty_is_chosen_without_the_outcome_being_forecast(nb):
    """An outcome this extreme would swing the choice to whichever penalty it favours."""
    market = simulate_market(20, 300)
    X, y = build_features(market.prices)
    features = nb.ranked_features(market.prices, market.sectors, X.index)
    ranks, today = nb.rank_by_date(y["target_1d"]), X.index.unique("date")[150]
    scale = np.where(X.index.get_level_values("date") == today, 1e6, 0)
    up, down = (
        nb.forecast_with_prior(features, ranks + sign * scale * ranks, nb.PRIOR)[1]
        for sign in (1, -1)
    )
    assert up[:today].equals(down[:today])
    assert not up.equals(down)


def test_forecasts_ignore_the_price_level(nb, ragged, predictions):
    prices, sectors = ragged
    codes, tickers = pd.factorize(prices.index.get_level_values("ticker"))
    factors = 10 ** np.random.default_rng(0).uniform(-3, 3, len(tickers))
    assert_same(nb.predict(rescaled(prices, factors[codes]), sectors), predictions)


def test_features_start_afresh_after_a_long_hole(nb):
    market = simulate_market(20, 330, seed=1)
    date, ticker = (market.prices.index.get_level_values(name) for name in ("date", "ticker"))
    calendar, stock = date.unique(), ticker == "SIM_001"
    kept = ~(stock & date.isin(calendar[150:156]))
    jumped = rescaled(market.prices, np.where(stock & (date < calendar[150]), 50, 1))
    index = build_features(market.prices[kept])[0].index
    assert (calendar[-1], "SIM_001") in index
    assert_same(
        nb.ranked_features(jumped[kept], market.sectors, index),
        nb.ranked_features(market.prices[kept], market.sectors, index),
    )


def test_a_stock_with_no_sector_or_no_peers_gets_the_average(nb):
    index = pd.MultiIndex.from_product([[0], list("ABCDE")], names=["date", "ticker"])
    moves = pd.Series([5.0, 3, 0, -1, -2], index)
    sectors = pd.Series({"A": "Oil", "B": "Oil", "C": "Banks"})
    assert_allclose(nb.sector_part(moves, sectors), [1, 2, 0, 0, 0])


def test_the_export_covers_the_last_half_of_three_years(nb, home, monkeypatch):
    monkeypatch.setenv("LINEAR_RETURNS_HOME", str(home / "new"))
    market = simulate_market(14, 756)
    path = nb.export(nb.predict(market.prices, market.sectors[:0]), market.name)
    saved = pd.read_parquet(path)
    assert list((home / "new").iterdir()) == [home / "new" / "predictions.parquet"]
    assert list(saved.columns) == ["prediction"] and saved.attrs == {"market": "simulated"}
    assert np.isfinite(saved["prediction"]).all()
    start = market.prices.index.unique("date")[252]
    assert saved.index.equals(build_features(market.prices)[0].loc[start:].index)


def test_a_failed_export_keeps_the_previous_file(nb, predictions, monkeypatch):
    path = nb.export(predictions, "simulated")

    def fill_the_disk(frame, draft):
        draft.write_bytes(b"PAR1")
        raise OSError("No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_parquet", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        nb.export(-predictions, "simulated")
    assert_same(pd.read_parquet(path), predictions)


def test_it_finds_nothing_without_a_signal_and_something_with_one(nb):
    def t_statistics(signal, seed):
        market = simulate_market(100, 800, signal, seed)
        forecast = nb.predict(market.prices, market.sectors)["prediction"]
        target = build_features(market.prices)[1]["target_1d"]
        outcomes = target, next_open_returns(market.prices, forecast.index)
        return [compare_ic(forecast, actual, horizon=1)["t"].item() for actual in outcomes]

    null = np.array([t_statistics(0, seed) for seed in range(4)])
    assert abs(null).max() < 3
    assert abs(null.mean(axis=0)).max() < 2.5 / np.sqrt(len(null))
    assert min(t_statistics(1, seed=0)) > 3


def bars_of(**stocks):
    """Wide bars from a list of (open, close) for each stock, with None for a day with no bar."""
    columns = {
        (field, name): [NAN if bar is None else bar[k] for bar in days]
        for k, field in enumerate(["open", "close"])
        for name, days in stocks.items()
    }
    return pd.DataFrame(columns, dtype=float)


def test_the_backtest_matches_a_case_worked_on_paper(nb):
    """Long A and short B. B's last bar is on day 2, and from that evening we want no positions.

    Day 1: buy 0.5 of A at 100, which closes at 110 (+0.05); short 0.5 of B at 50, which closes at
           45 (+0.05). The jumps from day 0's closes came before the trade.
    Day 2: A opens at 120 (+0.05, worth 0.6) and B at 40 (+0.05, worth -0.4). Going back to 0.5 and
           -0.5 trades 0.2. A closes at 108 (-0.05) and B at 44 (-0.05, worth -0.55).
    Day 3: A opens at 96 (-0.05) and is sold for 0.4. B can't be bought back.
    Day 8: B's sixth day with no bar. It is settled at 44, for 0.55.
    """
    bars = bars_of(
        A=[(80, 90), (100, 110), (120, 108), (96, 70), *[(70, 75)] * 6],
        B=[(60, 60), (50, 45), (40, 44), *[None] * 7],
    )
    wanted = pd.DataFrame([[0.5, -0.5]] * 2 + [[0, 0]] * 8, columns=["A", "B"])
    book = nb.backtest(wanted, bars)
    assert list(book.index) == list(range(1, 10))
    assert_allclose(book["gross"], [0.1, 0, -0.05, 0, 0, 0, 0, 0, 0], atol=1e-12)
    assert_allclose(book["traded"], [1, 0.2, 0.4, 0, 0, 0, 0, 0.55, 0], atol=1e-12)
    assert_allclose(book["settled"], [0, 0, 0, 0, 0, 0, 0, 0.55, 0], atol=1e-12)
    after_costs = [0.099, -0.0002, -0.0504, 0, 0, 0, 0, -0.00055, 0]
    assert_allclose(nb.net_return(book, cost_bp=10), after_costs, atol=1e-12)


@pytest.mark.parametrize(("days_halted", "profit", "traded"), [(5, -0.6, 1.4), (6, 0, 2)])
def test_a_halted_stock_bears_its_gap_unless_it_was_settled(nb, days_halted, profit, traded):
    bars = bars_of(A=[(10, 10), (10, 10), *[None] * days_halted, (4, 5)])
    wanted = pd.DataFrame({"A": [1.0] + [0] * (len(bars) - 1)})
    assert_allclose(nb.backtest(wanted, bars)[["gross", "traded"]].sum(), [profit, traded])


def test_an_order_for_a_stock_that_does_not_open_is_not_filled(nb):
    bars = bars_of(A=[(10, 10), None, (20, 30)])
    assert (nb.backtest(pd.DataFrame({"A": [1.0, 0, 0]}), bars) == 0).all(axis=None)


def test_positions_follow_ranks_and_average_over_the_holding_period(nb):
    calendar = pd.bdate_range("2020-01-01", periods=4, name="date")
    index = pd.MultiIndex.from_product([calendar[1:], list("ABC")], names=["date", "ticker"])
    forecast = pd.Series([9.0, 2, 1, 1, 3, 2, 7, 7, 7], index)
    daily = [[0.5, 0, -0.5], [-0.5, 0.5, 0], [0, 0, 0]]
    assert_allclose(nb.long_short(forecast, calendar), daily, atol=1e-12)
    two_days = [[0.5, 0, -0.5], [0, 0.25, -0.25], [-0.25, 0.25, 0]]
    assert_allclose(nb.long_short(forecast, calendar, holding=2), two_days, atol=1e-12)


def test_french_factors_are_used_only_if_present_for_every_date(nb, home, real_data):
    week = pd.bdate_range("2016-06-27", periods=5)
    assert nb.french_factors(week) is None
    shutil.copytree(real_data / "french" / "2025", home / "french")
    factors = nb.french_factors(week)
    assert list(factors.columns) == ["Mkt-RF", "SMB", "HML", "RMW", "CMA", "Mom"]
    assert 0.005 < factors["Mkt-RF"].abs().max() < 0.05
    assert nb.french_factors(pd.bdate_range("2016-06-27", "2016-07-04")) is None
