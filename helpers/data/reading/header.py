"""What a table's header says about how its prices are laid out."""

import re
from typing import NamedTuple

from helpers.data.reading.dates import is_date
from helpers.data.reading.names import (
    Roles,
    simplify,
)

Row = list[str]
TICKER = re.compile(r"[A-Z0-9^][A-Z0-9.^=/_&-]*( [A-Z]{1,2}( Equity| Index)?)?")


class NotPrices(Exception):
    """A table with no bars, or of something else. Unlike a damaged one, it can be passed over."""


class Layout(NamedTuple):
    header_row: int  # The last, if there are two.
    names: Row
    groups: dict[str, Roles]  # By ticker, if the header gives tickers. Otherwise one, under "".
    assumed: bool = False


def unnamed_index(head: list[Row], at: int) -> Roles:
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
