"""Notice an adjusted close under a name that we don't know, so that it is never passed over."""

import re

import numpy as np

from helpers.data.histories import Histories
from helpers.data.reading.names import simplify


def sounds_adjusted(name: str) -> bool:
    key = simplify(name)
    other_field = re.search("open|high|low|vol|unadj", key)
    return bool(re.search("adj|ajust|bereinigt|复权|調整", key)) and not other_field


def follows_close(values: np.ndarray, close: np.ndarray, histories: Histories) -> bool:
    """Whether `values` is the close times a moderate factor that seldom changes."""
    with np.errstate(all="ignore"):  # Text and zeros only fail the tests.
        factor = values / close
        moved = np.abs(close / histories.previous(close) - 1) > 0.004
        steady = np.abs(factor / histories.previous(factor) - 1)[moved] < 0.001
    moderate = (factor > 0.02) & (factor < 50)  # Market value follows the close too.
    return bool(len(steady) >= 5 and steady.mean() > 0.9 and moderate.any())


def differs_from_close(values: np.ndarray, close: np.ndarray) -> bool:
    """By more than rounding, on any row."""
    known = np.isfinite(values) & np.isfinite(close)
    return not np.allclose(values[known], close[known], rtol=0.002, atol=0.006)


def ask_about_adjusted(name: str) -> ValueError:
    return ValueError(
        f"the column {name!r} looks like an adjusted close. If it is one, load with "
        f"columns={{{name!r}: 'adj_close'}}; if not, with columns={{{name!r}: None}}."
    )
