"""Seeded draws from the attacker's corpus."""

import random
from collections.abc import Sequence

from fpguard.corpus.records import Text


def draw[T](items: Sequence[T], count: int, *key: object) -> list[T]:
    """Up to `count` items. The draw depends on `key` alone, so every shard and resumed run makes the same."""
    return random.Random(repr(key)).sample(items, min(count, len(items)))


def texts_by(corpus: Sequence[Text], author: str, count: int, seed: int) -> list[str]:
    return draw(sorted(text.text for text in corpus if text.author == author), count, seed, author)
