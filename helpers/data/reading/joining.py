"""Join the tables that were read into one frame, sorted by date and ticker."""

import numpy as np
import pandas as pd

from helpers.data.calendars import some_of
from helpers.data.reading.layout import mapping_hint
from helpers.data.reading.names import NUMBERS
from helpers.data.reading.parts import Part
from helpers.data.reading.tickers import names_of_ids


def join_parts(parts: list[Part]) -> pd.DataFrame:
    """A column for each kind of number that any part has. The parts' numbers are used up.

    A bar that is given twice counts once, and must agree wherever both have a value.
    """
    _require_distinct_files(parts)
    _require_one_clock(parts)
    tickers, stock = _number_stocks(parts)
    days = np.concatenate([part.day for part in parts])
    day, dates = pd.factorize(days.view("i8"), sort=True)
    day = day.astype(np.min_scalar_type(len(dates)))  # Small integers sort far sooner.

    order = np.lexsort((stock, day))
    day, stock = day[order], stock[order]
    is_first = np.append(True, (day[1:] != day[:-1]) | (stock[1:] != stock[:-1]))
    levels = [dates.view("M8[D]").astype("M8[us]"), tickers]
    index = pd.MultiIndex(levels, [day[is_first], stock[is_first]], names=["date", "ticker"])

    columns = {}
    for role in NUMBERS:
        if not any(role in part.numbers for part in parts):
            continue
        pieces = [part.numbers.pop(role, np.broadcast_to(np.nan, len(part.row))) for part in parts]
        values = np.concatenate(pieces)[order]
        if len(index) < len(order):
            values, clash = _merge_repeats(values, is_first.cumsum() - 1)
            if clash:
                bar = f"{tickers[stock[clash[0]]]} on {days[order[clash[0]]]}"
                raise _conflict(parts, order[clash], f"{role} for {bar}")
        columns[role] = values
    return pd.DataFrame(columns, index, copy=False)


def _number_stocks(parts: list[Part]) -> tuple[pd.Index, np.ndarray]:
    """All the tickers, sorted, and the position among them of each row of each part."""
    aliases = sorted(
        (alias for part in parts for alias in part.aliases.items()), key=lambda a: a[1]
    )
    names = names_of_ids(dict(aliases))
    listed = [names.get(ticker, ticker) for part in parts for ticker in part.tickers]
    number, tickers = pd.factorize(pd.Index(listed), sort=True)
    number = number.astype(np.min_scalar_type(len(tickers)))
    by_part = np.split(number, np.cumsum([len(part.tickers) for part in parts[:-1]], dtype=int))
    stock = [numbers[part.stock] for part, numbers in zip(parts, by_part, strict=True)]
    return tickers, np.concatenate(stock)


def _merge_repeats(values: np.ndarray, bar: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """One value for each bar, and the positions of two values that disagree, if any do."""
    known = np.flatnonzero(~np.isnan(values))
    merged = np.full(bar[-1] + 1, np.nan)
    merged[bar[known]] = values[known]
    repeats = np.flatnonzero(np.diff(bar[known]) == 0)
    earlier, later = known[repeats], known[repeats + 1]
    differ = np.flatnonzero(~np.isclose(values[earlier], values[later], rtol=1e-9, atol=0))
    return merged, [earlier[differ[0]], later[differ[0]]] if len(differ) else []


def _conflict(parts: list[Part], positions: np.ndarray, subject: str) -> ValueError:
    rows = np.concatenate([part.row for part in parts])[positions]
    ends = np.cumsum([len(part.row) for part in parts])
    first, second = (parts[at] for at in np.searchsorted(ends, positions, side="right"))
    message = (
        f"{first.source} (row {rows[0]}) and {second.source} (row {rows[1]}) are conflicting "
        f"duplicates: they differ in {subject}."
    )
    if first.named_by_file:
        message += f" Does it hold several stocks? {mapping_hint(first.layout.names, ['ticker'])}"
    return ValueError(message)


def _require_distinct_files(parts: list[Part]) -> None:
    """Two files may share a stock only if both state its ticker."""
    owners: dict[str, Part] = {}
    for part in parts:
        for ticker in part.tickers:
            owner = owners.setdefault(ticker, part)
            if owner is not part and (owner.named_by_file or part.named_by_file):
                raise ValueError(
                    f"{owner.source} and {part.source} both hold {ticker}, going by a file's name. "
                    "Remove or rename one, or give both a ticker column."
                )


def _require_one_clock(parts: list[Part]) -> None:
    """With no weekend to go by, a stamp of 23:00 could be of that day or of the next."""
    off_midnight = pd.Index([ticker for part in parts for ticker in part.off_midnight]).unique()
    if 0 < len(off_midnight) < len({ticker for part in parts for ticker in part.tickers}):
        raise ValueError(
            f"{some_of(off_midnight)} trade every day and are stamped late in it, unlike the "
            "others. If those are local midnights converted to UTC, their dates are a day early. "
            "Save plain dates, on each one's own clock."
        )
