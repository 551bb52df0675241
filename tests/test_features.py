"""The rules of method that concern features and targets, and the features' definitions."""

import numpy as np
import pandas as pd
import pytest
import talib
from pandas.testing import assert_frame_equal

from helpers import build_features, load_market, next_open_returns, simulate_market
from helpers.data.clean import clean_prices

PRICE = ["open", "high", "low", "close"]
MARKET = simulate_market(40, 420, seed=3)
DATES = MARKET.prices.index.unique("date")
STOCK = "SIM_001"


@pytest.fixture
def prices():
    return MARKET.prices.copy()


def without(prices, days, ticker=STOCK):
    return prices.drop([(DATES[day], ticker) for day in days])


def of_stock(frame):
    return frame.xs(STOCK, level="ticker")


def messy(seed):
    """Prices with short and long holes, bad bars and a thin date; sectors for only some."""
    rng = np.random.default_rng(seed)
    market = simulate_market(40, 420, seed=seed)
    prices = market.prices.sample(frac=0.98, random_state=seed).sort_index()
    prices.iloc[rng.choice(len(prices), 30), 3] *= 10
    date, ticker = (prices.index.get_level_values(level) for level in ("date", "ticker"))
    hole = (ticker == STOCK) & date.isin(DATES[150:170])
    thin = (date == DATES[200]) & (ticker > "SIM_003")
    return prices[~hole & ~thin], market.sectors.sample(frac=0.7, random_state=seed)


@pytest.mark.parametrize("seed", range(4))
def test_cutting_off_the_future_changes_nothing(seed):
    prices, sectors = messy(seed)
    X, _ = build_features(prices, sectors, universe=20)
    for cut in DATES[[130, 153, 200, *np.random.default_rng(seed).integers(130, 420, 2)]]:
        early, _ = build_features(prices.loc[:cut], sectors, universe=20)
        assert set(early) <= set(X)
        assert_frame_equal(
            early.reindex(columns=X.columns, fill_value=0.0), X.loc[:cut], check_exact=True
        )


@pytest.mark.parametrize("factor", [10, 1e-7])
def test_the_price_level_changes_nothing(prices, factor):
    X, y = build_features(prices, universe=20)
    rows = prices.index.get_level_values("ticker") == X.index[0][1]
    prices.loc[rows, PRICE] *= factor
    prices.loc[rows, "volume"] /= factor
    for before, after in zip((X, y), build_features(prices, universe=20), strict=True):
        assert_frame_equal(before, after, atol=1e-9)


def test_a_stock_with_no_sector_stays_and_looks_average(prices):
    X, _ = build_features(prices, MARKET.sectors.drop([STOCK, "SIM_002"]))
    assert X.index.equals(build_features(prices)[0].index)
    dummies = X.filter(like="sector_")
    known = dummies.drop([STOCK, "SIM_002"], level="ticker")
    assert known.isin([0, 1]).all(axis=None)
    assert_frame_equal(of_stock(dummies), known.groupby("date").mean())


def test_rows_stay_when_their_outcome_is_unknown(prices):
    X, y = build_features(without(prices, range(300, 420)))
    assert X.index.equals(y.index)
    assert of_stock(X).index[-1] == DATES[299]
    assert of_stock(y).isna().sum().to_list() == [1, 5, 10, 21]


def test_a_short_hole_is_carried_in_features_but_never_in_targets(prices):
    X, y = build_features(without(prices, range(200, 205)))
    X, y, close = of_stock(X), of_stock(y), of_stock(prices)["close"].to_numpy()
    assert DATES[200:205].intersection(X.index).empty
    assert np.isnan(y.loc[DATES[199], ["target_1d", "target_5d"]]).all()
    assert y.loc[DATES[199], "target_10d"] == pytest.approx((close[209] / close[199]) ** 0.1 - 1)
    assert X.loc[DATES[206], "return_10d"] == pytest.approx((close[206] / close[196]) ** 0.1 - 1)
    assert X.loc[DATES[206], "return_5d"] == pytest.approx((close[206] / close[199]) ** 0.2 - 1)
    assert X.loc[DATES[205] :, "rsi"].std() > 1


def test_features_start_afresh_after_a_longer_hole(prices):
    X, _ = build_features(without(prices, range(200, 206)))
    fresh, _ = build_features(without(prices, range(206)))
    assert of_stock(X).loc[DATES[200] :].index[0] == DATES[206 + 126]
    assert_frame_equal(X.loc[DATES[200] :].iloc[:, :31], fresh.loc[DATES[200] :].iloc[:, :31])


