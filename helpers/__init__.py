"""What two or more of the Linear Returns notebooks share. README.md here is the reference."""

from helpers.cv import MultipleTimeSeriesCV
from helpers.data.download import download_french
from helpers.data.french import find_french, read_french
from helpers.data.home import home_folder
from helpers.data.load import choose_market, load_market
from helpers.data.prices import read_prices
from helpers.data.simulate import simulate_market
from helpers.data.yahoo import download_yahoo
from helpers.features import build_features, next_open_returns
from helpers.scoring import compare_ic, daily_ic, summarize_ic
from helpers.solvers.coverage import logistic_penalty
from helpers.walk_forward import walk_forward

__all__ = [
    "MultipleTimeSeriesCV",
    "build_features",
    "choose_market",
    "compare_ic",
    "daily_ic",
    "download_french",
    "download_yahoo",
    "find_french",
    "home_folder",
    "load_market",
    "logistic_penalty",
    "next_open_returns",
    "read_french",
    "read_prices",
    "simulate_market",
    "summarize_ic",
    "walk_forward",
]
