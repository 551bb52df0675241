"""Recorded splits, dividends and delistings give the returns that a holder earned."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from vendor_files import scaled

from helpers import build_features, load_market, read_prices, simulate_market
from helpers.panel import PRICES

TRUE = simulate_market(15, 500, seed=4).prices
DAY = TRUE.index.codes[0]
SPLIT = np.where(DAY < 300, 4.0, 1.0)
RAW = scaled(TRUE, SPLIT)


def returns(prices):
    return prices["close"].unstack().pct_change()


def with_dividends():
    """Prices that drop by a dividend of 1% each quarter, and the cash paid."""
    paying = (DAY + 4 * TRUE.index.codes[1]) % 63 == 62
    paid_so_far = pd.Series(paying, TRUE.index).groupby("ticker").cumsum().to_numpy()
    prices = scaled(TRUE, 1.01**-paid_so_far)
    return prices, 0.01 * prices["close"] * paying


@pytest.mark.parametrize("name", ["adj_close", "Adj Close", "adjusted", "5. adjusted close"])
def test_build_features_applies_an_adjusted_close(name):
    small_splits = scaled(TRUE, np.where(DAY < 300, 1.25, 1))  # Too small to notice unaided.
    found = build_features(small_splits.assign(**{name: TRUE["close"]}))
    for ours, expected in zip(found, build_features(TRUE), strict=True):
        assert_frame_equal(ours, expected, atol=1e-9)


@pytest.mark.parametrize("name", ["Close (adj.)_x", "Kurs bereinigt", "TR Price"])
def test_a_column_like_an_adjusted_close_is_asked_about(name):
    table = RAW.assign(**{name: TRUE["close"]})
    with pytest.raises(ValueError, match="looks like an adjusted close"):
        read_prices(table)
    assert_frame_equal(read_prices(table, {name: "adj_close"}), TRUE)
    assert_frame_equal(read_prices(table, {name: None}), RAW)


def test_other_columns_that_follow_the_close_are_not_asked_about():
    close = TRUE["close"]
    table = TRUE.assign(Size=close * 1e7, Copy=close, Typical=TRUE[PRICES].mean(axis=1))
    assert_frame_equal(read_prices(table), TRUE)


@pytest.mark.parametrize("record", ["adj_close", "split", "cfacpr", "adj_factor"])
@pytest.mark.parametrize("volume_is_adjusted", [False, True])
@pytest.mark.parametrize("ratio", [2, 4, 1 / 10])
def test_money_traded_is_right_whichever_way_the_volume_comes(record, volume_is_adjusted, ratio):
    factor = np.where(DAY < 300, ratio, 1)
    table = scaled(TRUE, factor)
    if volume_is_adjusted:
        table["volume"] = TRUE["volume"]
    records = {
        "adj_close": TRUE["close"],
        "split": np.where(DAY == 300, ratio, 1),
        "cfacpr": factor,
        "adj_factor": 7 / factor,
    }
    alive = TRUE.loc[TRUE.index.levels[0][[299, 300]]].groupby("ticker").size() == 2
    rows = TRUE.index.isin(alive.index[alive], level="ticker")
    assert_frame_equal(read_prices(table.assign(**{record: records[record]})[rows]), TRUE[rows])


@pytest.mark.parametrize("written", ["3:2", "3/2", "3-for-2", "1.5", "3.000000/2.000000"])
def test_a_split_as_people_write_it(written):
    true = TRUE.xs("SIM_001", level="ticker", drop_level=False)
    day = np.arange(len(true))
    table = scaled(true, np.where(day < 50, 1.5, 1)).assign(Split=np.where(day == 50, written, ""))
    assert_frame_equal(read_prices(table), true)


@pytest.mark.parametrize("fields", [[*PRICES, "volume"], ["close"]])
def test_dividends_are_applied_once(fields):
    prices, cash = with_dividends()
    market = load_market(prices[fields].assign(Dividends=cash))
    assert_allclose(returns(market.prices), returns(TRUE), atol=1e-12)
    assert "15 of 15 stocks are adjusted by their listed dividends" in repr(market)

    # yfinance lists the dividends beside prices that already allow for them.
    market = load_market(TRUE[fields].assign(Dividends=0.01 * TRUE["close"] * (cash > 0)))
    assert_frame_equal(market.prices, TRUE[fields])
    assert "in the prices already" in repr(market)


def test_stated_returns_bring_in_dividends_and_splits():
    prices, _ = with_dividends()
    stated = (100 * returns(TRUE)).round(4).stack()
    found = read_prices(scaled(prices, SPLIT).assign(pct_chg=stated))
    assert_allclose(returns(found), returns(TRUE), atol=1e-6)


CRSP = """PERMNO,date,TICKER,DLRET,BIDLO,ASKHI,PRC,VOL,RET,CFACPR,OPENPRC
10001,20210301,OLD,,99,101,100,1000,C,2,100
10001,20210302,OLD,,101,103,-102,0,0.02,2,
10001,20210303,NEW,,50,52,51,2000,0,1,51
10001,20210304,NEW,,49,51,50,2000,0,1,50
10001,20210305,NEW,,49,52,51,2000,0.02,1,50
10001,20210308,NEW,,49,52,50.49,2000,-0.01,1,50
10002,20210301,NEW,,19,21,20,500,B,1,20
10002,20210302,NEW,,19,21,21,500,0.05,1,20
10002,20210303,,-0.6,,,,,,,
10003,20210301,ZED,,9,11,10,500,0,1,10
10003,20210302,ZED,-0.5,9,11,10,500,0,1,10
10004,20210301,WHO,S,9,11,10,500,-66,1,10
"""


def test_crsp(tmp_path):
    (tmp_path / "crsp.csv").write_text(CRSP)
    market = load_market(tmp_path / "crsp.csv")
    earned = returns(market.prices)
    assert list(earned) == ["NEW", "NEW.10002", "WHO", "ZED"]
    assert_allclose(earned["NEW"].dropna(), [0.02, 0, 0, 0.02, -0.01], atol=1e-12)
    assert_allclose(earned["NEW.10002"].dropna(), [0.05, -0.6])
    assert_allclose(earned["ZED"].dropna(), [-0.5])
    assert market.set_aside.empty


@pytest.mark.parametrize("loss", [-0.3, -0.5, -0.9999])
@pytest.mark.parametrize("kind", ["DLRET", "price of zero", "stated crash"])
def test_a_loss_that_crsp_states_reaches_the_target(tmp_path, loss, kind):
    """With no opens and no rush of trading, the day's evidence alone would call it a split."""
    table = TRUE[["close", "volume"]].set_axis(["PRC", "VOL"], axis=1)
    table = table.assign(RET=returns(TRUE).stack(), CFACPR=1.0, DLRET=np.nan)
    table = table[(TRUE.index.codes[1] > 0) | (DAY <= 300)]
    before, last = ((day, "SIM_001") for day in TRUE.index.levels[0][[299, 300]])
    if kind == "DLRET":
        table.loc[last, ["PRC", "RET", "DLRET"]] = np.nan, np.nan, loss
    else:
        price = 0 if kind == "price of zero" else (1 + loss) * table.loc[before, "PRC"]
        table.loc[last, ["PRC", "RET"]] = price, loss
    table.to_csv(tmp_path / "crsp.csv")
    for _ in ("read", "cached"):
        _, y = build_features(load_market(tmp_path / "crsp.csv").prices)
        assert y.loc[before, "target_1d"] == pytest.approx(loss)


