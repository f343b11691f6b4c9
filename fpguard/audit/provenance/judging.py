"""From a batch of texts to a verdict on the claim."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fpguard.audit.provenance import wording
from fpguard.audit.provenance.comparison import Comparison, compare
from fpguard.audit.provenance.cutting import cut_could_explain, shortfall_of
from fpguard.audit.provenance.explanation import Case
from fpguard.audit.provenance.power import ENOUGH, MIN_REFERENCE, MOST_TEXTS, PowerCurve
from fpguard.audit.provenance.reference import ANY_DOMAIN, Reference, Sample
from fpguard.audit.provenance.reformatting import WordsAlone, signs_of_reformatting
from fpguard.audit.provenance.statistics import holm, shorter_by
from fpguard.audit.provenance.tokens import Ints
from fpguard.audit.provenance.units import drawing_order, independent, is_testable
from fpguard.audit.provenance.verdict import BatchVerdict, Power
from fpguard.audit.wording import listed
from fpguard.base import progress
from fpguard.base.errors import InputError
from fpguard.corpus.cells import label_key
from fpguard.corpus.records import Text
from fpguard.models.attributor import Attributor

ALPHA = 0.01
MIN_TEXTS = 5

_DOUBT = 0.02  # a difference with a p-value below this is no accusation, but it denies "consistent"
_OTHER_DOMAIN = 0.25  # a distance in content
# Lengths that no author writes suggest another task. Each standard deviation beyond the usual adds distance.
_USUAL_LENGTHS, _DISTANCE_A_DEVIATION = 0.75, 0.2
_CHANCE_DISTANCE = 5.0  # over the number of texts: what a small batch from the same domain can reach
_PAIRED_SHARE = 0.8
_MOST_RANKED = 5000
_MOST_VOTES = 50  # a neural attributor takes far longer over a text than the test does
_SMALLEST_P = 1e-12


class Verifier:
    """Judges the claim that one author of `reference` wrote a batch. `attributor` only adds its votes."""

    def __init__(
        self, reference: Reference, claim: str, alpha: float = ALPHA, attributor: Attributor | None = None
    ) -> None:
        if not 0 < alpha <= 0.2:
            raise InputError(f"Alpha is {alpha}. Give a fraction above 0 and at most 0.2, such as 0.01.")
        authors: list[str] = reference.authors.tolist()
        keys = [label_key(author) for author in authors]
        if label_key(claim) not in keys:
            raise InputError(
                f"The reference has no texts by `{claim}`, only by {listed(authors)}. Claim one of those, or "
                "give its texts with --reference."
            )
        self._reference, self._alpha, self._attributor = reference, alpha, attributor
        self._claim, self._doubt = keys.index(label_key(claim)), max(alpha, _DOUBT)
        self.claim = authors[self._claim]
        self._curve = cache(lambda domain: PowerCurve(reference, self._claim, domain, self._doubt))
        self._peers = reference.peers(self._claim)

    def judge_all(
        self, texts: Sequence[Text], rows: Mapping[str | None, Sequence[int]]
    ) -> list[BatchVerdict]:
        """A verdict for each named set of `rows`, adjusted so that alpha bounds all false accusations."""
        alone = []
        with progress.step("Verifying", len(rows)) as advance, threadpool_limits(1):
            for name, own in rows.items():
                alone.append(self.judge([texts[row] for row in own], own).model_copy(update={"batch": name}))
                advance(1)
        adjusted = []
        for batch, p in zip(alone, holm([batch.p_value for batch in alone]), strict=True):
            update: dict[str, Any] = {"p_adjusted": p}
            if batch.verdict == "contradicted" and p > self._alpha:
                update |= {"verdict": "inconclusive", **wording.lost_among(len(alone), self.claim)}
            adjusted.append(batch.model_copy(update=update))
        return adjusted

    def judge(self, texts: Sequence[Text], rows: Sequence[int] | None = None) -> BatchVerdict:
        """One batch by itself. `rows` are its texts' positions among all that the user gave."""
        usable = [i for i, text in enumerate(texts) if is_testable(text.text)]
        usable.sort(key=lambda i: drawing_order(texts[i]))
        tested = [usable[i] for i in independent([texts[i] for i in usable], MOST_TEXTS)]
        found: dict[str, Any] = {"verdict": "inconclusive", "p_value": 1.0, "independent_texts": len(tested)}
        if self._reference.rows_of(self._claim, ANY_DOMAIN).sum() < MIN_REFERENCE:
            found |= wording.small_reference(self.claim, MIN_REFERENCE)
        elif len(tested) < MIN_TEXTS:
            more = self._more_needed(len(tested), ANY_DOMAIN, paired=False)
            found |= wording.too_few(len(texts), len(usable), len(tested), more) | {"more_texts_needed": more}
        else:
            ranked = [*tested, *sorted(set(usable[:_MOST_RANKED]).difference(tested))]
            numbers = [(i if rows is None else rows[i]) + 1 for i in ranked]
            found |= self._test([texts[i] for i in ranked], numbers, len(tested))
        alone = {"verdict_alone": found["verdict"], "p_adjusted": found["p_value"]}
        return BatchVerdict(batch=None, texts=len(texts), **found, **alone)

    def _test(self, texts: Sequence[Text], numbers: Sequence[int], independent_texts: int) -> dict[str, Any]:
        """The independent texts come first. The rest are only ranked."""
        reference = self._reference
        sample, content = reference.read(texts)
        tested = np.arange(independent_texts)
        distances = np.where(self._peers, reference.subjects.distances(content[tested]), np.inf)
        shift, domain = float(distances.min()), int(reference.subject_domains[distances.argmin()])
        own = reference.texts_of(self._claim, domain)
        matched, partners = _pairs(own, sample.take(tested))
        paired = len(matched) >= max(_PAIRED_SHARE * len(tested), MIN_TEXTS)
        if paired:
            tested, shift = matched, 0.0
        batch = sample.take(tested)
        signs = signs_of_reformatting(reference, own, batch, [texts[i] for i in tested.tolist()])
        if unlike := self._unlike(batch, own, domain, shift):
            return unlike | wording.also_reformatted(unlike["reason"], signs)

        def case_in(reference: Reference, sample: Sample) -> Case:
            own, weights = reference.texts_of(self._claim, domain), reference.habit_weights
            found = compare(own, sample.take(tested), self._claim, weights, partners if paired else None)
            return Case(reference, self._claim, domain, texts, numbers, sample, tested, found)

        case = case_in(reference, sample)
        found, shortfall = case.found, shortfall_of(reference, own, batch, reformatted=bool(signs))
        p = max(found.p_value(shift), _SMALLEST_P)
        if p <= self._alpha and (signs or (shortfall and cut_could_explain(case))):
            in_words = case_in(self._words_alone.reference, self._words_alone.read(texts, sample))
            p = max(p, in_words.found.p_value(shift, shortfall))
            case = in_words if signs else case
        power = self._curve(domain).at(len(tested), paired)
        result = {"p_value": p, "power": power, "independent_texts": len(tested)}
        result |= {"test": "paired" if paired else "unpaired"}
        if p <= self._alpha:
            votes = self._votes([texts[i].text for i in tested[:_MOST_VOTES].tolist()])
            verdict = {"verdict": "contradicted", "attributor_votes": votes, **wording.differs(self.claim)}
            return result | verdict | case.contradicted()
        differs = found.p_same_style <= self._doubt
        result |= case.not_contradicted(differs)
        if not differs:
            return result | self._alike_in_style(found, power, domain)
        if signs:
            return result | wording.reformatted(self.claim, signs)
        if shortfall:
            return result | wording.cut_short(self.claim)
        return result | wording.shift_could_explain(self.claim, paired)

    @cached_property
    def _words_alone(self) -> WordsAlone:
        return WordsAlone(self._reference)

    def _unlike(self, batch: Sample, own: Sample, domain: int, shift: float) -> dict[str, Any] | None:
        """Why the reference cannot speak for these texts, if it cannot."""
        words = float(np.median(batch.words))
        oddity = _DISTANCE_A_DEVIATION * max(self._deviations(batch, domain) - _USUAL_LENGTHS, 0)
        if max(shift, 0) + oddity <= _OTHER_DOMAIN:
            return None
        if oddity > min(shift, _OTHER_DOMAIN):
            return wording.other_lengths(self.claim, words, float(np.median(own.words)))
        more = self._more_needed(len(batch), domain, paired=False)
        if shift < _CHANCE_DISTANCE / len(batch) and more and more > 0:
            return wording.domain_unclear(len(batch), more) | {"more_texts_needed": more}
        return wording.other_subjects(self.claim)

    def _deviations(self, batch: Sample, domain: int) -> float:
        """How far the batch's usual length lies from the nearest author's."""
        reference = self._reference
        lengths = reference.sample.words
        each = (lengths[reference.rows_of(author, domain)] for author in range(len(reference.authors)))
        return min(abs(shorter_by(batch.words, own)) for own in each if len(own) >= MIN_REFERENCE)

    def _alike_in_style(self, found: Comparison, power: Power, domain: int) -> dict[str, Any]:
        texts = int(found.in_batch.sum())
        if found.p_same_length < self._doubt / 4:
            return wording.length_alone(self.claim, found.length.size > 0)
        if power.value < ENOUGH:
            more = self._more_needed(texts, domain, found.paired)
            return wording.weak_test(self.claim, power, more) | {"more_texts_needed": more}
        return {"verdict": "consistent", **wording.no_evidence(self.claim, texts)}

    def _more_needed(self, texts: int, domain: int, paired: bool) -> int | None:
        needed = self._curve(domain).texts_needed(paired)
        return None if needed is None else max(needed, MIN_TEXTS) - texts

    def _votes(self, texts: Sequence[str]) -> dict[str, int]:
        named = self._attributor.score(texts).named() if self._attributor else []
        return dict(Counter(label or "abstains" for label in named).most_common())


def _pairs(own: Sample, batch: Sample) -> tuple[Ints, Ints]:
    """The batch's rows that have a text by the author on the same document, and the rows of those texts."""
    _, matched, partners = np.intersect1d(batch.group, own.group, return_indices=True)
    return matched, partners
