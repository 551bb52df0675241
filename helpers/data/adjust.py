"""Apply the splits, dividends and delistings that a source records.

Each record becomes a *drop*: the fall in the log price, on that row, that is no loss to a holder.
Earlier prices are divided by exp(drop). Some vendors list events that their prices already allow
for, so a drop is applied only if the prices show it.
"""

import numpy as np
import pandas as pd

from helpers.data.histories import Histories
from helpers.data.splits import nearest_split, vouch_for
from helpers.panel import BAR, PRICES, level_codes

PLAIN_DROP = np.log(1.2)  # One this large shows in a single night's move.
VOLUME_DAYS, VOLUME_NOISE = 21, 0.35  # How much log volume differs between adjoining months.
RAW_VOLUME_ODDS = 1.0  # Log odds that raw prices come with raw volume.
BENEFIT_OF_DOUBT = 2.0  # Log odds that a listed event is still in the prices.
PROOF_NEEDED = 3.0  # The same against it, where the header suggests adjusted prices.
INCLUDED_DIVIDENDS = "dividends"
# The log odds that other stocks can add. There is a limit, as files may be of several vendors.
OTHERS_ON_PRICES, OTHERS_ON_VOLUME = 8.0, 4.0
ROUNDING = 2e-4  # Of a stated return.

Columns = dict[str, np.ndarray]


class Report:
    """The lines of the market's report that say what was applied, and what wasn't."""

    def __init__(self, stock: np.ndarray) -> None:
        self.stock = stock
        self.adjustments: list[str] = []
        self.remarks: list[str] = []

    def applied(self, record: str, rows: np.ndarray) -> None:
        if count := np.count_nonzero(np.bincount(self.stock[rows])):
            total = self.stock.max() + 1
            self.adjustments.append(f"{count:,} of {total:,} stocks are adjusted by {record}.")

    def lines(self) -> list[str]:
        nothing = (
            "No split or dividend was applied: prices are as adjusted as the source made them."
        )
        return (self.adjustments or [nothing]) + self.remarks


