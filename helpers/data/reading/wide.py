"""Tables with a column per stock, and how to tell them from one stock's bars under odd names."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from helpers.data.reading.dates import is_date
from helpers.data.reading.header import TICKER, Layout, NotPrices, Row, unnamed_index
from helpers.data.reading.names import (
    NUMBERS,
    Renames,
    find_roles,
    is_ignored,
    meanings,
    simplify,
)
from helpers.data.reading.numbers import to_numbers
from helpers.panel import BAR, MIN_STOCKS


def column_per_stock(head: list[Row], at: int, title: str, renames: Renames) -> Layout | None:
    """The layout, if row `at` names the dates and then stocks, each over a column of numbers."""
    names, body = head[at], head[at + 1 :]
    date_at = _date_column(head, at, renames)
    field = _field_in_title(title)
    if date_at is None or field not in (None, *BAR, "adj_close"):
        return None
    if is_ignored(title):
        raise NotPrices("going by its name, it holds something else.")
    dates = [row[date_at] for row in body if date_at < len(row) and row[date_at].strip()]
    if len(set(dates)) < 0.9 * len(dates):  # A long table, whose ticker column wasn't recognised.
        return None

    passed_over = {"", *map(simplify, renames)}
    others = [
        i for i, name in enumerate(names) if i != date_at and simplify(name) not in passed_over
    ]
    values = sample_numbers(body, others)
    is_text = np.isinf(values).sum(axis=0) > np.isfinite(values).sum(axis=0)
    counts_rows = (values == values[:1] + np.arange(len(values))[:, None]).all(axis=0)
    is_stock = ~is_text & ~(counts_rows & (len(values) > 5))
    stocks = {i: names[i].strip() for i, wanted in zip(others, is_stock, strict=False) if wanted}
    values = values[:, is_stock]
    if not _could_be_stocks(stocks) or is_text.sum() > len(stocks) / 3 or looks_like_bars(values):
        return None
    filled = np.count_nonzero(~np.isnan(values))
    if np.count_nonzero(values < 0) > filled / 5:
        raise NotPrices("many of its values are negative, so they aren't prices. Returns won't do.")
    ((commonest, count),) = Counter(name.upper() for name in stocks.values()).most_common(1)
    if count > 1:
        raise ValueError(f"more than one column is named {commonest!r}.")
    groups = {name: {"date": date_at, field or "close": i} for i, name in stocks.items()}
    return Layout(at, names, groups, assumed=field is None)


def _date_column(head: list[Row], at: int, renames: Renames) -> int | None:
    """DAY and TIME are tickers too, so the column must hold dates as well as be named for them."""
    unnamed = unnamed_index(head, at).get("date")
    for position, name in enumerate(head[at]):
        cells = [row[position] for row in head[at + 1 : at + 6] if position < len(row)]
        leads = position == 0 or (unnamed is None and not any(map(simplify, head[at][:position])))
        if "date" in meanings(name, renames) and (leads or any(map(is_date, cells))):
            return position
    return unnamed


def _could_be_stocks(names: dict[int, str]) -> bool:
    """LOW and OPEN are tickers, but `Value` alone or `Kurs, Volume` are one stock's fields."""
    fields = find_roles(names, {}).keys() & set(NUMBERS)
    if not names or ({"high", "low"} <= fields and len(names) < 30):
        return False
    if sum(bool(re.search("(?i)close|volume", name)) for name in names.values()) > len(names) / 10:
        return False
    if len(names) >= MIN_STOCKS:
        return True
    if all(TICKER.fullmatch(name) for name in names.values()):
        return fields <= {"low", "open"} or len(fields) <= len(names) / 3
    return len(names) >= 3 and not fields


def _field_in_title(title: str) -> str | None:
    """The field that a name such as `sp500_volumes` gives to a table with a column per stock."""
    words = re.findall(r"[^\W_]+", title.lower().removesuffix("s"))
    for phrase in (" ".join(words[-2:]), " ".join(words[-1:])):
        fields = meanings(phrase, {}).keys() & set(NUMBERS)
        if fields and phrase != "price":
            return min(fields)
    return None


def sample_numbers(rows: list[Row], positions: list[int]) -> np.ndarray:
    """Some columns as numbers, with whichever decimal mark fits better."""
    cells = [row[at] for row in rows if len(row) > max(positions, default=0) for at in positions]
    column = pa.chunked_array([cells], pa.string())
    readings = [to_numbers(column, mark) for mark in ".,"]
    values = min(readings, key=lambda reading: np.count_nonzero(np.isinf(reading)))
    return values.reshape(-1, max(len(positions), 1))


def looks_like_bars(values: np.ndarray) -> bool:
    """Whether four or more columns keep close together, one always on top and one at the bottom."""
    if len(values) < 3 or values.shape[1] > 30:
        return False
    values = values[:, (np.isfinite(values) & (values > 0)).mean(axis=0) > 0.8]
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < 3:
        return False
    levels = np.median(values, axis=0)
    for level in levels:
        near = values[:, np.abs(levels / level - 1) < 0.05]
        on_top = (near == near.max(axis=1, keepdims=True)).mean(axis=0)
        at_bottom = (near == near.min(axis=1, keepdims=True)).mean(axis=0)
        if near.shape[1] >= 4 and on_top.max() > 0.95 and at_bottom.max() > 0.95:
            return True
    return False
