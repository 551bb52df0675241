"""Score forecasts date by date, and put an interval on the mean score."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy import fft, special

from helpers.cv import label_span
from helpers.data.panel import level_codes, require_unique, values_on


def daily_ic(predictions: pd.DataFrame | pd.Series, actual: pd.Series) -> pd.DataFrame:
    """Spearman's correlation of each column with `actual`, across the stocks of each date.

    Rows are matched by index, and a row missing on either side is left out. Ties get average
    ranks. The result has a row per date, as a fraction, and NaN where either side is constant.
    """
    dates, day = level_codes(predictions, "date", "predictions")
    require_unique(predictions, "predictions")
    predictions = pd.DataFrame(predictions)
    outcome = values_on(actual, predictions.index, "actual")

    # A grid with a row per date lets one sort rank every date. Empty cells sort last.
    sizes = np.bincount(day)
    filled = np.arange(sizes.max()) < sizes[:, None]
    by_date = np.argsort(day, kind="stable")

    def grid(values: np.ndarray, usable: np.ndarray) -> np.ndarray:
        cells = np.full(filled.shape, np.inf)
        cells[filled] = np.where(usable, values, np.inf)[by_date]
        return cells

    ic = np.full((len(dates), predictions.shape[1]), np.nan)
    usable = None
    for k, forecast in enumerate(predictions.to_numpy(float, na_value=np.nan).T):
        if np.isinf(forecast).any():
            raise ValueError(f"The predictions in column {predictions.columns[k]!r} are infinite.")
        previous, usable = usable, ~np.isnan(forecast) & ~np.isnan(outcome)
        if previous is None or not np.array_equal(usable, previous):
            order, ranks = _sorted_ranks(grid(outcome, usable))
            outcome_ranks = np.empty(ranks.size)
            outcome_ranks[order] = ranks
            outcome_spread = np.vecdot(ranks, ranks)
        order, ranks = _sorted_ranks(grid(forecast, usable))
        spread = np.sqrt(np.vecdot(ranks, ranks) * outcome_spread)
        np.divide(np.vecdot(ranks, outcome_ranks[order]), spread, out=ic[:, k], where=spread > 0)

    result = pd.DataFrame(ic, dates, predictions.columns)
    result.attrs["target"] = actual.name  # So that summarize_ic can check its horizon.
    return result


def _sorted_ranks(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions that sort each row, and their ranks less the mean (0 for empty cells)."""
    place = np.arange(grid.shape[1], dtype=float)
    order = grid.argsort(axis=1) + grid.shape[1] * np.arange(len(grid))[:, None]
    values = grid.take(order)
    present = values < np.inf
    middle = (np.count_nonzero(present, axis=1, keepdims=True) - 1) / 2
    ranks = (place - middle) * present

    repeats = (values[:, 1:] == values[:, :-1]) & present[:, 1:]
    if len(tied := np.flatnonzero(repeats.any(axis=1))):
        starts = np.flatnonzero(~np.pad(repeats[tied], ((0, 0), (1, 0))))
        lengths = np.diff(starts, append=len(tied) * len(place))
        averages = ranks[tied].ravel()[starts] + (lengths - 1) / 2
        ranks[tied] = averages.repeat(lengths).reshape(len(tied), -1)
    return order, ranks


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
