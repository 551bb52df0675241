"""Say what each column holds, from its name. The names themselves are in names.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from helpers.panel import BAR

NAMES = tomllib.loads(Path(__file__).with_name("names.toml").read_text("utf-8-sig"))
# What a table may say about splits, dividends and delistings.
RECORDS = ["adj_close", "split", "dividend", "included_dividend", "divisor", "multiplier"]
RECORDS += ["total_return", "percent_return", "delisting_return"]
NUMBERS = [*BAR, "signed_close", *RECORDS]
# Numbering as in "4. close", a unit in brackets, pandas' names for an index, and punctuation.
NOISE = re.compile(r"^\d\w?\. |\((usd|eur|gbp|inr|\W)\)|^unnamed: \d.*|[^\w\0\ufffd]|_")

Renames = Mapping[str, str | None]  # A user's name for a column, and ours; None ignores it.
Roles = dict[str, int]  # Our name for a column, and its position.


@lru_cache(maxsize=2**14)
def simplify(name: str) -> str:
    """A name without its case, accents, spaces and punctuation."""
    return NOISE.sub("", unicodedata.normalize("NFKD", name).lower().strip())


def _pattern(name: str) -> str:
    return "*".join(simplify(part) for part in name.split("*"))


KNOWN = {role: [_pattern(name) for name in names] for role, names in NAMES["columns"].items()}
IGNORED = [_pattern(name) for name in NAMES["ignored"]]
SIGNS_OF_ADJUSTED = {simplify(name) for name in NAMES["signs_of_adjusted"]}
USERS_WORD = -1  # A place ahead of every list.


def checked_renames(columns: Renames | None) -> dict[str, str | None]:
    """The user's `columns=`, with each value spelt as one of our roles."""
    if not isinstance(columns, Mapping | None):
        raise TypeError('columns must be a dict, such as {"No.of Shares": "volume"}.')
    ours = {simplify(role): role for role in KNOWN}
    renames = {}
    for theirs, role in (columns or {}).items():
        if role is not None and simplify(str(role)) not in ours:
            raise ValueError(
                f"columns maps {theirs!r} to {role!r}. Your name comes first, and then None or "
                f"one of ours: {', '.join(KNOWN)}."
            )
        renames[str(theirs)] = role and ours[simplify(role)]
    return renames


@lru_cache(maxsize=2**14)
def _meanings(name: str) -> dict[str, int]:
    """Each role that a name could have, with its place in that role's list."""
    key = simplify(name)
    places: dict[str, int] = {}
    for role, patterns in KNOWN.items():
        for place, pattern in enumerate(patterns):
            wild = "*" in pattern and fnmatchcase(key, pattern) and not is_ignored(name)
            if key == pattern or wild:
                places.setdefault(role, place)
    return places


def is_ignored(name: str) -> bool:
    return any(fnmatchcase(simplify(name), pattern) for pattern in IGNORED)


def meanings(name: str, renames: Renames) -> dict[str, int]:
    """As the name suggests, unless the user has said. Their word comes before any list."""
    for theirs, role in renames.items():
        if simplify(theirs) == simplify(name):
            return {role: USERS_WORD} if role else {}
    return _meanings(name)


def is_field(name: str, renames: Renames) -> bool:
    """Whether a name is, to the letter, that of a price, a volume or a record."""
    listed = any(simplify(name) in KNOWN[role] for role in [*NUMBERS, "adj_open", "adj_volume"])
    return listed or any(simplify(name) == simplify(theirs) for theirs in renames)


def find_roles(names: Mapping[int, str], renames: Renames) -> Roles:
    """The best column for each role, among `names`, which are keyed by position."""
    best: dict[str, tuple[int, int]] = {}
    for position, name in names.items():
        for role, place in meanings(name, renames).items():
            best[role] = min(best.get(role, (place, position)), (place, position))
    roles = {role: best[role][1] for role in KNOWN if role in best}

    if "close" in roles:
        roles.pop("signed_close", None)
    likely_adjusted = any(simplify(name) in SIGNS_OF_ADJUSTED for name in names.values())
    if likely_adjusted and "dividend" in roles and best["dividend"][0] != USERS_WORD:
        roles["included_dividend"] = roles.pop("dividend")
    # Adjusted prices stand in where the raw ones that they would be checked against are missing.
    raw = {"open", "high", "low", "close", "signed_close"} & set(roles)
    if ("adj_open" in roles and not {"open", "close"} <= raw) or not raw:
        roles |= {role: roles[f"adj_{role}"] for role in BAR if f"adj_{role}" in roles}
    return {r: at for r, at in roles.items() if r in NUMBERS or not r.startswith("adj_")}


def unknown_names(names: Sequence[str], renames: Renames) -> list[str]:
    """The names that neither our lists nor the user say anything about."""
    mentioned = {simplify(name) for name in renames}
    return [
        name
        for name in names
        if simplify(name) not in {"", *mentioned} and not _meanings(name) and not is_ignored(name)
    ]
