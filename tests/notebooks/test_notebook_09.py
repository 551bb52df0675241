"""Notebook 09's look-ahead test, and the arithmetic behind its sins."""

import numpy as np
import pandas as pd
import pytest
from notebook_cells import definitions
from readme_figure import FIGURE, headline_figure

from helpers import build_features, simulate_market


@pytest.fixture(scope="module")
def nb():
    return definitions("09")


@pytest.fixture(scope="module")
def market():
    return simulate_market(20, 400, signal=0, seed=1)


def closes(prices):
    return prices["close"].groupby("ticker")


def on_or_before(prices, date):
    return prices.index.get_level_values("date") <= date


@pytest.mark.parametrize("universe", [12, 100])
def test_build_features_passes(nb, market, universe):
    def features(prices):
        return build_features(prices, market.sectors, universe)[0]

    assert nb.look_ahead(features, market.prices) == []


def test_every_target_is_caught(nb, market):
    found = nb.look_ahead(lambda prices: build_features(prices)[1], market.prices)
    assert found == ["target_10d", "target_1d", "target_21d", "target_5d"]


def test_the_z_scores_leak_and_their_inputs_do_not(nb, market):
    assert nb.look_ahead(nb.whole_history_z, market.prices) == ["atr", "macd"]
    assert nb.look_ahead(nb.raw_indicators, market.prices) == []


LEAKS = {
    "tomorrow": lambda p: closes(p).shift(-1),
    "tomorrow, filled": lambda p: closes(p).shift(-1).fillna(p["close"]),
    "centred window": lambda p: closes(p).transform(lambda c: c.rolling(5, center=True).mean()),
    "lifetime mean": lambda p: p["close"] / closes(p).transform("mean"),
    "tiny units": lambda p: 1e-20 * closes(p).transform("mean"),
    "whole-sample rank": lambda p: p["volume"].rank(pct=True),
    "whole-sample clip": lambda p: p["volume"].clip(upper=p["volume"].quantile(0.99)),
    "flag": lambda p: closes(p).shift(-1) > p["close"],
}


@pytest.mark.parametrize("leak", LEAKS.values(), ids=LEAKS)
def test_only_the_leaky_column_is_named(nb, market, leak):
    def features(prices):
        return pd.DataFrame({"honest": closes(prices).pct_change(5), "leaky": leak(prices)})

    assert nb.look_ahead(features, market.prices) == ["leaky"]


def test_rows_chosen_in_hindsight_are_caught(nb, market):
    prices = market.prices
    dates = prices.index.unique("date")
    fails = prices.index.isin(["SIM_001"], level="ticker") & ~on_or_before(prices, dates[300])
    prices = prices[~fails]
    assert "SIM_001" not in nb.survivors(prices).index.unique("ticker")
    assert nb.look_ahead(nb.survivors, prices) == ["(rows)"]
    assert nb.look_ahead(lambda p: p[closes(p).shift(-1).notna()], prices) == ["(rows)"]


def test_order_missing_values_and_later_dummies_are_no_leak(nb, market):
    def features(prices):
        years = pd.Series(prices.index.get_level_values("date").year, prices.index)
        table = pd.get_dummies(years).assign(empty=np.nan, past=closes(prices).pct_change())
        return table.swaplevel().sample(frac=1, random_state=0)

    assert nb.look_ahead(features, market.prices) == []


def test_a_function_that_edits_its_input_leaves_the_prices_alone(nb, market):
    def features(prices):
        prices["close"] /= closes(prices).transform("mean")
        return prices

    prices = market.prices.copy()
    assert nb.look_ahead(features, prices) == ["close"]
    pd.testing.assert_frame_equal(prices, market.prices)


def test_nothing_to_compare_is_an_error_and_not_a_pass(nb, market):
    with pytest.raises(ValueError, match="at least 3 dates"):
        nb.look_ahead(lambda prices: prices.iloc[:0], market.prices)
    with pytest.raises(ValueError, match="at least 1 cut"):
        nb.look_ahead(nb.whole_history_z, market.prices, cuts=0)


@pytest.mark.parametrize("days", [1, 10, 1000])
def test_contributions_average_to_each_blocks_rank_correlation(nb, market, days):
    run = nb.clean_run(market.prices, market.sectors)
    target = run.y["target_1d"]
    contributions = nb.pooled_ic(run.predicted, target, days)
    for start in range(0, len(contributions), max(days, 50)):
        block = contributions.iloc[start : start + days]
        expected = run.predicted.loc[block.index].corr(target, method="spearman")
        assert block.mean() == pytest.approx(expected)


def test_survivorship_is_not_reported_as_zero_when_every_stock_survives(nb):
    prices = nb.survivors(simulate_market(20, 450, signal=0, seed=1).prices)
    assert nb.survivors_only(nb.clean_run(prices, None)).isna().all()


def test_the_readme_chart_is_the_notebooks_own():
    assert FIGURE.read_bytes() == headline_figure(), "Run tests/support/readme_figure.py."
