"""Download daily bars from Yahoo, through yfinance."""

import sys
import warnings
from collections.abc import Iterable
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from helpers.data.cache import replacing
from helpers.data.home import home_folder


def download_yahoo(tickers: str | Iterable[str], start: str | date, end: str | date) -> Path:
    """Save daily bars from Yahoo, whose data is for personal use only. It needs yfinance.

    A ticker's new file replaces its old one, and other files stay. A warning names the tickers
    that failed; if all did, that is an error.

    Parameters
    ----------
    tickers : a list, or one string with spaces or commas between them.
    start, end : the first and last date. Today's bar, by UTC, is left out: it may be unfinished.

    Returns
    -------
    The folder, `yahoo/` in the home folder, to give to `choose_market`.

    Examples
    --------
    >>> download_yahoo("KO XOM", "2021-03-01", "2021-03-19").name
    'yahoo'
    """
    try:
        import yfinance
    except ImportError:
        raise ImportError(
            "Downloading from Yahoo needs yfinance. In a notebook, run a cell that says\n"
            "    %pip install yfinance\n"
            "or, in a terminal, name this same Python:\n"
            f'    "{sys.executable}" -m pip install yfinance'
        ) from None
    names = tickers.replace(",", " ").split() if isinstance(tickers, str) else tickers
    wanted = list(dict.fromkeys(name.strip().upper() for name in names))
    first, stop = pd.Timestamp(start), pd.Timestamp(end) + pd.Timedelta(days=1)
    if not wanted or not first < stop:
        raise ValueError("Give at least one ticker, and a start that is not after the end.")
    # Without the raw close, the money traded would be lost.
    table = yfinance.download(
        wanted, start=f"{first:%Y-%m-%d}", end=f"{stop:%Y-%m-%d}", auto_adjust=False, timeout=30
    )
    if table is not None and len(table):
        table = table[table.index.date < datetime.now(UTC).date()]
    folder, failed = home_folder() / "yahoo", []
    for ticker in wanted:
        # yfinance swallows errors, rate limits included, and leaves the ticker out or empty.
        if table is None or ("Close", ticker) not in table or table["Close", ticker].isna().all():
            failed.append(ticker)
            continue
        bars = table.xs(ticker, axis=1, level=1).dropna(how="all").assign(Ticker=ticker)
        with replacing(folder / f"daily_{quote(ticker, safe='')}.csv") as draft:
            bars.to_csv(draft, index_label="Date")
    message = (
        f"Yahoo gave no prices for {', '.join(failed)}. The cause may be a misspelt or delisted "
        "ticker, a rate limit, or no connection."
    )
    if failed == wanted:
        raise OSError(message)
    if failed:
        warnings.warn(message, stacklevel=2)
    return folder
