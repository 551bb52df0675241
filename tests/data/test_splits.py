"""An unrecorded split or change of unit is no return, and a real crash is one."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from vendor_files import scaled

from helpers import build_features, clean_prices, load_market, simulate_market, suspected_splits
from helpers.panel import BAR, PRICES

TRUE = simulate_market(40, 300, seed=2).prices
DATES = TRUE.index.unique("date")
DATE, TICKER = (TRUE.index.get_level_values(level) for level in ("date", "ticker"))
STOCK, EVENT = "SIM_001", DATES[200]
BEFORE = (TICKER == STOCK) & (DATE < EVENT)


def return_errors(prices, truth):
    found, true = (np.log(bars["close"].unstack()).diff() for bars in (prices, truth))
    return (found - true).abs()


def planted(prices, ratio):
    """Each stock splits once, on a day of its own. Also gives the rows of those days."""
    day, stock = prices.index.codes
    split_day = 100 + stock % 100
    first_day = pd.Series(day).groupby(stock).transform("min")
    rows = prices.index[(day == split_day) & (day > first_day)]
    return scaled(prices, np.where(day < split_day, ratio, 1)), rows


@pytest.mark.parametrize("ratio", [1.5, 2, 3, 7, 20, 1 / 2, 1 / 10, 1 / 20])
@pytest.mark.parametrize("fields", [BAR, ["close", "volume"], ["close"]], ids=len)
def test_planted_splits_do_not_become_returns(ratio, fields):
    raw, rows = planted(TRUE, ratio)
    errors = return_errors(clean_prices(raw[fields])[0], TRUE).stack().reindex(rows)
    assert (errors > 0.1).sum() <= 1
    if fields == BAR:
        assert (errors < 1e-9).mean() > 0.85
    if fields == ["close"]:
        assert errors.isna().mean() > 0.95


@pytest.mark.parametrize("days", [[0], [200], [200, 201, 202], range(200, 300), [299]], ids=str)
@pytest.mark.parametrize("factor", [0.01, 100])
def test_bars_in_pounds_among_pence(days, factor):
    prices = TRUE.copy()
    prices.loc[(TICKER == STOCK) & DATE.isin(DATES[list(days)]), PRICES] *= factor
    for ours, expected in zip(build_features(prices), build_features(TRUE), strict=True):
        assert_frame_equal(ours, expected, atol=1e-9)


@pytest.mark.parametrize("change", [-0.5, -0.37, -0.8, 1.0])
def test_a_real_move_on_heavy_trading_reaches_the_target(change):
    prices = TRUE.copy()
    prices.loc[BEFORE, PRICES] /= 1 + change
    prices.loc[(EVENT, STOCK), ["high", "low", "volume"]] *= [1.08, 0.92, 20]
    market = load_market(prices)
    _, y = build_features(market.prices)
    assert y.loc[(DATES[199], STOCK), "target_1d"] == pytest.approx(change, abs=0.06)
    assert market.jumps["verdict"].to_list() == ["real"] and market.suspected_splits.empty


def test_news_on_the_day_before_does_not_hide_a_crash():
    prices = TRUE.copy()
    prices.loc[BEFORE, PRICES] *= 2
    prices.loc[(TICKER == STOCK) & DATE.isin(DATES[199:201]), "volume"] *= 30
    assert suspected_splits(prices).empty


def test_a_move_that_the_evidence_cannot_decide_is_unknown_and_listed():
    prices = scaled(TRUE, np.where(BEFORE, 2.23, 1))  # No round ratio, yet a quiet day.
    market = load_market(prices)
    assert f"{STOCK} on {EVENT:%Y-%m-%d}: -55% overnight; unknown" in repr(market)
    assert market.set_aside.index.to_list() == [(EVENT, STOCK)]
    X, y = (frame.xs(STOCK, level="ticker") for frame in build_features(market.prices))
    assert np.isnan(y.loc[DATES[199], "target_1d"])
    assert y.abs().max(axis=None) < 0.15 and X.filter(like="return").abs().max(axis=None) < 0.15


@pytest.mark.parametrize("seed", range(3))
def test_verdicts_use_no_later_day_and_cleaning_twice_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    prices = TRUE.copy()
    for ticker in rng.choice(TICKER.unique(), 30):
        rows = (ticker == TICKER) & (rng.choice(DATES[130:]) > DATE)
        factor = rng.choice([2, 2.23, 1 / 5, 100])
        prices.loc[rows, PRICES] *= factor
        prices.loc[rows, "volume"] /= 1 if factor == 100 else factor
    once, _ = clean_prices(prices)
    twice, set_aside = clean_prices(once)
    assert twice.equals(once) and set_aside.empty

    X, _ = build_features(prices, universe=20)
    for cut in rng.choice(DATES[140:], 3):
        early, _ = build_features(prices.loc[:cut], universe=20)
        assert_frame_equal(early, X.loc[:cut, early.columns], atol=1e-9)


@pytest.mark.parametrize("name", ["us_stocks", "sp500_wiki"])
def test_both_kinds_of_error_are_rare_on_real_panels(real_data, name):
    market = load_market(real_data / name)
    assert len(market.suspected_splits) <= 3 < len(market.jumps)
    for ratio in (1.5, 1 / 20):
        raw, rows = planted(market.prices, ratio)
        errors = return_errors(clean_prices(raw)[0], market.prices).stack().reindex(rows)
        assert (errors > 0.1).mean() < 0.035 and (errors < 1e-9).mean() > 0.85