def adjust(bars: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return the adjusted prices, and the report's lines on what was done.

    `bars` is in date order, and its columns have the names of `reading/names.toml`.
    """
    _, stock = level_codes(bars, "ticker", "prices")
    columns = {name: column.to_numpy() for name, column in bars.items() if column.notna().any()}
    if "close" not in columns:
        columns["close"] = columns.get("adj_close", np.full(len(bars), np.nan))
    prices = {name: columns[name] for name in BAR if name in columns}
    report = Report(stock)

    if len(columns) == len(prices):
        return pd.DataFrame(prices, bars.index), report.lines()

    histories = Histories(stock)
    with np.errstate(divide="ignore", invalid="ignore"):  # Bad bars are for cleaning to find.
        factor, stated = _price_factor(columns, histories, report)
        prices = _rescale(prices, factor, histories, report)
        delisted = _delist(prices, columns, histories, report)
    adjusted = pd.DataFrame(prices, bars.index, copy=False)
    stated[delisted] = True
    vouch_for(adjusted, stated, histories)
    return adjusted, report.lines()


def _price_factor(
    columns: Columns, histories: Histories, report: Report
) -> tuple[np.ndarray, np.ndarray]:
    """What to multiply each row's prices by, and the rows whose move the source accounts for.

    An adjusted close outranks every other record.
    """
    stock, close = histories.stock, _positive(columns["close"])
    factor, has_adjusted = np.ones(len(close)), np.zeros(len(close), dtype=bool)
    if "adj_close" in columns:
        has_adjusted = (np.bincount(stock, ~np.isnan(columns["adj_close"])) > 0)[stock]
        # With no adjusted close the bar becomes NaN. A raw price would be a false jump.
        factor = np.where(has_adjusted, _positive(columns["adj_close"]) / close, 1)
        report.applied("their adjusted close, for splits and any dividends in it", has_adjusted)
    if has_adjusted.all():
        return factor, np.zeros(len(close), dtype=bool)

    previous_close = histories.last_known(close)
    open_ = columns.get("open", close)
    fall = np.log(previous_close / np.where(open_ > 0, open_, close))
    drop = np.zeros(len(close))
    for record, listed in _listed_drops(columns, histories).items():
        listed = np.where(np.isfinite(listed) & ~has_adjusted, listed, 0)
        listed = _on_next_priced_row(listed, close, histories)
        # Some write a split as old shares for new.
        upside_down = (np.abs(listed) > PLAIN_DROP) & ((fall - drop) / listed < -0.5)
        listed[upside_down] *= -1
        needed = PROOF_NEEDED if record == INCLUDED_DIVIDENDS else -BENEFIT_OF_DOUBT
        due = listed * _shows_in_prices(listed, fall - drop, stock, needed)
        drop += due
        report.applied(f"their {record}", due != 0)
        if left := np.count_nonzero(listed) - np.count_nonzero(due):
            report.remarks.append(f"Of the {record}, {left:,} were in the prices already.")

    log_return = np.log(close / previous_close) + drop
    paid, accounted = _in_stated_returns(columns, log_return, ~has_adjusted, report)
    for name in columns.keys() & {"divisor", "multiplier"}:
        accounted |= (columns[name] > 0) & ~has_adjusted
    return factor * np.exp(-histories.sum_of_later(drop + paid)), accounted


def _in_stated_returns(
    columns: Columns, log_return: np.ndarray, usable: np.ndarray, report: Report
) -> tuple[np.ndarray, np.ndarray]:
    """The drops that stated returns have beyond `log_return`, and the rows that they vouch for."""
    stated = columns.get("total_return", columns.get("percent_return", np.nan) / 100)
    beyond = np.log1p(stated) - log_return
    comparable = np.isfinite(beyond) & usable
    differs = comparable & (np.abs(beyond) > ROUNDING)
    if differs.sum() > comparable.sum() / 4:
        report.remarks.append("The column of returns disagrees with the prices, and isn't used.")
        differs[:] = False
    report.applied("their stated returns, which include dividends", differs)
    # Returns that never differ from the prices may have been worked out from them.
    return np.where(differs, beyond, 0), comparable & differs.any()


def _listed_drops(columns: Columns, histories: Histories) -> Columns:
    """The drop on each row, by kind of record. Splits come first, as they would hide a dividend."""
    drops = {}
    if "divisor" in columns:
        level = np.log(_positive(columns["divisor"]))
        drops["changes of price divisor"] = histories.last_known(level) - level
    elif "split" in columns and "multiplier" not in columns:
        drops["listed splits"] = np.log(columns["split"])
    if "multiplier" in columns:  # It has the dividends in it.
        level = np.log(_positive(columns["multiplier"]))
        return drops | {"changes of price factor": level - histories.last_known(level)}

    close = _positive(columns["close"])
    records = {"dividend": "listed dividends", "included_dividend": INCLUDED_DIVIDENDS}
    for name, record in records.items():
        if name in columns:
            price = np.where(np.isnan(close), histories.last_known(close), close)
            drops[record] = np.log1p(_positive(columns[name]) / price)
    return drops


def _on_next_priced_row(drop: np.ndarray, close: np.ndarray, histories: Histories) -> np.ndarray:
    """An event on a day with no price shows on the next day that has one."""
    for row in np.flatnonzero((drop != 0) & np.isnan(close)):
        later = histories.onward(row, len(close))
        priced = later[~np.isnan(close[later])]
        drop[priced[:1]] += drop[row]
        drop[row] = 0
    return drop


def _shows_in_prices(
    drop: np.ndarray, fall: np.ndarray, stock: np.ndarray, odds_needed: float
) -> np.ndarray:
    """Whether the price fell by each listed drop, rather than by nothing."""
    if not drop.any() or not np.isfinite(fall).any():
        return np.zeros(len(drop), dtype=bool)
    # The median size of a night's move, as a standard deviation.
    noise = max(1.5 * np.median(np.abs(fall[np.isfinite(fall)]), overwrite_input=True), 0.002)
    odds = _log_odds(np.nan_to_num(fall), drop, noise)
    # A small drop is lost in one night's noise, so the stock's other events decide.
    by_stock = _pooled(odds.clip(-10, 10), stock, OTHERS_ON_PRICES) > odds_needed
    return np.where(np.abs(drop) > PLAIN_DROP, odds > 0, by_stock)


def _log_odds(seen: np.ndarray, size: np.ndarray, noise: float) -> np.ndarray:
    """The evidence that `seen` is `size` plus normal noise, rather than noise alone."""
    return size * (seen - size / 2) / noise**2


def _pooled(odds: np.ndarray, stock: np.ndarray, limit: float) -> np.ndarray:
    """Each stock's evidence, with a limited say for the other stocks'."""
    own = np.bincount(stock, odds)
    others = (own.sum() - own).clip(-limit, limit)
    return (own + others)[stock]


def _rescale(prices: Columns, factor: np.ndarray, histories: Histories, report: Report) -> Columns:
    """Scale the prices, and the volume the other way, so that close × volume stays the money."""
    scaled = {name: prices[name] * factor for name in PRICES if name in prices}
    if "volume" in prices:
        done = _splits_already_in_volume(prices["volume"], factor, histories)
        scaled["volume"] = prices["volume"] / factor
        if done.any():
            scaled["volume"] *= np.exp(-histories.sum_of_later(done))
            count = len(np.unique(histories.stock[done != 0]))
            report.remarks.append(
                f"The volume of {count:,} stock(s) was already adjusted for splits."
            )
    return scaled


def _splits_already_in_volume(
    volume: np.ndarray, factor: np.ndarray, histories: Histories
) -> np.ndarray:
    """The drop of each split across which the shares traded don't multiply as they should."""
    drop = np.log(factor / histories.last_known(factor))
    rows = np.flatnonzero(np.abs(drop) > PLAIN_DROP)
    ratio = nearest_split(drop[rows])
    is_split = np.abs(drop[rows] - ratio) < 0.015  # Not a spin-off or a large dividend.
    rows, ratio = rows[is_split], ratio[is_split]

    done = np.zeros(len(volume))
    if len(rows):
        before = [_typical(volume[histories.before(row, VOLUME_DAYS)]) for row in rows]
        after = [_typical(volume[histories.onward(row, VOLUME_DAYS)]) for row in rows]
        rise = np.log(np.divide(after, before))
        odds = np.nan_to_num(_log_odds(rise, ratio, VOLUME_NOISE))
        raw = _pooled(odds, histories.stock[rows], OTHERS_ON_VOLUME) > -RAW_VOLUME_ODDS
        done[rows[~raw]] = ratio[~raw]
    return done


def _delist(prices: Columns, columns: Columns, histories: Histories, report: Report) -> np.ndarray:
    """Make each return on delisting a move during the stock's last day, in place. Give the rows."""
    final_return = columns.get("delisting_return")
    if final_return is None:  # CRSP's newer files give it as the return to a price of zero.
        final_return = np.where(columns["close"] == 0, columns.get("total_return", np.nan), np.nan)
    rows = np.flatnonzero(final_return >= -1)  # Lower numbers are codes for a missing value.
    if not len(rows):
        return rows
    close = _positive(prices["close"])
    has_bar = ~np.isnan(close[rows])
    start = np.where(has_bar, close[rows], histories.last_known(close)[rows])
    end = start * np.maximum(1 + final_return[rows], 1e-4)  # A price of zero would be a bad bar.

    def existing(name: str) -> np.ndarray:
        return np.where(has_bar, prices.get(name, close)[rows], start)

    last_bar = {
        "open": existing("open"),
        "high": np.fmax(existing("high"), end),
        "low": np.fmin(existing("low"), end),
        "close": end,
        "volume": np.where(has_bar, existing("volume"), 0),
    }
    for name, values in prices.items():
        values[rows] = last_bar[name]
    report.applied("their returns on delisting", rows)
    return rows


def _typical(values: np.ndarray) -> float:
    values = values[values > 0]
    return np.median(values) if len(values) else np.nan


def _positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, np.nan)
