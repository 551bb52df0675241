"""Walk-forward folds over the dates of a panel."""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from helpers.panel import level_codes, require_unique, require_whole_number


class Fold(NamedTuple):
    """A training window and a test block, as positions in sorted dates or in date-sorted rows."""

    train: slice
    test: slice


class LabelSpan(NamedTuple):
    """The days that a label covers, and the days after its date on which it becomes known."""

    covers: int
    known_after: int


def label_span(name: Hashable) -> LabelSpan:
    """Read a label's name: `target_5d` is (5, 5), `target_5d_open` (5, 6), and `mine` (1, 1)."""
    text = str(name).lower()
    horizons = re.findall(r"(?<![a-z\d])(\d+)d(?![a-z])", text)
    days = max(map(int, horizons), default=1)
    starts_at_next_open = "open" in re.findall("[a-z]+", text)
    return LabelSpan(covers=days, known_after=days + starts_at_next_open)


class MultipleTimeSeriesCV(BaseCrossValidator):
    """A scikit-learn splitter that keeps each date whole and trains only on the past.

    Test blocks adjoin, end on the last date, and come oldest first. Rows may come in any order,
    with the `date` level anywhere in the index.

    Parameters
    ----------
    n_splits : the number of folds, or None for all that fit.
    train_period_length : the dates in a training window, or None for all dates so far.
    test_period_length : the dates in a test block.
    lookahead : the days that the label looks ahead. If a block starts at date position s,
        training ends at s - `lookahead`, so that every training label is known by then.

    Examples
    --------
    >>> X = pd.DataFrame({"x": range(8)}, pd.date_range("2024-01-01", periods=8, name="date"))
    >>> cv = MultipleTimeSeriesCV(2, train_period_length=3, test_period_length=2, lookahead=2)
    >>> for train, test in cv.split(X):
    ...     print(train, test)
    [0 1 2] [4 5]
    [2 3 4] [6 7]
    >>> cv.schedule(X)[["train_end", "test_start"]]  # doctest: +NORMALIZE_WHITESPACE
          train_end test_start
    fold
    0    2024-01-03 2024-01-05
    1    2024-01-05 2024-01-07
    >>> MultipleTimeSeriesCV(75, 3, 2, 2).shrunk_to(X).n_splits
    The data has room for 2 folds, not 75. Using 2.
    2
    """

    def __init__(
        self,
        n_splits: int | None,
        train_period_length: int | None,
        test_period_length: int,
        lookahead: int,
    ) -> None:
        if n_splits is not None:
            require_whole_number(n_splits, "n_splits")
        if train_period_length is not None:
            require_whole_number(train_period_length, "train_period_length")
        require_whole_number(test_period_length, "test_period_length")
        require_whole_number(lookahead, "lookahead")
        self.n_splits = n_splits
        self.train_period_length = train_period_length
        self.test_period_length = test_period_length
        self.lookahead = lookahead

    def folds(self, n_dates: int) -> list[Fold]:
        """Lay the folds over `n_dates` dates, as slices of date positions."""
        window, block = self.train_period_length, self.test_period_length
        shortest_window, purged = window or 1, self.lookahead - 1
        room = max((n_dates - shortest_window - purged) // block, 0)
        count = self.n_splits or max(room, 1)
        if count > room:
            raise ValueError(
                f"Too few dates: {count} fold(s) need {shortest_window + purged + count * block} "
                f"({shortest_window} to train, {purged} purged, {count * block} to test), and "
                f"there are {n_dates}, enough for {room}. "
                "Use more history, shorter windows or fewer folds."
            )
        folds = []
        for test_start in range(n_dates - count * block, n_dates, block):
            train_stop = test_start - purged
            train_start = train_stop - window if window else 0
            train, test = slice(train_start, train_stop), slice(test_start, test_start + block)
            folds.append(Fold(train, test))
        return folds

    def row_folds(self, day: np.ndarray) -> list[Fold]:
        """The folds as slices of the rows, once these are sorted by `day`, their date position."""
        rows_by_date = np.bincount(day)
        first_row = np.append(0, rows_by_date.cumsum())

        def rows(dates: slice) -> slice:
            return slice(first_row[dates.start], first_row[dates.stop])

        return [Fold(rows(fold.train), rows(fold.test)) for fold in self.folds(len(rows_by_date))]

    def check_label(self, name: Hashable) -> None:
        """Refuse a label whose name says that it looks further ahead than is purged."""
        known_after = label_span(name).known_after
        if known_after > self.lookahead:
            raise ValueError(
                f"{name} is known only {known_after} days later, so with lookahead="
                f"{self.lookahead} training would see the test period. Use lookahead={known_after}."
            )

    def split(
        self, X: pd.DataFrame, y: object = None, groups: object = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Give the positions in `X` of each fold's training rows and test rows."""
        _, day = level_codes(X, "date", "X")
        require_unique(X, "X")
        label_names = y.columns if isinstance(y, pd.DataFrame) else [getattr(y, "name", None)]
        for name in label_names:
            self.check_label(name)
        by_date = np.argsort(day, kind="stable")

        def positions(rows: slice) -> np.ndarray:
            return np.sort(by_date[rows], kind="stable")

        return ((positions(fold.train), positions(fold.test)) for fold in self.row_folds(day))

    def get_n_splits(
        self, X: pd.DataFrame | None = None, y: object = None, groups: object = None
    ) -> int:
        """The number of folds. `X` is needed only if `n_splits` is None."""
        if X is None and self.n_splits is not None:
            return self.n_splits
        dates, _ = level_codes(X, "date", "X")
        return len(self.folds(len(dates)))

    def shrunk_to(self, X: pd.DataFrame) -> "MultipleTimeSeriesCV":
        """This splitter, or, with a printed remark, one with as many folds as `X` has room for."""
        lengths = (self.train_period_length, self.test_period_length, self.lookahead)
        room = MultipleTimeSeriesCV(None, *lengths).get_n_splits(X)
        if self.n_splits is None or self.n_splits <= room:
            return self
        print(f"The data has room for {room:,} folds, not {self.n_splits:,}. Using {room:,}.")
        return MultipleTimeSeriesCV(room, *lengths)

    def schedule(self, X: pd.DataFrame) -> pd.DataFrame:
        """A row per fold, with the first and last date of its training window and test block."""
        dates, _ = level_codes(X, "date", "X")
        folds = self.folds(len(dates))
        ends = {
            "train_start": dates[[fold.train.start for fold in folds]],
            "train_end": dates[[fold.train.stop - 1 for fold in folds]],
            "test_start": dates[[fold.test.start for fold in folds]],
            "test_end": dates[[fold.test.stop - 1 for fold in folds]],
        }
        return pd.DataFrame(ends).rename_axis("fold")
