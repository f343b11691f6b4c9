"""Verdicts in plain words. The first functions each give a `reason`, and a `remedy` if there is one."""

from fpguard.audit.provenance.verdict import NONE_KNOWN, BatchVerdict, Power
from fpguard.audit.wording import listed
from fpguard.models.manifest import MIN_WORDS

METHOD = (
    "Repeats, near-duplicates and further texts on one document are set aside, so each document counts once.",
    "Content words and lengths decide whether the batch has the reference's domain and task. If it does not, "
    "nothing is tested.",
    "Two tests share alpha, with lengths held equal. One compares several hundred habits at once, against "
    "the spread that relabelling the texts would give. The other asks whether a classifier that never saw "
    "these documents leans to another known author.",
    "A batch on the reference's own documents is compared pair by pair. Any other must differ by more than a "
    "shift in its documents could explain.",
    "A batch that looks reformatted or cut short must also differ in its words alone, whatever their case.",
    "Holm's method adjusts for the number of batches.",
)
ASSUMPTIONS = (
    "The reference's texts are the claimed model's own, from the version, prompt and settings claimed.",
    "Nothing changed the texts' words on their way. A removed preamble or an added footer is a difference.",
    "The texts were not picked for their style. A vendor who chooses them can choose its best forgeries.",
    "A verdict is about the batch. It says nothing certain of any one text, and never proves who wrote them.",
)

_MORE_REFERENCE = "Give more texts by each author with --reference."


def differs(claim: str) -> dict[str, str]:
    return {"reason": f"The texts differ from {claim}'s by more than chance or their documents can explain."}


def no_evidence(claim: str, texts: int) -> dict[str, str]:
    return {"reason": f"{texts} texts show no evidence against the claim that {claim} wrote them."}


def small_reference(claim: str, needed: int) -> dict[str, str]:
    reason = f"The reference has texts by {claim} on fewer than {needed} different documents."
    return {"reason": reason, "remedy": _MORE_REFERENCE}


def too_few(texts: int, usable: int, independent: int, more: int | None) -> dict[str, str]:
    reason = f"Too few texts to test: {independent}"
    if independent < texts:
        reason += (
            f" of {texts}, without {texts - usable} that are placeholders or under {MIN_WORDS} words and "
            f"{usable - independent} that repeat a text or a document"
        )
    return {"reason": f"{reason}.", "remedy": _more_texts(more)}


def domain_unclear(texts: int, more: int) -> dict[str, str]:
    reason = f"{texts} texts are too few to show that they are from the reference's domain."
    return {"reason": reason, "remedy": _more_texts(more)}


def other_subjects(claim: str) -> dict[str, str]:
    return {
        "reason": "The texts are unlike the reference in subject or language, which can change a style.",
        "remedy": f"Give {claim}'s own texts on these documents, or on ones like them, with --reference.",
    }


def other_lengths(claim: str, words: float, usual: float) -> dict[str, str]:
    return {
        "reason": f"The texts have about {words:.0f} words and {claim}'s {usual:.0f}. No author in the "
        "reference writes like that, so they may answer another task, or have been cut short.",
        "remedy": f"Give {claim}'s own texts for this task with --reference.",
    }


def shift_could_explain(claim: str, paired: bool) -> dict[str, str]:
    reason = f"The texts differ from {claim}'s, but by no more than chance"
    if paired:
        return {"reason": f"{reason} could explain.", "remedy": _more_texts(0)}
    return {
        "reason": f"{reason} or other documents could explain.",
        "remedy": f"Add texts, or give {claim}'s own on the same documents with --reference, to pair them.",
    }


def reformatted(claim: str, signs: list[str]) -> dict[str, str]:
    return {
        "reason": f"The texts differ from {claim}'s, but reformatting could explain it: {listed(signs)}.",
        "remedy": "Give the texts as the model wrote them, or a --reference that was treated alike.",
    }


def also_reformatted(reason: str, signs: list[str]) -> dict[str, str]:
    return {"reason": f"{reason} Also, {listed(signs)}." if signs else reason}


def cut_short(claim: str) -> dict[str, str]:
    return {
        "reason": f"The texts differ from {claim}'s, but they are shorter too. Texts that were cut short, or "
        "shorter documents, could explain it.",
        "remedy": f"Give whole texts, or {claim}'s own under the same limit and documents with --reference.",
    }


def length_alone(claim: str, longer: bool) -> dict[str, str]:
    return {
        "reason": f"The texts are {'longer' if longer else 'shorter'} than {claim}'s, and otherwise alike.",
        "remedy": "Check that the prompt and length limit are the reference's. If the documents are of other "
        "lengths, give a `document` column in both the texts and the reference.",
    }


def weak_test(claim: str, power: Power, more: int | None) -> dict[str, str]:
    return {
        "reason": f"No difference from {claim} shows, but the test had only a {power.value:.0%} chance of "
        f"seeing {_hardest(power)}.",
        "remedy": _more_texts(more),
    }


def lost_among(batches: int, claim: str) -> dict[str, str]:
    return {
        "reason": f"Alone, it would be contradicted. Among {batches} batches, one of {claim}'s could be too.",
        "remedy": "Collect fresh texts from this source, and test them alone.",
    }


def p_text(p: float) -> str:
    return "< 1e-9" if p < 1e-9 else f"{p:.2g}"


def describe(batch: BatchVerdict) -> list[str]:
    """All that a verdict says but its suspects, a line at a time."""
    lines = [batch.reason]
    if batch.remedy:
        lines.append(f"To settle it: {batch.remedy}")
    if batch.test:
        adjusted = f" ({p_text(batch.p_adjusted)} after Holm)" if batch.p_adjusted != batch.p_value else ""
        tested = f"{batch.test} test of {batch.independent_texts} of {batch.texts} texts"
        lines.append(f"p-value: {p_text(batch.p_value)}{adjusted}, {tested}.")
    if batch.power and batch.verdict_alone != "contradicted":
        chances = {**batch.power.by_author, "an unknown author or a forger": batch.power.unknown_author}
        lines.append(f"Power: {listed([f'{_chance(p)} against {who}' for who, p in chances.items()])}.")
    if batch.likeliest_author:
        lines.append(f"Likeliest other author: {batch.likeliest_author}.")
    if share := batch.swapped_share:
        whose = "someone else's" if batch.likeliest_author == NONE_KNOWN else "another known author's"
        lines.append(
            f"Share of texts that are {whose}: {share.value:.0%} ({share.low:.0%} to {share.high:.0%})."
        )
    if batch.attributor_votes:
        votes = ", ".join(f"{label} {count}" for label, count in batch.attributor_votes.items())
        lines.append(f"The attributor, text by text: {votes}.")
    lines += [f"Sign of rewriting: {sign}" for sign in batch.signs_of_rewriting]
    return lines + [f"Evidence: {difference.words}" for difference in batch.evidence]


def _chance(power: float) -> str:
    return "over 99%" if power > 0.99 else f"{power:.0%}"


def _hardest(power: Power) -> str:
    known = [author for author, chance in power.by_author.items() if chance == power.value]
    return f"a swap to {known[0]}" if known else "an unknown author or a forger"


def _more_texts(more: int | None) -> str:
    if more is None:
        return f"No number of texts would do with this reference. {_MORE_REFERENCE}"
    return f"Add {f'about {more} more' if more else 'more'} texts, each on a document of its own."
