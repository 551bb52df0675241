"""The calendar as a whole, and bars that were only made up to fill it."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from helpers import build_features, clean_prices, load_market, read_prices, simulate_market
from helpers.panel import BAR, PRICES

WIDE = simulate_market(20, 400, seed=1).prices.unstack().dropna(axis=1)
STOCKS = WIDE.drop(WIDE.index[[150, 220]]).stack()[BAR]  # With two holidays.
DATES = STOCKS.index.unique("date")
HALF = STOCKS.index.get_level_values("ticker") < "SIM_010"


def redated(change):
    """The stocks as a table, with `change` applied to the dates of half of them."""
    table = STOCKS.reset_index()
    return table.assign(
        date=table["date"].astype(str).mask(HALF, change(table["date"]).astype(str))
    )


def coins(count):
    bars = simulate_market(count, 600, seed=9).prices.unstack().dropna(axis=1)
    bars.index = pd.date_range(DATES[0], periods=600, name="date")
    return bars.stack().rename(lambda name: f"{name}-USD", level="ticker")


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "Asia/Kolkata", "Asia/Tokyo"])
def test_local_midnights_written_in_utc_keep_their_day(zone):
    table = redated(lambda dates: dates.dt.tz_localize(zone).dt.tz_convert("UTC"))
    assert_frame_equal(read_prices(table), STOCKS)


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
@pytest.mark.parametrize("when", ["Asia/Shanghai 00:00", "America/New_York 16:00"])
def test_unix_times(unit, when):
    zone, time = when.split()
    table = STOCKS.reset_index()
    moments = (table["date"] + pd.Timedelta(f"{time}:00")).dt.tz_localize(zone).dt.as_unit(unit)
    assert_frame_equal(read_prices(table.assign(date=moments.astype("int64"))), STOCKS)


@pytest.mark.parametrize(("days", "cause"), [(-1, "Sundays.*a day early"), (1, "a day late")])
def test_shifted_dates_with_no_time_to_explain_them_are_refused(days, cause):
    with pytest.raises(ValueError, match=f"SIM_001, .*{cause}"):
        load_market(redated(lambda dates: dates + pd.Timedelta(days=days)))


def test_a_market_that_trades_from_sunday_to_thursday_is_kept():
    market = load_market(STOCKS.rename(lambda day: day - pd.Timedelta("1D"), level="date"))
    assert market.set_aside.empty and "The week starts on Sunday" in repr(market)


def test_swapped_days_and_months_are_refused_however_they_were_saved():
    def swap(dates):
        return dates.dt.strftime("%Y-%d-%m").where(dates.dt.day <= 12, dates.astype(str))

    with pytest.raises(ValueError, match="swapped day and month"):
        load_market(redated(swap).sort_values("date"))


@pytest.mark.parametrize("count", [1, 8, 120])
def test_stocks_beside_coins_keep_every_target(count):
    _, expected = build_features(STOCKS)
    _, y = build_features(pd.concat([STOCKS, coins(count)]), universe=200)
    assert_frame_equal(y.loc[expected.index], expected)


def test_a_few_stray_weekend_bars_cost_no_targets():
    friday = STOCKS.loc[[DATES[DATES.day_of_week == 4][40]]]
    saturday = 1.01 * friday.head(6).rename(lambda day: day + pd.Timedelta("1D"), level="date")
    sound, set_aside = clean_prices(pd.concat([STOCKS, saturday]))
    assert sound.equals(STOCKS) and len(set_aside) == 6


def test_the_year_comes_from_the_data():
    assert load_market(coins(12)).days_per_year == 365
    assert load_market(STOCKS).days_per_year == 260
    with pytest.raises(ValueError, match=r"about 2\.0 years"):
        load_market(coins(12)).require(days=730)


def test_different_holidays_are_reported():
    closed = HALF & STOCKS.index.isin(DATES[[50, 90]], level="date")
    assert f"On 2 date(s), the first {DATES[50]:%Y-%m-%d}" in repr(load_market(STOCKS[~closed]))


@pytest.mark.parametrize("step", [5, 21])
def test_a_stock_of_another_frequency_is_left_out(step):
    slow = STOCKS.xs("SIM_001", level="ticker", drop_level=False)[::step]
    market = load_market(pd.concat([STOCKS, slow.rename({"SIM_001": "SLOW"})]))
    assert market.prices.equals(STOCKS) and "every bar set aside: SLOW" in repr(market)


@pytest.mark.parametrize("style", ["copied", "copied, no volume", "flat", "closes"])
def test_a_dead_stock_padded_at_its_last_price_leaves(style):
    dead = STOCKS.index.isin(DATES[250:], level="date") & STOCKS.index.isin(["SIM_001"], "ticker")
    padded = STOCKS.mask(pd.Series(dead, STOCKS.index)).groupby("ticker").ffill()
    if style != "copied":
        padded.loc[dead, "volume"] = 0
    if style == "flat":
        padded.loc[dead, PRICES] = padded.loc[dead, "close"].iloc[0]
    X, _ = build_features(padded[["close"]] if style == "closes" else padded)
    # Two days without a move could be chance, if closes are all that there is to go on.
    assert X.xs("SIM_001", level="ticker").index[-1] == DATES[251 if style == "closes" else 249]


@pytest.mark.parametrize("fields", [BAR, ["close"]])
def test_weekends_and_holidays_filled_forward_are_no_trading_days(fields):
    filled = STOCKS[fields].unstack().asfreq("D").ffill().stack()
    assert_frame_equal(clean_prices(filled)[0], STOCKS[fields], check_freq=False)


def test_an_unchanged_price_on_a_day_with_trading_is_kept():
    prices = STOCKS.copy()
    prices.loc[(slice(None), "SIM_001"), PRICES] = 7.0
    assert np.array_equal(clean_prices(prices)[0], prices)


def test_coins_on_two_clocks_are_refused():
    table = coins(4).reset_index()
    in_utc = table["date"].dt.tz_localize("Europe/Berlin").dt.tz_convert("UTC").astype(str)
    assert len(read_prices(table.assign(date=in_utc))) == len(table)
    mixed = in_utc.where(table["ticker"] == "SIM_001-USD", table["date"].astype(str))
    with pytest.raises(ValueError, match="SIM_001-USD trade every day and are stamped late"):
        read_prices(table.assign(date=mixed))


def test_swapped_days_and_months_show_in_the_order_of_a_coins_rows():
    table = coins(2).reset_index()
    dates = table["date"]
    swapped = dates.dt.strftime("%Y-%d-%m").where(dates.dt.day <= 12, dates.astype(str))
    with pytest.raises(ValueError, match="swapped day and month"):
        read_prices(table.assign(date=swapped))


def test_closes_filled_forward_beside_coins_lose_their_weekends():
    wide = pd.concat([WIDE["close"], coins(8)["close"].unstack()], axis=1, sort=True).ffill()
    market = load_market(wide.loc[: DATES[-1]])
    assert market.prices.index.unique("date").equals(WIDE.index)
