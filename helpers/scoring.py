"""Score forecasts date by date, and put an interval on the mean score."""

from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from joblib import cpu_count
from scipy import fft, special

from helpers.cv import label_span
from helpers.data.panel import level_codes, require_unique, values_on

THREADS = min(cpu_count(), 4)  # Each holds several copies of a column.


def daily_ic(predictions: pd.DataFrame | pd.Series, actual: pd.Series) -> pd.DataFrame:
    """Spearman's correlation of each column with `actual`, across the stocks of each date.

    Rows are matched by index, and a row missing on either side is left out. Ties get average
    ranks. The result has a row per date, as a fraction, and NaN where either side is constant.
    """
    dates, day = level_codes(predictions, "date", "predictions")
    require_unique(predictions, "predictions")
    predictions = pd.DataFrame(predictions)
    outcome = values_on(actual, predictions.index, "actual")
    forecasts = predictions.to_numpy(float, na_value=np.nan)

    # A grid of row numbers, with a line per date, lets one sort rank every date.
    sizes = np.bincount(day)
    rows = np.full((len(dates), sizes.max()), -1)
    rows[np.arange(sizes.max()) < sizes[:, None]] = np.argsort(day, kind="stable")
    known = ~np.isnan(outcome)
    on_known_rows = _correlator(outcome, rows, known)

    def score(forecast: np.ndarray) -> np.ndarray:
        if np.isfinite(forecast).all():
            return on_known_rows(forecast)
        if np.isinf(forecast).any():
            raise ValueError(
                f"predictions is infinite at {predictions.index[np.isinf(forecast)][0]}."
            )
        return _correlator(outcome, rows, known & ~np.isnan(forecast))(forecast)

    with ThreadPoolExecutor(THREADS) as pool:  # NumPy sorts without holding Python's lock.
        ic = np.column_stack(list(pool.map(score, forecasts.T)))

    result = pd.DataFrame(ic, dates, predictions.columns)
    result.attrs["target"] = actual.name  # So that summarize_ic can check its horizon.
    return result


