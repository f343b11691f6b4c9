"""After the test: who else, how many of the texts, which ones, and what gave them away."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fpguard.audit.intervals import Floats, Rate, estimate
from fpguard.audit.provenance.comparison import Comparison, compare
from fpguard.audit.provenance.habits import differences, overdone
from fpguard.audit.provenance.power import MIN_REFERENCE
from fpguard.audit.provenance.reference import Reference, Sample
from fpguard.audit.provenance.tokens import Ints, is_disguised
from fpguard.audit.provenance.verdict import NONE_KNOWN, Difference, Suspect
from fpguard.audit.wording import listed
from fpguard.corpus.reading import has_own_id
from fpguard.corpus.records import Text

_FITS = 0.02  # the p-value below which another author does not explain the batch either
_FLAGGED = 0.2  # the share of the author's own texts that the count of foreign ones lets through
_CLEAR = 3.0  # standard errors
_SUSPECTS, _EXCERPT = 10, 160


@dataclass(frozen=True)
class Case:
    reference: Reference
    claim: int
    domain: int
    texts: Sequence[Text]
    numbers: Sequence[int]  # of their rows
    sample: Sample  # of `texts`
    tested: Ints  # the rows of `sample` that went into `found`
    found: Comparison

    def contradicted(self) -> dict[str, Any]:
        rival = self.likeliest
        # The witness knows the reference's authors. Others stand out by what the batch has in common.
        by_habits = rival is None and self.found.habits.size > _CLEAR * self.found.habits.error
        own, batch, rows = self._shared_habits() if by_habits else self._leanings()
        share = self._share(own, batch[: len(self.tested)], rival)
        return {
            "likeliest_author": NONE_KNOWN if rival is None else self._name(rival),
            "swapped_share": share if rival is not None else share.model_copy(update={"high": 1.0}),
            "signs_of_rewriting": self._signs(rival),
            "evidence": self._evidence(),
            "suspects": self._suspects(own, batch, rows),
        }

    def not_contradicted(self, differs: bool) -> dict[str, Any]:
        own, batch, rows = self._leanings()
        share = self._share(own, batch[: len(self.tested)], None)
        return {
            "swapped_share": share.model_copy(update={"low": 0.0}),  # anything higher would be an accusation
            "evidence": self._evidence() if differs else [],
            "suspects": self._suspects(own, batch, rows),
        }

    def _evidence(self) -> list[Difference]:
        return differences(self.reference, self._name(self.claim), self._own, self._batch, self.found)

    def _name(self, author: int) -> str:
        return str(self.reference.authors[author])

    @cached_property
    def _own(self) -> Sample:
        return self.reference.texts_of(self.claim, self.domain)

    @cached_property
    def _batch(self) -> Sample:
        return self.sample.take(self.tested)

    @cached_property
    def _rivals(self) -> dict[int, Sample]:
        theirs = {other: self.reference.texts_of(other, self.domain) for other in self.found.rivals}
        return {other: texts for other, texts in theirs.items() if len(texts) >= MIN_REFERENCE}

    @cached_property
    def likeliest(self) -> int | None:
        """The known author whose texts, alone or mixed with the claimed one's, fit the batch."""
        if not self._rivals:
            return None
        start = self._own.scores.mean(axis=0)
        moved = self._batch.scores.mean(axis=0) - start
        ways = {other: theirs.scores.mean(axis=0) - start for other, theirs in self._rivals.items()}
        shares = {
            other: float(np.clip(way @ moved / (way @ way + 1e-9), 0, 1)) for other, way in ways.items()
        }
        for other in sorted(ways, key=lambda other: np.square(moved - shares[other] * ways[other]).sum())[:2]:
            theirs = self._rivals[other]
            swapped = theirs.take(np.arange(len(theirs)) < shares[other] * len(theirs))
            kept = self._own.take(~np.isin(self._own.group, swapped.group))
            mixed = swapped.plus(kept.take(np.arange(len(kept)) < len(theirs) - len(swapped)))
            for texts in (theirs, mixed) if len(swapped) and len(mixed) >= MIN_REFERENCE else ():
                if compare(texts, self._batch, other, self.reference.habit_weights).p_same_style > _FITS:
                    return other
        return None

    def _foreignness(self, texts: Sample) -> Floats:
        """How far each text leans to some other author, beyond what is usual at its length."""
        scores, length = self._own.scores, np.log(self._own.words)
        others = list(self.found.rivals)
        usual = scores[:, others] - scores[:, [self.claim]]
        design = np.column_stack([np.ones(len(length)), length])
        fit = np.linalg.lstsq(design, usual)[0]
        expected = fit[0] + np.log(texts.words).clip(length.min(), length.max())[:, None] * fit[1]
        leanings = texts.scores[:, others] - texts.scores[:, [self.claim]] - expected
        return np.asarray((leanings / np.maximum((usual - design @ fit).std(axis=0), 1e-6)).max(axis=1))

    def _leanings(self) -> tuple[Floats, Floats, Ints]:
        """Scores for the author's texts and the batch's, and the latter's rows, the tested ones first."""
        if not self._rivals:
            return self._shared_habits()
        rows = np.append(self.tested, np.setdiff1d(np.arange(len(self.sample)), self.tested))
        return self._foreignness(self._own), self._foreignness(self.sample)[rows], rows

    def _shared_habits(self) -> tuple[Floats, Floats, Ints]:
        """Like `_leanings`: how much each text has of what sets the batch's other texts apart."""
        rows, contrast = self.found.habit_rows, self.found.contrast
        scores = rows @ (contrast @ rows) - contrast * np.square(rows).sum(axis=1)
        return scores[~self.found.in_batch], scores[self.found.in_batch], self.tested

    def _share(self, own: Floats, batch: Floats, rival: int | None) -> Rate:
        """Where the share of texts flagged lies between the author's own and a wholly swapped batch's."""
        limit = np.quantile(own, 1 - _FLAGGED)
        flagged = estimate((batch > limit).astype(np.float64), np.ones(len(batch)), np.arange(len(batch)))
        caught = {o: float((self._foreignness(t) > limit).mean()) for o, t in self._rivals.items()}
        expected = 1.0 if rival is None else caught[rival]
        hardest = min(caught.values(), default=_FLAGGED) if rival is None else expected
        margin = 1.96 * math.sqrt(_FLAGGED * (1 - _FLAGGED) / len(own))  # the reference's own sampling error

        def share(rate: float, whole: float) -> float:
            return min(max((rate - _FLAGGED) / (whole - _FLAGGED), 0.0), 1.0) if whole > _FLAGGED else 1.0

        value = share(flagged.value, expected)
        # With no rival named, the low end supposes that every swapped text is flagged, and so holds for any.
        fewest = flagged.value - math.hypot(flagged.value - flagged.low, margin * (1 - value))
        low = share(fewest, min(expected + 1.5 * margin, 1.0))
        high = share(flagged.value + math.hypot(flagged.high - flagged.value, margin), hardest - margin)
        return Rate(value=value, low=min(low, value), high=max(high, value))

    def _suspects(self, own: Floats, batch: Floats, rows: Ints) -> list[Suspect]:
        suspects = []
        for place in np.argsort(-batch, kind="stable")[:_SUSPECTS]:
            text, scores = self.texts[rows[place]], self.sample.scores[rows[place]]
            suspects.append(
                Suspect(
                    row=self.numbers[rows[place]],
                    doc_id=text.doc_id if has_own_id(text.doc_id) else None,
                    suspicion=float((own < batch[place]).mean()),
                    resembles=self._name(int(scores.argmax())) if self._rivals else None,
                    excerpt=" ".join(text.text[:_EXCERPT].split()) + "…" * (len(text.text) > _EXCERPT),
                )
            )
        return suspects

    def _signs(self, rival: int | None) -> list[str]:
        name, signs = self._name(self.claim), []
        if (disguised := sum(is_disguised(text.text) for text in self.texts)) > len(self.texts) / 5:
            signs.append(f"Invisible characters or look-alike letters are in {disguised} of the texts.")
        leanings = [effect.size / effect.error for effect in self.found.rivals.values()]
        if rival is not None or not self._rivals or max(leanings) > _CLEAR:
            return signs
        if max(leanings) < 0 and min(leanings) < -_CLEAR:
            signs.append(f"The texts are more typical of {name} than {name}'s own are.")
        if habits := overdone(
            self.reference, self._own, list(self._rivals.values()), self._batch, self.found
        ):
            signs.append(f"Hallmarks of {name} are overdone: {listed(habits)}.")
        return signs
