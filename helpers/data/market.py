"""A market: clean prices, sectors, and an account of what was left out."""

from dataclasses import dataclass, field

import pandas as pd

from helpers.panel import MIN_STOCKS

SPLITS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Market:
    """What `load_market` and `simulate_market` return. Printing it gives the report.

    prices: `open high low close volume` by (`date`, `ticker`), sorted.
    sectors: the sector by ticker, for the tickers that have one.
    set_aside: the reason for each bar that cleaning removed, by (`date`, `ticker`).
    expected_returns: if simulated, the true expected log return from each close to the next.
    suspected_splits: the previous close over the open, where a jump looks like a split.
    """

    name: str
    prices: pd.DataFrame
    sectors: pd.Series
    set_aside: pd.Series
    expected_returns: pd.Series | None = None
    suspected_splits: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))

    @property
    def simulated(self) -> bool:
        return self.expected_returns is not None

    def require(self, days: int) -> None:
        """Stop, saying how much is needed, unless `days` dates have enough stocks to rank."""
        found = int((self.prices.groupby("date").size() >= MIN_STOCKS).sum())
        if found < days:
            raise ValueError(
                f"This needs at least {days} trading days (about {days / 252:.1f} years) of prices "
                f"for {MIN_STOCKS} or more stocks, and {self.name} has {found} such days."
            )

    def __repr__(self) -> str:
        dates, tickers = (self.prices.index.unique(level) for level in ("date", "ticker"))
        title = "Simulated market (no real prices)" if self.simulated else f"Market {self.name}"
        lines = [
            f"{title}: {len(tickers):,} stocks, {len(dates):,} trading days, "
            f"{dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}.",
            f"{tickers.isin(self.sectors.index).sum():,} stocks have a sector. "
            f"Bars set aside: {len(self.set_aside):,} of "
            f"{len(self.prices) + len(self.set_aside):,}.",
        ]
        lines += [f"  {count:,}: {why}" for why, count in self.set_aside.value_counts().items()]
        if count := len(self.suspected_splits):
            lines.append(f"Jumps that look like unadjusted splits, left in as returns: {count:,}.")
            for (date, ticker), ratio in self.suspected_splits.iloc[:SPLITS_SHOWN].items():
                lines.append(f"  {ticker} on {date:%Y-%m-%d}: {1 / ratio - 1:+.0%} overnight")
            if count > SPLITS_SHOWN:
                lines.append("  The rest are in `market.suspected_splits`.")
        return "\n".join(lines)