def _correlator(
    outcome: np.ndarray, rows: np.ndarray, usable: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Rank `outcome` once, and return a function that correlates a forecast with it by date."""
    rows = np.where(usable[rows], rows, -1)
    width = rows.shape[1]
    count = np.count_nonzero(rows >= 0, axis=1, keepdims=True)
    present = np.arange(width) < count
    untied = (np.arange(width) - (count - 1) / 2) * present
    line_starts = width * np.arange(len(rows))[:, None]

    def sorted_ranks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cells in sorted order, and their ranks less the mean (0 for empty cells)."""
        grid = np.append(values, np.inf).take(rows)  # Row -1 is empty, and sorts last.
        order = grid.argsort(axis=1)
        order += line_starts
        grid = grid.take(order)
        repeats = np.flatnonzero(present[:, 1:] & (grid[:, 1:] == grid[:, :-1]))
        if not len(repeats):
            return order, untied
        # Each run of equal values takes the mean of its ranks.
        repeats += repeats // (width - 1) + 1
        is_second = np.diff(repeats, prepend=-1) > 1
        run, first = is_second.cumsum() - 1, repeats[is_second] - 1
        ranks = untied.flatten()
        ranks[first] += np.bincount(run) / 2
        ranks[repeats] = ranks[first[run]]
        return order, ranks.reshape(rows.shape)

    order, ranks = sorted_ranks(outcome)
    outcome_ranks, outcome_spread = np.empty(ranks.size), np.vecdot(ranks, ranks)
    outcome_ranks[order] = ranks

    def correlate(forecast: np.ndarray) -> np.ndarray:
        order, ranks = sorted_ranks(forecast)
        spread = np.sqrt(np.vecdot(ranks, ranks) * outcome_spread)
        return np.vecdot(ranks, outcome_ranks.take(order)) / np.where(spread > 0, spread, np.nan)

    return correlate


def summarize_ic(ic: pd.DataFrame | pd.Series, horizon: int) -> pd.DataFrame:
    """The mean of each column of daily values, with a 95% interval from `low` to `high`.

    `horizon` is the number of days that each value's outcome covers. `dates` counts the values
    used and `undefined` the NaNs left out; to score those as zero, see `compare_ic`.

    The standard error `se` allows for serial correlation. It is the equal-weighted cosine
    estimate: the mean square of the B slowest cosine components of the T values, with
    B = min(max(4, 0.4 T^(2/3)), T / (3 horizon)), and `t` follows Student's law with B degrees of
    freedom. Newey-West errors reject too often when outcomes overlap.
    """
    if not isinstance(horizon, int | np.integer) or horizon < 1:
        raise ValueError("horizon must be a whole number of days, at least 1.")
    target = getattr(ic, "attrs", {}).get("target")
    if (days := label_span(target)[0]) > horizon:
        raise ValueError(
            f"These scores are for {target}, whose outcomes overlap for {days} days, so "
            f"horizon={horizon} would make the interval too narrow. Use horizon={days}."
        )
    ic = pd.DataFrame(ic).sort_index()
    if ic.index.nlevels > 1 or ic.index.has_duplicates:
        raise ValueError("ic must have one row per date, with no duplicates, as `daily_ic` gives.")
    if len(ic) < 3 * horizon:
        raise ValueError(
            f"Too few dates: an interval at horizon={horizon} needs at least {3 * horizon}, "
            f"and there are {len(ic)}."
        )
    columns = ic.to_numpy(float, na_value=np.nan).T
    if np.isinf(columns).any():
        raise ValueError("ic has infinite values.")
    table = pd.DataFrame(
        [_summary(column[~np.isnan(column)], horizon) for column in columns],
        index=ic.columns,
        columns=["mean", "median", "se", "t", "p", "low", "high"],
    )
    undefined = np.isnan(columns).sum(axis=1)
    return table.assign(dates=len(ic) - undefined, undefined=undefined)


def _summary(values: np.ndarray, horizon: int) -> list[float]:
    n = len(values)
    mean, median = (values.mean(), np.median(values)) if n else (np.nan, np.nan)
    terms = int(min(max(4, 0.4 * n ** (2 / 3)), n / (3 * horizon)))
    if terms == 0:
        return [mean, median, *[np.nan] * 5]
    se = np.sqrt(np.mean(fft.dct(values - mean, norm="ortho")[1 : terms + 1] ** 2) / n)
    t = mean / se if np.ptp(values) > 0 and se > 0 else np.nan
    margin = special.stdtrit(terms, 0.975) * se
    return [mean, median, se, t, 2 * special.stdtr(terms, -abs(t)), mean - margin, mean + margin]


def compare_ic(
    predictions: pd.DataFrame, actual: pd.Series, horizon: int, baseline: Hashable | None = None
) -> pd.DataFrame:
    """Compare forecasts on equal terms: the same rows, and a score of zero for a constant one.

    Returns `mean se t p low high dates` as `summarize_ic` does, and `constant`, the share of dates
    on which a forecast ranked nothing. If `baseline` names a column, the figures are for each other
    column's daily IC minus that column's.
    """
    predictions = pd.DataFrame(predictions).dropna()
    if predictions.empty:
        raise ValueError("No row has a forecast in every column, so there is nothing to compare.")
    if baseline is not None and baseline not in predictions.columns:
        raise ValueError(f"baseline must be one of {list(predictions.columns)}, not {baseline!r}.")
    ic = daily_ic(predictions, actual)
    outcome = pd.Series(values_on(actual, predictions.index, "actual"), predictions.index)
    ic = ic[daily_ic(outcome, outcome).iloc[:, 0].notna()]  # Dates that anything could score on.
    scores = ic.fillna(0)
    if baseline is not None:
        scores = scores.drop(columns=[baseline]).sub(scores[baseline], axis=0)
    table = summarize_ic(scores, horizon).drop(columns=["median", "undefined"])
    return table.assign(constant=ic.isna().mean())
