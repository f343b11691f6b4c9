"""A corpus, the forgeries made from it so far, and guards fitted to both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fpguard.attack.edits.edit import Edit
from fpguard.attack.edits.inventory import STAGES, Inventory
from fpguard.base import progress
from fpguard.corpus.records import Rewrite, Text, authors_of
from fpguard.corpus.split import document_groups
from fpguard.defend.hardening.crude import crude_edits
from fpguard.defend.hardening.sparring import Trial, sampled_edits, scrambled
from fpguard.models.encoding import TextEncoder
from fpguard.models.linear.extraction import Ints
from fpguard.models.linear.guard.model import Edits, Examples, Guard
from fpguard.models.linear.guard.reading import Reader, Variants
from fpguard.models.linear.tokens import Alphabet

_FORGED_SHARE = 0.3  # the weight of the forgeries aimed at an author, beside that of its own texts
_CRUDE_WEIGHT = 0.3  # crude forgeries are easy to learn, and more weight only costs accuracy

Flags = NDArray[np.bool_]


class Aimed(NamedTuple):
    place: int  # of the original
    target: int
    text: str


@dataclass(frozen=True)
class Forgeries:
    """What one attack made in one round."""

    texts: Variants
    targets: Ints
    weight: float = 1.0


class Arena:
    def __init__(
        self,
        texts: Sequence[Text],
        alphabet: Alphabet,
        encoder: TextEncoder,
        first: Sequence[Rewrite],
        *,
        with_edits: bool,
        seed: int,
    ) -> None:
        """The `first` rewrites, and the edits if they are used, decide which n-grams a guard can see."""
        self.texts, self.labels = texts, authors_of(texts)
        self.truth = np.searchsorted(self.labels, [text.author for text in texts])
        self.groups = np.unique(document_groups(texts), return_inverse=True)[1]
        self._place = {(text.doc_id, text.author, text.text): place for place, text in enumerate(texts)}
        strings = [text.text for text in texts]
        families = _edit_families(texts, seed) if with_edits else []
        edited = [*dict.fromkeys((one.place, one.text) for one in self._aimed(first))]
        for family in families:
            edited += [(n, copy) for n, edits in enumerate(family) for copy in scrambled(strings[n], edits)]
        with progress.step("Reading the texts and their edits", 1 + len(families)) as advance:
            self.reader = Reader(alphabet, encoder, strings, self.truth, self.groups, edited)
            self.genuine = self.reader.read(strings)
            advance(1)
            self._trials = []
            for family in families:
                self._trials.append(Trial(self.reader, strings, family, self.genuine))
                advance(1)

    def taken_in(self, rewrites: Sequence[Rewrite]) -> list[Forgeries]:
        """Each attack's rewrites of these texts."""
        names = sorted({rewrite.attack for rewrite in rewrites})
        by_attack = (self._aimed([one for one in rewrites if one.attack == name]) for name in names)
        return [self._read(aimed) for aimed in by_attack if aimed]

    def pairs(self, most_targets: int, turn: int = 0) -> list[tuple[int, int]]:
        """The place of each text with some of the other authors, who take turns."""
        authors, pairs = len(self.labels), []
        for place, own in enumerate(self.truth.tolist()):
            steps = {(place + turn * most_targets + n) % (authors - 1) for n in range(most_targets)}
            pairs += sorted((place, (own + 1 + step) % authors) for step in steps)
        return pairs

    def spar(self, guard: Guard, pairs: Sequence[tuple[int, int]]) -> list[Forgeries]:
        """Attack `guard` with each place of a text and target, by careful edits and then by crude ones."""
        made = []
        for trial, weight in zip(self._trials, (1.0, _CRUDE_WEIGHT), strict=False):
            aimed = [Aimed(*pair, text) for pair, text in zip(pairs, trial.forge(guard, pairs), strict=True)]
            made.append(replace(self._read(aimed), weight=weight))
        return made

    def fit(self, forgeries: Sequence[Forgeries], taught: Flags | None = None) -> Guard:
        """Fit a guard to the `taught` texts, by default all, and to the forgeries made from them."""
        taught = np.ones(len(self.texts), bool) if taught is None else taught
        edits = None
        if self._trials:
            singles = self._trials[0].singles
            edits = Edits(
                self.genuine,
                singles.rows(np.flatnonzero(taught[singles.origin])),
                self.truth,
                len(self.labels),
            )
        return Guard.fit(self.reader, self._examples(forgeries, taught), edits)

    def _examples(self, forgeries: Sequence[Forgeries], taught: Flags) -> Examples:
        authors, parts, truths = len(self.labels), [], []
        forged_share = _FORGED_SHARE / sum(one.weight for one in forgeries)
        for number, one in enumerate([Forgeries(self.genuine, self.truth), *forgeries]):
            rows = np.flatnonzero(taught[one.texts.origin])
            parts.append(one.texts.rows(rows))
            truth = np.eye(2 * authors)[one.targets[rows] + (authors if number else 0)]
            # No author, and no attack, counts for more by having more texts.
            truth *= taught.sum() / authors / truth.sum(axis=0).clip(1)
            truths.append((truth * (forged_share * one.weight if number else 1)).astype(np.float32))
        return Examples(Variants.join(parts), np.vstack(truths))

    def _aimed(self, rewrites: Sequence[Rewrite]) -> list[Aimed]:
        """An untargeted rewrite must not pass for any author but its source."""
        return [
            Aimed(self._place[key], number, rewrite.text)
            for rewrite in rewrites
            if rewrite.text
            and (key := (rewrite.doc_id, rewrite.source, str(rewrite.original))) in self._place
            for number, label in enumerate(self.labels)
            if label != rewrite.source and rewrite.target in (None, label)
        ]

    def _read(self, aimed: Sequence[Aimed]) -> Forgeries:
        texts = self.reader.read_variants(self.genuine, [(one.place, one.text) for one in aimed])
        return Forgeries(texts, np.array([one.target for one in aimed]))


def _edit_families(texts: Sequence[Text], seed: int) -> list[list[list[Edit]]]:
    inventory, strings = Inventory(texts), [text.text for text in texts]

    def careful_edits(text: str) -> list[Edit]:
        return [edit for stage in STAGES for edit in inventory.edits(text, stage)]

    with progress.step("Listing edits"):
        return [sampled_edits(strings, lister, seed) for lister in (careful_edits, crude_edits)]