@pytest.mark.parametrize(
    ("column", "factor", "reason"),
    [
        ("close", 0, "at or below zero"),
        ("low", -1, "at or below zero"),
        ("volume", -1, "negative"),
        ("close", 0.1, "close is far outside"),
        ("high", 0.1, "close is far outside"),
        ("open", 1.3, "open is far outside"),
        ("low", 0.1, "high or low is far"),
        ("high", 10, "high or low is far"),
        ("close", np.nan, "missing"),
        ("volume", np.inf, "missing"),
    ],
)
def test_a_bad_bar_is_counted_and_treated_as_absent(prices, column, factor, reason):
    expected = build_features(without(prices, [200]))
    prices.loc[(DATES[200], STOCK), column] *= factor
    _, set_aside = clean_prices(prices)
    assert set_aside.index.to_list() == [(DATES[200], STOCK)]
    assert reason in set_aside.iloc[0]
    for ours, theirs in zip(build_features(prices), expected, strict=True):
        assert_frame_equal(ours, theirs)


def test_a_thin_date_leaves_the_calendar(prices):
    sunday = prices.loc[[DATES[199]]].head(3).rename({DATES[199]: DATES[199] + pd.Timedelta("2D")})
    with_sunday = pd.concat([prices, sunday])
    assert len(clean_prices(with_sunday)[1]) == 3
    for ours, theirs in zip(build_features(with_sunday), build_features(prices), strict=True):
        assert_frame_equal(ours, theirs)


def test_a_panel_that_shrinks_for_good_is_kept_and_cleaning_twice_changes_nothing(prices):
    date, ticker = (prices.index.get_level_values(level) for level in ("date", "ticker"))
    once, _ = clean_prices(prices[(date < DATES[200]) | (ticker < "SIM_005")])
    assert DATES[215:].isin(once.index.unique("date")).all()
    assert clean_prices(once)[1].empty


def test_values_match_their_definitions(prices):
    X, y = build_features(prices, universe=15)
    wide = prices.unstack("ticker")
    close = wide["close"]
    money = (close * wide["volume"]).rolling(21).mean().where(close.shift(126).notna())
    assert X.index.equals(money.rank(axis=1, ascending=False).stack().loc[lambda r: r <= 15].index)

    def on_rows(frame):
        return frame.stack().reindex(X.index)

    for name, days, back in [
        ("return_63d", 63, 0),
        ("return_1d", 1, 0),
        ("return_21d_lag5", 21, 105),
    ]:
        raw = on_rows(((close / close.shift(days)) ** (1 / days) - 1).shift(back))
        limits = [raw.groupby("date").transform("quantile", q) for q in (0.01, 0.99)]
        np.testing.assert_allclose(X[name], raw.clip(*limits), atol=1e-14)
    np.testing.assert_allclose(
        y["target_5d"], on_rows((close.shift(-5) / close) ** 0.2 - 1), atol=1e-14
    )
    traded = next_open_returns(prices, X.index, 5)
    assert traded.name == "target_5d_open"
    expected = on_rows((wide["open"].shift(-6) / wide["open"].shift(-1)) ** 0.2 - 1)
    np.testing.assert_allclose(traded, expected, atol=1e-14)

    ticker = X.index[0][1]
    bars, ours = prices.xs(ticker, level="ticker"), X.xs(ticker, level="ticker")
    c = bars["close"]
    band = 2 * c.rolling(20).std(ddof=0)
    upper, lower = c.rolling(20).mean() + band, c.rolling(20).mean() - band
    expected = {
        "rsi": talib.RSI(c, 14),
        "bb_high": np.log1p((upper - c) / upper),
        "bb_low": np.log1p((c - lower) / c),
        "atr": talib.ATR(bars["high"], bars["low"], c, 14) / c,
        "macd": talib.MACD(c, 12, 26, 9)[0] / c,
    }
    assert_frame_equal(ours[list(expected)], pd.DataFrame(expected).loc[ours.index], atol=1e-9)


def test_every_version_of_ta_lib_gives_these_indicators():
    """The reference is Wilder's and Appel's recursions in pandas; their seeds have worn off."""
    X, _ = build_features(MARKET.prices)
    bars = of_stock(MARKET.prices)
    close, move = bars["close"], bars["close"].diff()
    true_range = np.maximum(bars["high"], close.shift()) - np.minimum(bars["low"], close.shift())
    gain, size, atr = (
        s.ewm(alpha=1 / 14).mean().iloc[-1] for s in (move.clip(0), move.abs(), true_range)
    )
    macd = (close.ewm(span=12).mean() - close.ewm(span=26).mean()).iloc[-1]
    expected = [100 * gain / size, atr / close.iloc[-1], macd / close.iloc[-1]]
    np.testing.assert_allclose(of_stock(X).iloc[-1][["rsi", "atr", "macd"]], expected, rtol=1e-8)


