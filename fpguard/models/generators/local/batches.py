"""Which prompts run together.

A plan depends only on the set of prompts, and what is left of it after some batches is the plan for the
prompts that remain. So a resumed run rounds its numbers as an uninterrupted one does.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from fpguard.models.generators.tokens import Prompt

_FAMILY_ROWS = 8  # each row's attention also passes over its relatives' slots, masked
_FAMILY_SHARE = 0.7  # of a prompt, that it must have in common with the one before it


def shared_length(earlier: Prompt, prompt: Prompt) -> int:
    """The tokens that `prompt` can reuse. A prompt's last token is always its own."""
    most = min(len(earlier.ids), len(prompt.ids)) - 1
    return next((place for place in range(most) if earlier.ids[place] != prompt.ids[place]), most)


def family_slots(family: Sequence[Prompt], max_tokens: int) -> int:
    shared = sum(shared_length(*pair) for pair in pairwise(family))
    return sum(len(prompt.ids) + max_tokens for prompt in family) - shared


def find_families(prompts: Iterable[Prompt], rows: int) -> list[list[Prompt]]:
    """Groups of prompts that open alike, with groups of like size and length side by side."""
    families: list[list[Prompt]] = []
    # In this order, no prompt shares more with an earlier one than with its neighbour.
    for prompt in sorted(prompts, key=lambda prompt: (prompt.ids, prompt.seed)):
        has_room = families and len(families[-1]) < min(rows, _FAMILY_ROWS)
        if has_room and shared_length(families[-1][-1], prompt) >= _FAMILY_SHARE * len(prompt.ids):
            families[-1].append(prompt)
        else:
            families.append([prompt])
    return sorted(families, key=lambda family: (len(family), len(family[0].ids).bit_length()))


def fill_batches[Item](
    items: Iterable[Item], size: Callable[[Item], tuple[int, int]], rows: int, tokens: int
) -> Iterator[list[Item]]:
    """Runs of items, each of `size` (rows, tokens), that stay within both limits when padded."""
    batch: list[Item] = []
    most_rows = most_tokens = 0
    for item in items:
        its_rows, its_tokens = size(item)
        most_rows, most_tokens = max(most_rows, its_rows), max(most_tokens, its_tokens)
        if batch and len(batch) >= min(rows // most_rows, tokens // most_tokens):
            yield batch
            batch, most_rows, most_tokens = [], its_rows, its_tokens
        batch.append(item)
    if batch:
        yield batch