def test_one_yfinance_history_is_not_adjusted_again():
    _, cash = with_dividends()
    table = TRUE.assign(Dividends=0.005 * TRUE["close"] * (cash > 0), **{"Stock Splits": 0.0})
    for _, one_stock in table.groupby("ticker"):
        assert_allclose(read_prices(one_stock)["close"], one_stock["close"])
    prices, cash = with_dividends()
    raw = read_prices(prices.assign(Dividends=cash, **{"Stock Splits": 0.0}))
    assert_allclose(returns(raw), returns(TRUE), atol=1e-12)


def test_compustats_two_factors():
    prices, cash = with_dividends()
    table = scaled(prices, SPLIT).assign(ajexdi=SPLIT, trfd=TRUE["close"] / prices["close"])
    found = read_prices(table.assign(divd=cash))
    assert_allclose(returns(found), returns(TRUE), atol=1e-12)


@pytest.mark.parametrize("ratio", [0.8, "4:5"])
def test_a_split_written_as_old_for_new(ratio):
    true = TRUE.xs("SIM_001", level="ticker", drop_level=False)
    day = np.arange(len(true))
    splits = pd.Series(ratio, true.index).where(day == 50)
    table = scaled(true, np.where(day < 50, 1.25, 1)).assign(Split=splits)
    assert_frame_equal(read_prices(table), true)


@pytest.mark.parametrize("level", [1, 3])
@pytest.mark.parametrize("read", [read_prices, build_features])
def test_an_unknown_adjusted_close_that_differs_on_few_rows(level, read):
    table = TRUE.assign(Mine=level * TRUE["close"] * np.where(DAY > 495, 1.03, 1))
    with pytest.raises(ValueError, match="'Mine' looks like an adjusted close"):
        read(table)