def test_crashes_spikes_and_flat_prices_leave_x_complete(prices):
    date, ticker = (prices.index.get_level_values(level) for level in ("date", "ticker"))
    prices.loc[(ticker == "SIM_002") & (date >= DATES[200]), PRICE] *= 0.02
    prices.loc[(ticker == "SIM_003") & (date >= DATES[200]), PRICE] *= 50
    prices.loc[date == DATES[200], "volume"] *= 1000  # So these are news, and not splits.
    prices.loc[ticker == STOCK, PRICE] = 7.0
    X, y = build_features(prices)
    assert np.isfinite(X).all(axis=None)
    assert (X.dtypes == "float64").all()
    assert (of_stock(X)["rsi"] == 50).all()
    assert y["target_1d"].min() < -0.97  # Targets aren't clipped.


@pytest.mark.parametrize("fields", [["close"], ["close", "volume"], ["open", "close"]])
def test_fewer_fields_invent_nothing(prices, fields):
    X, y = build_features(prices[fields], universe=20)
    full_X, full_y = build_features(prices, universe=20 if "volume" in fields else 40)
    assert_frame_equal(X, full_X.drop(columns="atr"))
    assert_frame_equal(y, full_y)
    traded = next_open_returns(prices[fields], X.index)
    price = prices["open" if "open" in fields else "close"].unstack()
    expected = (price.shift(-2) / price.shift(-1) - 1).stack().reindex(X.index)
    np.testing.assert_allclose(traded, expected, atol=1e-14)


def test_dummies_avoid_the_trap():
    X, _ = build_features(*(lambda m: (m.prices, m.sectors))(simulate_market(40, 700)))
    dummies = X.filter(regex="^(year|month|sector)_").assign(constant=1)
    assert np.linalg.matrix_rank(dummies) == dummies.shape[1] == 2 + 11 + 10 + 1


def test_row_and_level_order_do_not_matter_and_arguments_are_untouched(prices):
    shuffled = prices.sample(frac=1, random_state=0).swaplevel()
    before, sectors = shuffled.copy(), MARKET.sectors.copy()
    ours = build_features(shuffled, sectors)
    assert_frame_equal(ours[0], build_features(prices, dict(sectors))[0])
    assert_frame_equal(shuffled, before)
    assert sectors.equals(MARKET.sectors)


def test_equally_traded_stocks_still_give_a_universe_of_the_size_asked(prices):
    X, _ = build_features(prices.assign(volume=0.0), universe=12)
    assert (X.groupby("date").size() == 12).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p.loc[: DATES[125]], "126 earlier trading days"),
        (lambda p: p.query("ticker < 'SIM_009'"), "10 stocks"),
        (lambda p: p.iloc[:0], "0 days"),
        (lambda p: p.reset_index(), "no `date` level"),
        (lambda p: p.rename_axis(["date", "symbol"]), "no `ticker` level"),
        (lambda p: pd.concat([p, p.tail(1)]), "duplicate rows"),
        (lambda p: p.drop(columns="close"), "no close"),
        (lambda p: p.rename(str, level="date"), "text"),
        (lambda p: p.rename(lambda d: d + pd.Timedelta("9h"), level="date"), "time of day"),
    ],
)
def test_bad_prices_are_refused(prices, spoil, message):
    with pytest.raises(ValueError, match=message):
        build_features(spoil(prices))


def test_the_defects_of_us_stocks_reach_nothing(real_data):
    market = load_market(real_data / "us_stocks")
    slipped = {"SLG": ["2014-03-04"], "GVA": ["2013-08-07"], "PXD": ["2013-08-05", "2013-01-02"]}
    X, y = build_features(market.prices.query("ticker < 'B' or ticker in @slipped"), universe=1000)
    for ticker, dates in slipped.items():
        assert all((pd.Timestamp(date), ticker) in market.set_aside.index for date in dates)
        assert y.xs(ticker, level="ticker").abs().max(axis=None) < 0.2
        assert (
            X.xs(ticker, level="ticker")[["atr", "macd", "bb_high", "bb_low"]].max(axis=None) < 0.5
        )


def test_the_defects_of_sp500_wiki_reach_nothing(real_data):
    X, y = build_features(load_market(real_data / "sp500_wiki").prices, universe=1000)
    assert (
        not X.index.unique("date")
        .isin(pd.to_datetime(["2017-04-14", "2017-11-08", "2018-02-28"]))
        .any()
    )
    assert y.loc[["2017-04-13", "2017-11-07"], "target_1d"].notna().mean() > 0.98
    assert y.xs("AMD", level="ticker").abs().max(axis=None) < 0.3
    assert X.xs("AMD", level="ticker").loc["2017-01":"2017-08"].empty
