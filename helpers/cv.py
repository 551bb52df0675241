"""Walk-forward folds over the dates of a panel."""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from helpers.data.panel import level_codes, require_unique


class Fold(NamedTuple):
    """Positions, in the sorted dates, of the training window and the test block."""

    train: slice
    test: slice


def label_span(name: Hashable) -> tuple[int, int]:
    """Read a label's name as (days that it covers, days until it is known).

    `target_5d` gives (5, 5), `target_5d_open` (5, 6), and a name with no horizon (1, 1).
    """
    text = str(name).lower()
    days = max(map(int, re.findall(r"(?<![a-z\d])(\d+)d(?![a-z])", text)), default=1)
    return days, days + bool(re.search(r"(?<![a-z])open(?![a-z])", text))


class MultipleTimeSeriesCV(BaseCrossValidator):
    """A scikit-learn splitter that keeps each date whole and trains only on the past.

    Test blocks of `test_period_length` dates adjoin, end on the last date, and come oldest first.
    For a block that starts at date position s, training is the `train_period_length` dates that
    end at s - `lookahead`, or all dates up to there if it is None. So a label that looks
    `lookahead` days ahead is known by the first test date. `n_splits=None` takes every fold that
    fits. Rows may come in any order, with the `date` level anywhere in the index.
    """

    def __init__(
        self,
        n_splits: int | None,
        train_period_length: int | None,
        test_period_length: int,
        lookahead: int,
    ) -> None:
        self.n_splits = n_splits
        self.train_period_length = train_period_length
        self.test_period_length = test_period_length
        self.lookahead = lookahead
        for name, value in vars(self).items():
            if value is None and name in ("n_splits", "train_period_length"):
                continue
            if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
                raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")

    def folds(self, n_dates: int) -> list[Fold]:
        """Lay the folds over `n_dates` dates."""
        length, step = self.train_period_length, self.test_period_length
        lead = (length or 1) + self.lookahead - 1
        fit = max((n_dates - lead) // step, 0)
        count = self.n_splits or max(fit, 1)
        if count > fit:
            raise ValueError(
                f"Too few dates: {count} fold(s) need {lead + count * step} ({length or 1} to "
                f"train, {self.lookahead - 1} purged, {count * step} to test), and there are "
                f"{n_dates}, enough for {fit}. Use more history, shorter windows or fewer folds."
            )
        folds = []
        for start in range(n_dates - count * step, n_dates, step):
            stop = start - self.lookahead + 1
            folds.append(
                Fold(slice(stop - length if length else 0, stop), slice(start, start + step))
            )
        return folds

    def check_label(self, name: Hashable) -> None:
        """Refuse a label whose name says that it looks further ahead than is purged."""
        _, known_after = label_span(name)
        if known_after > self.lookahead:
            raise ValueError(
                f"{name} is known only {known_after} days later, so with lookahead="
                f"{self.lookahead} training would see the test period. Use lookahead={known_after}."
            )

    def split(
        self, X: pd.DataFrame, y: object = None, groups: object = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Give the row positions of each fold's training window and test block."""
        dates, day = level_codes(X, "date", "X")
        require_unique(X, "X")
        for name in y.columns if isinstance(y, pd.DataFrame) else [getattr(y, "name", None)]:
            self.check_label(name)

        by_date = np.argsort(day, kind="stable")
        first_row = np.append(0, np.bincount(day).cumsum())

        def rows(span: slice) -> np.ndarray:
            return np.sort(by_date[first_row[span.start] : first_row[span.stop]], kind="stable")

        return ((rows(train), rows(test)) for train, test in self.folds(len(dates)))

    def get_n_splits(
        self, X: pd.DataFrame | None = None, y: object = None, groups: object = None
    ) -> int:
        if X is None and self.n_splits is not None:
            return self.n_splits
        return len(self.folds(len(level_codes(X, "date", "X")[0])))

    def shrunk_to(self, X: pd.DataFrame) -> "MultipleTimeSeriesCV":
        """This splitter, or, with a printed remark, one with as many folds as `X` has room for."""
        shape = (self.train_period_length, self.test_period_length, self.lookahead)
        fit = MultipleTimeSeriesCV(None, *shape).get_n_splits(X)
        if self.n_splits is None or self.n_splits <= fit:
            return self
        print(f"The data has room for {fit:,} folds, not {self.n_splits:,}. Using {fit:,}.")
        return MultipleTimeSeriesCV(fit, *shape)

    def schedule(self, X: pd.DataFrame) -> pd.DataFrame:
        """The first and last date of each fold's training window and test block."""
        dates, _ = level_codes(X, "date", "X")
        ends = np.array(
            [(a.start, a.stop - 1, b.start, b.stop - 1) for a, b in self.folds(len(dates))]
        )
        names = ["train_start", "train_end", "test_start", "test_end"]
        return pd.DataFrame({n: dates[ends[:, i]] for i, n in enumerate(names)}).rename_axis("fold")
