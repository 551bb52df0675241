"""A progress bar for work that turns out to be slow."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm.auto import tqdm

Item = TypeVar("Item")
PATIENCE = 2.0  # Seconds.


def with_progress(items: Iterable[Item], total: int, unit: str) -> Iterator[Item]:
    """Yield `items`, with a bar once that has taken two seconds.

    tqdm's own `delay` still builds a notebook widget, which costs as much as a quick fit.
    """
    start, rest = time.monotonic(), iter(items)
    for done, item in enumerate(rest, 1):
        yield item
        if time.monotonic() - start > PATIENCE:
            yield from tqdm(rest, total=total, initial=done, unit=unit, leave=False)
