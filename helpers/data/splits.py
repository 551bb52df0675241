"""Tell an unrecorded split or change of unit from a real move, on the evidence of that day.

News that halves a price brings a flood of trading and a wild day, and lands on any ratio.
A split lands on a round ratio, and the day is like any other.
"""

from statistics import median  # On 21 values it is several times quicker than NumPy's.

import numpy as np
import pandas as pd

from helpers.data.histories import Histories, Position
from helpers.panel import PRICES, level_codes

JUMP = 1.4  # A 3-for-2 split, less a good night. Real moves under this are too common to judge.
LONGEST_HOLE = 21  # No feature or target spans a longer one.
USUAL_DAYS = 21
SPLITS = [5 / 4, 4 / 3, 3 / 2, 2, 5 / 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50]
UNITS = [100, 1000]  # Pence and pounds, or a price in thousands.
LOG_RATIOS = np.log([*SPLITS, *UNITS])
NEVER_REAL = 60

# How far from a round ratio a jump may land, in the stock's median moves from close to open.
ON_RATIO, LEAST_MOVE = 5, 0.004
# Excitement is 1 on an ordinary day. See `_excitement`.
ORDINARY, LIVELY, FRANTIC = 3.0, 4.5, 6.0
CALM_RANGE, UNSEEN_RANGE = 0.02, 0.06  # High over low, as a logarithm.

VOUCHED = "real_moves"
REAL, SPLIT, UNIT, UNKNOWN = "real", "split", "change of unit", "unknown"


def suspected_splits(prices: pd.DataFrame) -> pd.Series:
    """Find the overnight jumps that don't look like real moves.

    Parameters
    ----------
    prices : bars by (`date`, `ticker`), sorted, with no missing or impossible values.

    Returns
    -------
    The previous close over the open, on each bar where that is a split, a change of unit, or
    beyond deciding. `clean_prices` keeps all three from becoming returns.

    Examples
    --------
    >>> from helpers import simulate_market
    >>> prices = simulate_market(n_tickers=1, n_days=60).prices
    >>> prices.iloc[:30] *= [4, 4, 4, 4, 1 / 4]
    >>> suspected_splits(prices).round().to_list()
    [4.0]
    """
    _, stock = level_codes(prices, "ticker", "prices")
    jumps = judge_jumps(prices, Histories(stock))
    return jumps.loc[jumps["verdict"] != REAL, "ratio"]


def vouch_for(prices: pd.DataFrame, accounted: np.ndarray, histories: Histories) -> None:
    """Note on `prices` the large moves among the `accounted` rows, which the source says are real.

    The note travels in `attrs`, so that `build_features` leaves these moves alone too. If it is
    lost, they are judged like any other. It is one string, since pandas copies `attrs` often.
    """
    if accounted.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            close = prices["close"].to_numpy()
            ratio = histories.last_known(close) / prices.get("open", prices["close"]).to_numpy()
        moves = prices.index[accounted & _is_jump(ratio)]
        if len(moves):
            prices.attrs[VOUCHED] = "\n".join(map(_name_of_move, moves))


def _name_of_move(row: tuple[pd.Timestamp, str]) -> str:
    return f"{row[0]:%Y-%m-%d} {row[1]}"


def _is_jump(ratio: np.ndarray) -> np.ndarray:
    return (ratio > JUMP) | (ratio < 1 / JUMP)


def nearest_split(drop: np.ndarray) -> np.ndarray:
    """The logarithm of the round ratio nearest to each fall in the log price."""
    nearest = np.abs(np.abs(drop)[..., None] - LOG_RATIOS).argmin(axis=-1)
    return np.sign(drop) * LOG_RATIOS[nearest]


