"""Find a table's header by its column names, and say what each column holds."""

import re
from functools import lru_cache

from helpers.panel import BAR

# Names are compared in lower case, without spaces or punctuation. The earliest match wins.
SYNONYMS = {
    "date": "date tradedate tradingdate datetime timestamp day time",
    "time": "time",
    "ticker": "ticker symbol symbols tickersymbol tic code stock name",
    "open": "open openprice",
    "high": "high highprice",
    "low": "low lowprice",
    "close": "close closelast closeprice closingprice last price",
    "volume": "volume vol sharestraded",
    "adj_open": "adjopen adjustedopen",
    "adj_high": "adjhigh adjustedhigh",
    "adj_low": "adjlow adjustedlow",
    "adj_close": "adjclose adjustedclose closeadj closeadjusted adjcloseprice",
    "adj_volume": "adjvolume adjustedvolume",
    "split": "splitratio splitcoefficient splitfactor stocksplits splits split",
    "sector": "sector gicssector sectorname",
}
NUMBERS = [*BAR, "adj_close", "split"]
Columns = dict[str, int]


def find_columns(rows: list[list[str]], needed: list[str]) -> tuple[int, dict[str, Columns]]:
    """Return the header's last row, and the position of each role by ticker.

    Only a two-level header, as yfinance writes, has tickers. Otherwise the one key is "".
    """
    lacking = needed
    for at, row in enumerate(rows):
        columns = _roles(dict(enumerate(row)))
        missing = [role for role in needed if role not in columns]
        lacking = min(lacking, missing, key=len)
        if missing:
            continue
        for other in (at + 1, at - 1):
            if "close" in needed and "ticker" not in columns and 0 <= other < len(rows):
                groups = _by_ticker(row, rows[other], other < at)
                if groups and all(set(needed) <= set(group) for group in groups.values()):
                    return max(at, other), groups
        keys = [_key(name) for name in row]
        if twice := [row[i] for i in columns.values() if keys[i] and keys.count(keys[i]) > 1]:
            raise ValueError(f"more than one column is named {twice[0]!r}.")
        return at, {"": columns}
    if len(needed) - len(lacking) >= len(needed) // 2:
        raise ValueError(f"there is no {' or '.join(lacking)} column.")
    raise ValueError(
        f"no header row names the columns {', '.join(needed)}. "
        "A data file is CSV or TXT (in UTF-8), Parquet or xlsx."
    )


def _by_ticker(names: list[str], tickers: list[str], above: bool) -> dict[str, Columns]:
    """Group the columns by a second header row. The first column holds the dates."""
    corner = _key(tickers[0]) if tickers else None
    if corner not in ("", "ticker", "symbols") and (corner, names[0], above) != ("date", "", True):
        return {}
    # In Excel the upper row's cells are merged, and so blank after the first of each run.
    upper = list(tickers if above else names)
    for i in range(1, len(upper)):
        upper[i] = upper[i] or upper[i - 1]
    pairs = zip(names, upper, strict=False) if above else zip(upper, tickers, strict=False)
    groups: dict[str, dict[int, str]] = {}
    for i, (name, ticker) in enumerate(pairs):
        ticker = ticker.strip().upper() if corner else ticker.strip()
        if i and re.fullmatch(r"[A-Z0-9^][^a-z\s]*", ticker):  # Not a unit or a heading.
            groups.setdefault(ticker, {0: "date"})[i] = name
    return {ticker: roles for ticker, group in groups.items() if len(roles := _roles(group)) > 1}


def _roles(names: dict[int, str]) -> Columns:
    at = {_key(name): i for i, name in reversed(names.items())}
    columns = {}
    for role, synonyms in SYNONYMS.items():
        if found := [at[name] for name in synonyms.split() if name in at]:
            columns[role] = found[0]
    if "close" in columns and "" in at:
        columns.setdefault("date", at[""])  # pandas leaves an index's column unnamed.
    elif "close" in columns and "price" in at and at["price"] == 0 != columns["close"]:
        columns.setdefault("date", 0)  # yfinance names the header's level there.
    if "adj_open" in columns and not {"open", "close"} <= set(columns):  # No raw prices.
        columns |= {role: columns[f"adj_{role}"] for role in BAR if f"adj_{role}" in columns}
    return {r: i for r, i in columns.items() if r in NUMBERS or not r.startswith("adj_")}


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    return re.sub(r"\((usd|eur|gbp|\W)\)|__index_level_\d__|[^\w\0]|_", "", name.lower())
