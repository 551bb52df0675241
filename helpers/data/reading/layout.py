"""Find a table's header among its first rows, or say why it has no prices."""

import re
from collections.abc import Sequence

from helpers.data.calendars import some_of
from helpers.data.reading.dates import is_date
from helpers.data.reading.header import Layout, NotPrices, Row, unnamed_index
from helpers.data.reading.named_fields import named_fields
from helpers.data.reading.names import (
    Renames,
    find_roles,
)
from helpers.data.reading.wide import column_per_stock, looks_like_bars, sample_numbers
from helpers.panel import BAR

NAMES_SHOWN = 25


def find_layout(head: list[Row], title: str, renames: Renames) -> Layout:
    """Read the header of a table. `title` is its file's or sheet's name."""
    if not any(cell.strip() for row in head for cell in row):
        raise NotPrices("it is empty.")
    for at in range(len(head)):
        if layout := named_fields(head, at, renames):
            return layout

    dated = [at for at, row in enumerate(head) if any(map(is_date, row[:4] + row[-1:]))]
    # The header is the fullest row above the first date, and of equals the nearest to it.
    candidates: Sequence[int] = range(dated[0])[::-1] if dated else range(len(head))
    candidates = [at for at in candidates if any(cell.strip() for cell in head[at])]
    header_row = max(candidates, key=lambda at: sum(map(bool, head[at])), default=None)
    if header_row is not None and (layout := column_per_stock(head, header_row, title, renames)):
        return layout
    raise _refusal(head, header_row, renames)


def mapping_hint(names: Row, lacking: list[str]) -> str:
    """The columns that were found, and the `columns=` for the user to complete."""
    shown = some_of([repr(name.strip()[:40]) for name in names], NAMES_SHOWN)
    mapping = ", ".join(f"'<your {role}>': {role!r}" for role in lacking)
    return f"Its columns are {shown}. Say which is which with columns={{{mapping}}}."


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
    has_bars = looks_like_bars(sample_numbers(body, list(range(len(fullest)))))
    if header_row is None or (has_bars and len(names) < len(fullest) - 1):
        if sum(map(is_date, names)) > 3:
            return ValueError("its dates run across. Transpose it, so that each has a row.")
        cause = "it has no header row. Add one, such as Date,Open,High,Low,Close,Volume."
        return ValueError(cause) if has_bars or len(names) == 2 else NotPrices(cause)

    roles = unnamed_index(head, header_row) | find_roles(dict(enumerate(names)), renames)
    lacking = [role for role in ("date", "close") if role not in roles]
    wanted = [role for role in ("date", *BAR) if role not in roles] if has_bars else lacking
    cause = f"there is no {' or '.join(lacking)} column. {mapping_hint(names, wanted)}"
    fields = roles.keys() & set(BAR)
    names_bars = len(fields) >= 3 or ("date" in roles and bool(fields - {"volume"}))
    return ValueError(cause) if has_bars or names_bars else NotPrices(cause)
