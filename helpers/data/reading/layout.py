"""Find a table's header among its first rows, and work out how its prices are laid out.

There are four layouts. The fields are named in one row (`Date, Open, Close`), or in two rows with
the tickers, or together with them (`ACME.Close`); or each column is one stock's close.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from helpers.data.reading.dates import is_date
from helpers.data.reading.names import (
    IGNORED,
    NUMBERS,
    Renames,
    Roles,
    find_roles,
    is_field,
    is_ignored,
    meanings,
    simplify,
)
from helpers.data.reading.numbers import to_numbers
from helpers.panel import BAR, MIN_STOCKS

Row = list[str]
TICKER = re.compile(r"[A-Z0-9^][A-Z0-9.^=/_&-]*( [A-Z]{1,2}( Equity| Index)?)?")
JOINT = re.compile(r"[._ :,-]+")
LEVEL_NAMES = {"", "price", "attributes", "ticker", "symbols"}  # Where two header rows meet.
NAMES_SHOWN = 25


class NotPrices(Exception):
    """A table with no bars, or of something else. Unlike a damaged one, it can be passed over."""


class Layout(NamedTuple):
    header_row: int  # The last, if there are two.
    names: Row
    groups: dict[str, Roles]  # By ticker, if the header gives tickers. Otherwise one, under "".
    assumed: bool = False  # Whether the columns are taken for closes with nothing to say so.


def find_layout(head: list[Row], title: str, renames: Renames) -> Layout:
    """Read the header of a table. `title` is its file's or sheet's name."""
    if not any(cell.strip() for row in head for cell in row):
        raise NotPrices("it is empty.")
    for at in range(len(head)):
        if layout := _named_fields(head, at, renames):
            return layout

    dated = [at for at, row in enumerate(head) if any(map(is_date, row[:4] + row[-1:]))]
    # The header is the fullest row above the first date, and of equals the nearest to it.
    candidates: Sequence[int] = range(dated[0])[::-1] if dated else range(len(head))
    candidates = [at for at in candidates if any(cell.strip() for cell in head[at])]
    header_row = max(candidates, key=lambda at: sum(map(bool, head[at])), default=None)
    if header_row is not None and (layout := _column_per_stock(head, header_row, title, renames)):
        return layout
    raise _refusal(head, header_row, renames)


def mapping_hint(names: Row, lacking: list[str]) -> str:
    """The columns that were found, and the `columns=` for the user to complete."""
    shown = ", ".join(repr(name.strip()[:40]) for name in names[:NAMES_SHOWN])
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    mapping = ", ".join(f"'<your {role}>': {role!r}" for role in lacking)
    return f"Its columns are {shown}{more}. Say which is which with columns={{{mapping}}}."


def _has_prices(roles: Roles) -> bool:
    return "date" in roles and ("close" in roles or "signed_close" in roles)


def _named_fields(head: list[Row], at: int, renames: Renames) -> Layout | None:
    """The layout, if row `at` names a close."""
    names = head[at]
    roles = _unnamed_index(head, at) | find_roles(dict(enumerate(names)), renames)
    if roles.keys() & {"close", "signed_close"}:
        for other in (at + 1, at - 1):
            if 0 <= other < len(head) and (groups := _two_rows(head, at, other, renames)):
                return Layout(max(at, other), names, groups)
    if _has_prices(roles) and not _is_list_of_tickers(names, roles):
        keys = [simplify(name) for name in names]
        for position in roles.values():
            if keys[position] and keys.count(keys[position]) > 1:
                raise ValueError(f"more than one column is named {names[position]!r}.")
        return Layout(at, names, {"": roles})
    if "date" in roles:
        # LOW.Open could be either way round, so the reading that finds more stocks wins.
        readings = (_joined_names(names, renames, ticker_first) for ticker_first in (True, False))
        groups = max((_by_ticker(pairs, roles["date"], renames) for pairs in readings), key=len)
        if len(groups) > 1 or any(map(TICKER.fullmatch, groups)):
            return Layout(at, names, groups)
    return None


def _is_list_of_tickers(names: Row, roles: Roles) -> bool:
    """PRC and LAST are tickers too, if they stand among many others."""
    close_name = names[roles.get("close", roles.get("signed_close", 0))]
    is_upper_header_row = len(set(names)) < 0.7 * len(names)  # Which repeats each ticker.
    is_long = roles.keys() & {"id", "ticker", "name", "high", "volume"} and not is_upper_header_row
    if is_long or "close" in simplify(close_name):
        return False
    many = len(names) > MIN_STOCKS  # Then tickers in lower case will do.
    tickers = sum(bool(TICKER.fullmatch(name.upper() if many else name)) for name in names)
    return tickers >= max(5, len(names) - 2)


def _unnamed_index(head: list[Row], at: int) -> Roles:
    """pandas and R leave the columns of an index unnamed. Their first values say what they are."""
    roles: Roles = {}
    for position, name in enumerate(head[at][:3]):
        if simplify(name):
            break
        cells = [row[position].strip() for row in head[at + 1 : at + 6] if position < len(row)]
        if any(map(is_date, cells)) or (cells and all(re.fullmatch(r"\d{5}", c) for c in cells)):
            roles.setdefault("date", position)
        elif cells and all(re.search("[A-Za-z]", cell) for cell in cells):
            roles.setdefault("ticker", position)
    return roles


def _two_rows(head: list[Row], at: int, other: int, renames: Renames) -> dict[str, Roles]:
    """The groups, if row `other` has the tickers for the fields in row `at`, as from yfinance."""
    fields, tickers = head[at], head[other]
    if len(tickers) < 2:
        return {}
    # The dates are in the one column that has no field or no ticker, or else in the first.
    corners = [(simplify(a), simplify(b)) for a, b in zip(fields, tickers, strict=False)]
    is_corner = [set(corner) <= LEVEL_NAMES | {"date", "dates"} for corner in corners]
    date_at = next((i for i, corner in enumerate(corners) if corner == ("date", "")), 0)
    if not any(is_corner[date_at : date_at + 1]):
        return {}
    # In Excel the upper row's cells are merged, and so blank after the first of each run.
    if other < at:
        tickers = _fill_right(tickers, len(fields))
    else:
        fields = _fill_right(fields, len(tickers))

    labelled = simplify(head[other][date_at]) in ("ticker", "symbols")
    pairs = {}
    for position, (field, ticker) in enumerate(zip(fields, tickers, strict=False)):
        ticker = ticker.strip().upper() if labelled else ticker.strip()
        if position != date_at and TICKER.fullmatch(ticker):  # Not a unit or a heading.
            pairs[position] = (ticker, field)
    return _by_ticker(pairs, date_at, renames)


def _fill_right(row: Row, width: int) -> Row:
    filled = row[:1]
    for cell in (row + [""] * width)[1:width]:
        filled.append(cell or filled[-1])
    return filled


def _joined_names(names: Row, renames: Renames, ticker_first: bool) -> dict[int, tuple[str, str]]:
    """The ticker and field at each position, from names like `ACME.Open` or `Adj Close_ACME`."""
    pairs = {}
    for position, name in enumerate(names):
        if simplify(name) in IGNORED:  # Such as PREV_CLOSE.
            continue
        cuts = [(name[: mark.start()], name[mark.end() :]) for mark in JOINT.finditer(name)]
        # The longest field comes first, so that `ACME Adj Close` isn't the close of `ACME Adj`.
        for ticker, field in cuts if ticker_first else [cut[::-1] for cut in reversed(cuts)]:
            ticker = ticker.strip("(') ")  # pandas may have written a tuple.
            if is_field(field, renames) and TICKER.fullmatch(ticker.upper()):
                pairs[position] = (ticker, field)
                break
    return pairs


def _by_ticker(
    pairs: dict[int, tuple[str, str]], date_at: int, renames: Renames
) -> dict[str, Roles]:
    """Each ticker's roles, from each position's ticker and field. Empty if any lacks a close."""
    fields: dict[str, dict[int, str]] = {}
    for position, (ticker, field) in pairs.items():
        fields.setdefault(ticker, {})[position] = field
    groups = {}
    for ticker, names in fields.items():
        if roles := {r: at for r, at in find_roles(names, renames).items() if r in NUMBERS}:
            groups[ticker] = roles | {"date": date_at}
    return groups if all(map(_has_prices, groups.values())) else {}


def _column_per_stock(head: list[Row], at: int, title: str, renames: Renames) -> Layout | None:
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
    values = _sample(body, others)
    is_text = np.isinf(values).sum(axis=0) > np.isfinite(values).sum(axis=0)
    counts_rows = (values == values[:1] + np.arange(len(values))[:, None]).all(axis=0)
    is_stock = ~is_text & ~(counts_rows & (len(values) > 5))
    stocks = {i: names[i].strip() for i, wanted in zip(others, is_stock, strict=False) if wanted}
    values = values[:, is_stock]
    if not _could_be_stocks(stocks) or is_text.sum() > len(stocks) / 3 or _looks_like_bars(values):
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
    unnamed = _unnamed_index(head, at).get("date")
    for position, name in enumerate(head[at]):
        cells = [row[position] for row in head[at + 1 : at + 6] if position < len(row)]
        leads = position == 0 or (unnamed is None and not any(map(simplify, head[at][:position])))
        if "date" in meanings(name, renames) and (leads or any(map(is_date, cells))):
            return position
    return unnamed


def _could_be_stocks(names: dict[int, str]) -> bool:
    """LOW and OPEN are tickers, but `Value` alone or `Kurs, Volume` are one stock's fields."""
    fields = find_roles(names, {}).keys() & set(NUMBERS)
    if not names or {"high", "low"} <= fields:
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


