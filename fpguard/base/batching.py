"""Long inputs in batches of a bounded size, so that working memory does not grow with them."""

from collections.abc import Iterable, Iterator


def batches(sizes: Iterable[int], limit: int) -> Iterator[slice]:
    """Consecutive runs of items that have these `sizes`. A run ends with the item that passes `limit`."""
    start = stop = total = 0
    for stop, size in enumerate(sizes, 1):
        total += size
        if total > limit:
            yield slice(start, stop)
            start, total = stop, 0
    if start < stop:
        yield slice(start, stop)
