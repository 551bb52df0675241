"""Decide which market to load, load it, and report on it."""

import os
from pathlib import Path

from helpers.data.cache import replacing
from helpers.data.clean import clean_prices
from helpers.data.home import home_folder
from helpers.data.market import Market
from helpers.data.reading.prices import read_prices
from helpers.data.reading.sectors import read_sectors
from helpers.data.simulate import simulate_market
from helpers.data.splits import suspected_splits
from helpers.data.wiki import wiki_prices

VARIABLE, CHOICE = "LINEAR_RETURNS_DATA", "choice.txt"


def load_market(source: str | Path | None = None) -> Market:
    """Load and clean a market, and print what it holds and what was set aside.

    `source` is "simulated", "wiki" (downloaded on first use) or a path. With none, it is the
    variable `LINEAR_RETURNS_DATA`, else what `choose_market` saved, else "simulated".
    """
    source = source or os.environ.get(VARIABLE) or _saved_choice() or "simulated"
    market = simulate_market() if source == "simulated" else _real_market(source)
    print(market)
    return market


def choose_market(source: str | Path) -> Market:
    """Load `source` and, if that works, make it the market of every notebook."""
    if not source:
        raise ValueError('Choose "simulated", "wiki" or a path.')
    market = load_market(source)
    choice = source if source in ("simulated", "wiki") else Path(source).expanduser().resolve()
    with replacing(home_folder() / CHOICE) as draft:
        draft.write_text(str(choice), "utf-8")
    if os.environ.get(VARIABLE):
        print(f"The choice is saved, but the variable {VARIABLE} overrides it while it is set.")
    return market


def _saved_choice() -> str:
    file = home_folder() / CHOICE
    choice = file.read_text("utf-8-sig").strip("\r\n") if file.is_file() else ""
    if choice not in ("", "simulated", "wiki") and not Path(choice).exists():
        raise FileNotFoundError(
            f"The chosen market, {choice}, is no longer there. "
            'Choose again, for instance with choose_market("simulated").'
        )
    return choice


def _real_market(source: str | Path) -> Market:
    path = home_folder() / "wiki" if source == "wiki" else Path(source).expanduser().resolve()
    if source != "wiki" and not path.exists():
        raise FileNotFoundError(f'The source must be "simulated", "wiki" or a path: no {path}.')
    prices, set_aside = clean_prices(wiki_prices(path) if source == "wiki" else read_prices(path))
    if prices.empty:
        raise ValueError(f"{path.name} has no sound bar: in most, {set_aside.mode()[0]}.")
    sectors = read_sectors(path, prices.index.levels[1])
    return Market(path.name, prices, sectors, set_aside, suspected_splits=suspected_splits(prices))