def judge_jumps(prices: pd.DataFrame, histories: Histories) -> pd.DataFrame:
    """A row for each overnight jump: its `ratio`, the `verdict`, and its `row` in `prices`."""
    bars = {name: column.to_numpy() for name, column in prices.items()}
    bars.setdefault("open", bars["close"])
    ratio = histories.previous(bars["close"]) / bars["open"]
    rows = np.flatnonzero(_is_jump(ratio))
    if len(rows):
        _, day = level_codes(prices, "date", "prices")
        rows = rows[day[rows] - day[histories.previous_rows(rows)] <= LONGEST_HOLE]
    vouched = set(prices.attrs.get(VOUCHED, "").split("\n"))
    verdicts = []
    for row, label in zip(rows, prices.index[rows], strict=True):
        if _name_of_move(label) in vouched:
            verdicts.append(REAL)
        else:
            verdicts.append(_verdict(bars, ratio, row, histories.before(row, USUAL_DAYS)))
    columns = {"ratio": ratio[rows], "verdict": pd.array(verdicts, "str"), "row": rows}
    return pd.DataFrame(columns, prices.index[rows])


def _verdict(
    bars: dict[str, np.ndarray], ratio: np.ndarray, row: Position, recent: np.ndarray
) -> str:
    """Judge the jump on `row`, given the stock's `recent` rows."""
    drop = np.log(ratio[row])
    recovered = np.log(bars["close"][row] / bars["open"][row]) / drop
    if recovered > 0.5:
        return REAL  # Only the open was odd. A split would last to the close.

    nights = np.abs(np.log(ratio[recent]))
    usual_move = max(median(np.nan_to_num(nights)), LEAST_MOVE)
    round_drop = nearest_split(drop)
    miss = abs(drop - round_drop) / usual_move
    if abs(drop) > np.log(NEVER_REAL):
        return UNIT if abs(drop - round_drop) < np.log(1.25) else UNKNOWN
    if "volume" not in bars or not median(bars["volume"][recent]):
        return UNKNOWN if miss < ON_RATIO else REAL

    excitement = _excitement(bars, row, recent)
    if miss < ON_RATIO and excitement < ORDINARY:
        return SPLIT
    return UNKNOWN if excitement < (FRANTIC if miss < ON_RATIO else LIVELY) else REAL


def _excitement(bars: dict[str, np.ndarray], row: Position, recent: np.ndarray) -> float:
    """The day's trading as a multiple of the usual, raised if the day's range is wide too.

    A split multiplies the shares traded, and a change of unit the money. News multiplies both.
    """
    close, volume = bars["close"], bars["volume"]
    money = close[row] * volume[row] / median(close[recent] * volume[recent])
    shares = volume[row] / median(volume[recent])
    day_range = UNSEEN_RANGE
    if "high" in bars and "low" in bars:
        day_range = np.log(bars["high"][row] / bars["low"][row])
    return min(money, shares) * np.sqrt(max(day_range / CALM_RANGE, 1))


def remove_jumps(prices: pd.DataFrame, jumps: pd.DataFrame, histories: Histories) -> pd.DataFrame:
    """Rescale each stock so that only its real jumps are left.

    A split scales the earlier prices by its round ratio, and an unknown move by its whole size, to
    the close. Money traded is kept. A change of unit converts the later prices back, and not the
    volume, so that money traded stays in one unit.
    """
    earlier, later = np.zeros((2, len(prices)))
    close = prices["close"].to_numpy()
    for jump in jumps.itertuples():
        if jump.verdict == SPLIT:
            earlier[jump.row] = nearest_split(np.log(jump.ratio))
        elif jump.verdict == UNIT:
            later[jump.row] = nearest_split(np.log(jump.ratio))
        elif jump.verdict == UNKNOWN:
            (previous,) = histories.before(jump.row, 1)
            earlier[jump.row] = np.log(close[previous] / close[jump.row])

    shares = np.exp(histories.sum_of_later(earlier))
    factor = np.exp(histories.sum_so_far(later)) / shares
    return prices.assign(
        **{name: prices[name] * (factor if name in PRICES else shares) for name in prices}
    )
