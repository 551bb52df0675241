"""A simulated stock market with a weak signal of known form."""

import numpy as np
import pandas as pd

from helpers.data.market import Market

SECTORS = [
    "Communications", "Consumer Goods", "Consumer Services", "Energy", "Finance", "Health Care",
    "Industrials", "Materials", "Real Estate", "Technology", "Utilities",
]  # fmt: skip

# The planted signal: expected log return per unit of past log return relative to the market.
REVERSAL, REVERSAL_DAYS, REVERSAL_CAP = -0.019, 5, 0.08
MOMENTUM, MOMENTUM_DAYS, MOMENTUM_CAP = 0.0024, 63, 0.30
OVERNIGHT = 0.3  # The share of variance, and of expected return, between the close and the open.
NOTICE = 63  # Days from the decision to delist to the last bar.


def simulate_market(
    n_tickers: int = 500, n_days: int = 1512, signal: float = 1.0, seed: int = 0
) -> Market:
    """Simulate daily bars, with market and sector factors, fat tails and clustered volatility.

    The next day's expected log return is `signal` times

        REVERSAL * (last 5 days' return) + MOMENTUM * (return from 63 to 5 days ago),

    where both are log returns less the average stock's, and capped. With `signal=0`, log returns
    are symmetric about zero whatever came before, so nothing predicts their ranks.

    Parameters
    ----------
    n_tickers, n_days : the market's size. Some stocks list late, and some leave.
    signal : the strength of the planted signal. At 1, a perfect forecast has an IC of about 0.04.
    seed : the same seed gives the same market.

    Returns
    -------
    A market, as from `load_market`. Its `.expected_returns` is the true expected log return from
    each close to the next.

    Examples
    --------
    >>> simulate_market(n_tickers=20, n_days=100)
    Simulated market (no real prices): 20 stocks, 100 trading days, 2018-01-01 to 2018-05-18.
    ...
    """
    if n_tickers < 1 or n_days < 2 or not 0 <= signal < np.inf:
        raise ValueError("A market needs at least 1 ticker and 2 days, and a signal of 0 or more.")
    rng = np.random.default_rng(seed)
    shape = (n_days, n_tickers)
    sector = rng.permutation(n_tickers) % len(SECTORS)
    noise, volatility = _unpredictable_returns(rng, n_days, sector)
    log_close, expected = _plant_signal(noise, signal)
    returns = np.diff(log_close, axis=0, prepend=0)

    # The open lies on a bridge from one close to the next; the high and low lie beyond both.
    bridge = np.sqrt(OVERNIGHT * (1 - OVERNIGHT)) * volatility * rng.standard_normal(shape)
    log_open = log_close - (1 - OVERNIGHT) * returns + bridge
    reach = 0.35 * volatility * rng.standard_exponential((2, *shape))
    log_high = np.maximum(log_open, log_close) + reach[0]
    log_low = np.minimum(log_open, log_close) - reach[1]

    # Money traded follows the firm's value, a slow tide of attention, and the size of the move.
    log_traded = rng.normal(17.5, 1.0, n_tickers) + 0.5 * log_close
    log_traded += 0.6 * _persistent(rng, shape, 0.996) + 0.25 * rng.standard_normal(shape)
    log_traded += 0.25 * np.minimum(np.abs(returns) / volatility, 6)

    first_price = rng.lognormal(3.8, 0.6, n_tickers)
    listed = _listed(rng, log_close)
    logs = {"open": log_open, "high": log_high, "low": log_low, "close": log_close}
    bars = {name: (first_price * np.exp(log))[listed] for name, log in logs.items()}
    bars["volume"] = np.ceil(np.exp(log_traded[listed]) / bars["close"])

    digits = max(3, len(str(n_tickers)))
    tickers = pd.Index([f"SIM_{i + 1:0{digits}d}" for i in range(n_tickers)], name="ticker")
    dates = pd.DatetimeIndex(pd.bdate_range("2018-01-01", periods=n_days), freq=None, name="date")
    index = pd.MultiIndex([dates, tickers], np.nonzero(listed), names=["date", "ticker"])
    return Market(
        name="simulated",
        prices=pd.DataFrame(bars, index),
        sectors=pd.Series(np.take(SECTORS, sector), tickers, name="sector"),
        set_aside=pd.Series([], index[:0], str, "reason"),
        expected_returns=pd.Series(expected[listed], index, name="expected_return"),
    )


def _persistent(rng: np.random.Generator, shape: tuple[int, int], memory: float) -> np.ndarray:
    """Stationary AR(1) paths of unit variance, one to a column."""
    paths = rng.standard_normal(shape)
    for day in range(1, len(paths)):
        paths[day] = memory * paths[day - 1] + np.sqrt(1 - memory**2) * paths[day]
    return paths


def _unpredictable_returns(
    rng: np.random.Generator, n_days: int, sector: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Market, sector and own shocks, summed, and their standard deviation given the day's mood."""
    n_tickers, n_sectors = len(sector), len(SECTORS)
    mood = np.exp(0.40 * _persistent(rng, (n_days, 1), 0.96))

    def shocks(columns: int, degrees: float) -> np.ndarray:
        return rng.standard_t(degrees, (n_days, columns)).clip(-14, 14) * np.sqrt(1 - 2 / degrees)

    market_sd = 0.0068 * mood * rng.normal(1, 0.25, n_tickers).clip(0.3)
    sector_sd = 0.005 * np.sqrt(mood)
    own_sd = 0.0102 * rng.lognormal(0, 0.3, n_tickers) * np.sqrt(mood)
    own_sd = own_sd * np.exp(0.36 * _persistent(rng, (n_days, n_tickers), 0.95))
    noise = market_sd * shocks(1, 5) + sector_sd * shocks(n_sectors, 6)[:, sector]
    noise += own_sd * shocks(n_tickers, 3.5)
    return noise, np.sqrt(market_sd**2 + sector_sd**2 + own_sd**2)


def _plant_signal(noise: np.ndarray, signal: float) -> tuple[np.ndarray, np.ndarray]:
    """Return log closes, and the log return expected from each close to the next."""
    log_close, relative, expected = np.zeros((3, *noise.shape))
    for day in range(1, len(noise)):
        log_close[day] = log_close[day - 1] + expected[day - 1] + noise[day]
        relative[day] = log_close[day] - log_close[day].mean()
        week_ago = relative[max(day - REVERSAL_DAYS, 0)]
        quarter_ago = relative[max(day - MOMENTUM_DAYS, 0)]
        reversal = REVERSAL * (relative[day] - week_ago).clip(-REVERSAL_CAP, REVERSAL_CAP)
        momentum = MOMENTUM * (week_ago - quarter_ago).clip(-MOMENTUM_CAP, MOMENTUM_CAP)
        expected[day] = signal * (reversal + momentum)
    return log_close, expected


def _listed(rng: np.random.Generator, log_close: np.ndarray) -> np.ndarray:
    """Mark the days on which each stock trades. Some list late; some are bought or fail."""
    n_days, n_tickers = log_close.shape
    day = np.arange(n_days)[:, None]
    first = np.where(rng.random(n_tickers) < 0.15, rng.integers(1, n_days, n_tickers), 0)
    first[0] = 0
    fallen = log_close < log_close[first, np.arange(n_tickers)] - np.log(2)
    leaving = (day >= first) & (rng.random(log_close.shape) < np.where(fallen, 3e-3, 6e-5))
    # With notice longer than any horizon, whether a target exists says nothing about its value.
    last = np.where(leaving.any(axis=0), leaving.argmax(axis=0) + NOTICE, n_days)
    return (day >= first) & (day <= last)
