"""The edit attack on a guard that can be read. Each edit is read once, and serves every round."""

import random
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fpguard.attack.edits.edit import Edit, apply_edits, compatible
from fpguard.models.attributor import softmax
from fpguard.models.linear.classifier import Floats
from fpguard.models.linear.guard.model import Guard
from fpguard.models.linear.guard.reading import Reader, Singles, Variants

_MOST_EDITS = 48  # for each text, so that the cost grows with a text's length and not with its square
_LEAST_GAIN = 0.01
_RIVALRY = 0.5  # how much more a likely rival counts than an unlikely one
_NAMING_SHARE = 0.6  # what being named is worth to the attacker, beside being trusted


def sampled_edits(
    texts: Sequence[str], list_edits: Callable[[str], Iterable[Edit]], seed: int
) -> list[list[Edit]]:
    every = (list(list_edits(text)) for text in texts)
    return [random.Random(seed).sample(edits, min(len(edits), _MOST_EDITS)) for edits in every]


def scrambled(text: str, edits: Sequence[Edit]) -> list[str]:
    """A few copies of `text` that between them show most of what `edits` bring in."""
    return [apply_edits(text, compatible(text, edits[start::2])) for start in range(2)]


def naming_gains(logits: Floats, shifts: Singles, target: int) -> Floats:
    """What each of `shifts` adds to the target's lead, for a text that has these `logits`."""
    rivals = softmax(np.where(np.arange(len(logits)) == target, -np.inf, _RIVALRY * logits)[None])[0]
    return np.asarray(shifts[:, target] - shifts @ rivals)


def helpful(gains: Floats) -> list[int]:
    """The places of the gains that are worth having, the largest first."""
    return [int(place) for place in np.argsort(-gains, kind="stable") if gains[place] > _LEAST_GAIN]


class Trial:
    """Texts, and each of their edits made alone."""

    def __init__(
        self, reader: Reader, texts: Sequence[str], edits: Sequence[Sequence[Edit]], read: Variants
    ) -> None:
        self._texts, self._edits, self._read = texts, edits, read
        singles = [(n, apply_edits(texts[n], [edit])) for n, own in enumerate(edits) for edit in own]
        self.singles = reader.read_variants(read, singles)

    def effects(self, guard: Guard) -> list[tuple[Floats, Singles, Singles]]:
        """For each text: its logits, how each edit shifts them, and how each shifts the trust."""
        before, after = guard.judge(self._read), guard.judge(self.singles)
        cuts = np.cumsum([len(own) for own in self._edits])[:-1]
        shifts, trusts = (
            np.split(new - old[self.singles.origin], cuts) for old, new in zip(before, after, strict=True)
        )
        return list(zip(before[0].astype(np.float64), shifts, trusts, strict=True))

    def forge(self, guard: Guard, pairs: Iterable[tuple[int, int]]) -> list[str]:
        """For each place of a text and target, the text with every edit that helps against `guard`."""
        effects, forged = self.effects(guard), []
        for place, target in pairs:
            text, (logits, shifts, trusts) = self._texts[place], effects[place]
            gains = trusts[:, target] + _NAMING_SHARE * naming_gains(logits, shifts, target)
            chosen = [self._edits[place][n] for n in helpful(gains)]
            forged.append(apply_edits(text, compatible(text, chosen)))
        return forged