def _sample(rows: list[Row], positions: list[int]) -> np.ndarray:
    """Some columns as numbers, with whichever decimal mark fits better."""
    cells = [row[at] for row in rows if len(row) > max(positions, default=0) for at in positions]
    column = pa.chunked_array([cells], pa.string())
    readings = [to_numbers(column, mark) for mark in ".,"]
    values = min(readings, key=lambda reading: np.count_nonzero(np.isinf(reading)))
    return values.reshape(-1, max(len(positions), 1))


def _looks_like_bars(values: np.ndarray) -> bool:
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


def _refusal(head: list[Row], header_row: int | None, renames: Renames) -> Exception:
    """Say why no prices were found: as an error if there seem to be some, else as `NotPrices`."""
    fullest = max(head, key=len)
    names = fullest if header_row is None else head[header_row]
    if re.search("[\0\ufffd]", "".join(head[0] + names)):
        return ValueError(
            "it isn't UTF-8 text, Parquet, Feather or a workbook. If it is a table, "
            "save it again as CSV in UTF-8."
        )
    body = head if header_row is None else head[header_row + 1 :]
    has_bars = _looks_like_bars(_sample(body, list(range(len(fullest)))))
    if header_row is None or (has_bars and len(names) < len(fullest) - 1):
        if sum(map(is_date, names)) > 3:
            return ValueError("its dates run across. Transpose it, so that each has a row.")
        cause = "it has no header row. Add one, such as Date,Open,High,Low,Close,Volume."
        return ValueError(cause) if has_bars or len(names) == 2 else NotPrices(cause)

    roles = _unnamed_index(head, header_row) | find_roles(dict(enumerate(names)), renames)
    lacking = [role for role in ("date", "close") if role not in roles]
    wanted = [role for role in ("date", *BAR) if role not in roles] if has_bars else lacking
    cause = f"there is no {' or '.join(lacking)} column. {mapping_hint(names, wanted)}"
    fields = roles.keys() & set(BAR)
    names_bars = len(fields) >= 3 or ("date" in roles and bool(fields - {"volume"}))
    return ValueError(cause) if has_bars or names_bars else NotPrices(cause)
