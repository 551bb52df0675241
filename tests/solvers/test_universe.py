import numpy as np
import pandas as pd
import pytest

from helpers.features import most_traded
from helpers.solvers.universe import most_traded_quickly


@pytest.mark.parametrize("size", [1, 5, 12, 40])
def test_the_universe_is_that_of_the_plain_ranking_ties_included(size):
    rng = np.random.default_rng(size)
    money = pd.DataFrame(rng.integers(0, 3, (200, 12)), dtype=float)
    eligible = pd.DataFrame(rng.random((200, 12)) < np.linspace(0, 1, 200)[:, None])
    eligible[:4] = False
    arguments = money, eligible, size, 5
    pd.testing.assert_frame_equal(most_traded_quickly(*arguments), most_traded(*arguments))
