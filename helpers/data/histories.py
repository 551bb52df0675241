"""Each stock's earlier and later rows, in a long table that is in date order."""

import numpy as np

Position = int | np.integer


class Histories:
    """`stock` numbers the ticker of each row. Every method takes and gives values by row."""

    def __init__(self, stock: np.ndarray) -> None:
        self.stock = stock
        small = stock.astype(np.min_scalar_type(stock.max(initial=0)))  # These sort far sooner.
        self._by_stock = np.argsort(small, kind="stable")
        sizes = np.bincount(stock)
        self._ends = sizes.cumsum()
        self._starts = self._ends - sizes
        self._first_rows = self._by_stock[self._starts[sizes > 0]]
        self._previous = np.empty_like(self._by_stock)
        self._previous[self._by_stock] = np.roll(self._by_stock, 1)

    def previous(self, values: np.ndarray) -> np.ndarray:
        """The value on the stock's previous row, or NaN on its first."""
        earlier = values[self._previous].astype(float, copy=False)
        earlier[self._first_rows] = np.nan
        return earlier

    def previous_rows(self, rows: np.ndarray) -> np.ndarray:
        """The row before each of `rows`, none of which may be a stock's first."""
        return self._previous[rows]

    def rows_of(self, stock: Position) -> np.ndarray:
        return self._by_stock[self._starts[stock] : self._ends[stock]]

    def before(self, row: Position, count: int) -> np.ndarray:
        """Up to `count` rows of the same stock that come just before `row`."""
        rows = self.rows_of(self.stock[row])
        at = rows.searchsorted(row)
        return rows[max(at - count, 0) : at]

    def onward(self, row: Position, count: int) -> np.ndarray:
        """Up to `count` rows of the same stock, starting with `row`."""
        rows = self.rows_of(self.stock[row])
        at = rows.searchsorted(row)
        return rows[at : at + count]

    def sum_so_far(self, values: np.ndarray) -> np.ndarray:
        """The sum over the stock's rows up to and including this one."""
        sums = np.zeros(len(values))
        for stock in np.unique(self.stock[values != 0]):
            rows = self.rows_of(stock)
            sums[rows] = values[rows].cumsum()
        return sums

    def sum_of_later(self, values: np.ndarray) -> np.ndarray:
        """The sum over the stock's rows after this one."""
        sums = np.zeros(len(values))
        for stock in np.unique(self.stock[values != 0]):
            rows = self.rows_of(stock)
            sums[rows[:-1]] = values[rows[:0:-1]].cumsum()[::-1]
        return sums

    def last_known(self, values: np.ndarray) -> np.ndarray:
        """The latest value before this row that isn't NaN."""
        missing = np.isnan(values)
        if missing.any():
            values = values.copy()
            for stock in np.unique(self.stock[missing]):
                rows = self.rows_of(stock)
                latest = np.maximum.accumulate(np.arange(len(rows)) * ~missing[rows])
                values[rows] = values[rows[latest]]
        return self.previous(values)
