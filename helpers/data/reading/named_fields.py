"""Tables whose header names the fields.

They are in one row (`Date, Open, Close`), or in two rows with the tickers, or joined to the
tickers (`ACME.Close`).
"""

import re

from helpers.data.reading.header import TICKER, Layout, Row, unnamed_index
from helpers.data.reading.names import (
    IGNORED,
    NUMBERS,
    Renames,
    Roles,
    find_roles,
    is_field,
    simplify,
)
from helpers.panel import MIN_STOCKS

JOINT = re.compile(r"[._ :,-]+")
LEVEL_NAMES = {"", "price", "attributes", "ticker", "symbols"}  # Where two header rows meet.


def named_fields(head: list[Row], at: int, renames: Renames) -> Layout | None:
    """The layout, if row `at` names a close."""
    names = head[at]
    roles = unnamed_index(head, at) | find_roles(dict(enumerate(names)), renames)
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


def _has_prices(roles: Roles) -> bool:
    return "date" in roles and ("close" in roles or "signed_close" in roles)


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
