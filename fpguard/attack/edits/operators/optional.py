"""Small words that a sentence may have or lack."""

import re
from collections.abc import Iterator
from itertools import pairwise

from fpguard.attack.edits.edit import Change, Edit
from fpguard.attack.edits.grammar import clause, main_clause, opens_with_verb
from fpguard.attack.edits.lexicon import VERBS, WORDS, pattern, words
from fpguard.attack.edits.operators.predicates import second_verbs
from fpguard.attack.edits.passage import Passage, Sentence
from fpguard.attack.edits.scope import negated, timed
from fpguard.attack.edits.seams import continuing, opening

_THAT_FORMS = "|".join(sorted({form for base in WORDS["that_verb"] for form in VERBS[base][1:]}))
_THAT = pattern(rf"(?<!\S)(?P<before>\S+) (?P<verb>{_THAT_FORMS}) (?P<that>that )?")
_NOT_A_SUBJECT = WORDS["determiner"] | WORDS["preposition"] | WORDS["be"] | WORDS["source_noun"]
_ADDITIVE = re.compile(r"(?:Additionally|Furthermore|Moreover|In addition|Meanwhile|Overall|Notably), ")
_ALSO = pattern(
    r"(?:(?<=\w)(?<!\bbut)(?<!\bis)(?<!\bbut is)(?<!\bwho)) also(?= [a-z])(?! known| called| referred| not\b)"
)
_ON_DAY = pattern(
    r"(?P<before>\b[A-Za-z][a-z]+) (?P<on>on )?(?={weekday}(?: (?:morning|afternoon|evening|night))?"
    r"(?:[,.]| (?:that|in|at|after|when)\b))"
)
_CONTRASTS = re.compile(r"\b(?:while|but|though|however)\b")
_NEWCOMER = re.compile(r"(?:[\w-]+ ){1,4}?(?P<name>[A-Z][a-z]+) [a-z]")
_TAKES_A_DAY = words("preposition", "determiner", "conjunction", "be", "subordinator", "before_day")


def optional_that(passage: Passage) -> Iterator[Edit]:
    text = passage.unquoted
    for match in _THAT.finditer(text):
        rest = text[match.end() : match.end() + 200]
        inner = clause(rest)
        if (
            inner is None
            or match["before"].lower() in _NOT_A_SUBJECT
            or match["before"].endswith(("'s", "’s"))
        ):
            continue
        short = inner.subject in WORDS["pronoun"] or (inner.subject.count(" ") < 3 and inner.lexical is None)
        opens_plainly = re.match(r"(?:he|she|it|they|there|the|his|her|their|[A-Z][a-z]+) ", rest)
        if match["that"]:
            could_be_noun = match["verb"] in ("claims", "hopes", "warning", "feeling")
            if short and opens_plainly and not could_be_noun and " and that " not in rest.partition(". ")[0]:
                yield Edit("optional that", (Change(*match.span("that"), ""),))
        elif short and inner.subject[0].isalpha() and (opens_plainly or match["before"][-1].isalpha()):
            yield Edit("optional that", (Change(match.end(), match.end(), "that "),))


def optional_on(passage: Passage) -> Iterator[Edit]:
    """Between "died on Monday" and "died Monday"."""
    for match in _ON_DAY.finditer(passage.unquoted):
        if (
            match["before"] in WORDS["dated_verb"]
            if match["on"]
            else match["before"].lower() not in _TAKES_A_DAY
        ):
            yield Edit(
                "optional on", (Change(match.end("before") + 1, match.end(), "" if match["on"] else "on "),)
            )


def additives(passage: Passage) -> Iterator[Edit]:
    """Add or drop "also" and openers such as "Additionally,", which only say that there is more."""
    sentences = passage.sentences
    opened = sum(sentence.text.split(",")[0].lower() in WORDS["connective"] for sentence in sentences)
    for number, (previous, sentence) in enumerate(pairwise(sentences), start=1):
        if not sentence.complete or not previous.complete or sentence.bare:
            continue
        claims: tuple[str, ...] = (f"additive in {sentence.claim}",)
        yield from (
            Edit("additive", (change,), claims=claims) for change in _drops(passage, sentence) if change
        )
        if re.search(
            r"(?i)\b(?:also|addition|additionally|too|as well|furthermore|moreover)\b",
            previous.text[:60] + sentence.text,
        ):
            continue
        claims += (f"additive in {previous.claim}",)
        for change in _alsos(previous, sentence, number):
            yield Edit("additive", (change,), "also", claims)
        if number >= 2 and opened <= len(sentences) // 6 and _is_further_point(previous, sentence):
            newcomer = _NEWCOMER.match(sentence.text)
            elsewhere = newcomer and newcomer["name"] not in passage.text[: sentence.start]
            for word in ("Additionally", "Meanwhile") if elsewhere else ("Additionally",):
                if lead := continuing(passage, sentence.start, sentence.start, f"{word}, "):
                    yield Edit("opener", (lead,), word.lower(), (*claims, "opener"))


def _drops(passage: Passage, sentence: Sentence) -> Iterator[Change | None]:
    if opener := _ADDITIVE.match(sentence.text):
        yield opening(passage, sentence.start, sentence.start + opener.end(), "")
    if "not only" not in sentence.text and (also := _ALSO.search(sentence.text)):
        yield Change(sentence.start + also.start(), sentence.start + also.end(), "")


def _alsos(previous: Sentence, sentence: Sentence, number: int) -> Iterator[Change]:
    """ "also" suits someone who has just said or done something else."""
    main = clause(sentence.text, certain=True)
    if main and sentence.text[main.end + 1 :].partition(" ")[0] in WORDS["adverb"]:
        return
    if main is None or main.start != len(main.subject) + 1 or negated(sentence.text[: main.end + 12]):
        return
    before = main_clause(previous.text)
    same = main.subject in ("He", "She", "They") or (
        before and main.subject.split()[-1] in before.subject.split()
    )
    speaks = main.speaks
    if speaks and same and (number >= 2 or (before and before.speaks)):
        yield sentence.change(main.start, main.start, "also ")
    elif same and not timed(sentence.text) and not _CONTRASTS.search(sentence.text):
        if main.verb in ("has", "have", "is", "are", "will") and (
            number >= 2 or (before and before.verb == main.verb)
        ):
            yield sentence.change(main.end, main.end, " also")
        elif main.lexical and (main.lexical.base in WORDS["adding_verb"] or (number >= 2 and not main.past)):
            yield sentence.change(main.start, main.start, "also ")
    for link in second_verbs(sentence, main):
        second = opens_with_verb(sentence.text[link.end() :])
        if second and link["link"] == "and" and not second.start and not negated(sentence.text):
            if (second.speaks and speaks) or (second.lexical and second.lexical.base in WORDS["adding_verb"]):
                yield sentence.change(link.end(), link.end(), "also ")
            elif second.verb in ("is", "are", "has", "have", "will") and not timed(
                sentence.text[link.end() :]
            ):
                yield sentence.change(link.end() + second.end, link.end() + second.end, " also")


def _is_further_point(previous: Sentence, sentence: Sentence) -> bool:
    """Whether the sentence turns to something new, and is no next step of a story."""
    main = clause(sentence.text, certain=True)
    if main is None or timed(sentence.text) or _CONTRASTS.search(sentence.text):
        return False
    subject = set(main.subject.lower().split())
    if subject & {"this", "these", "it", "both", "first", "second", "third", *WORDS["summing_noun"]} or (
        subject - WORDS["determiner"] - WORDS["pronoun"]
    ) & set(re.findall(r"\w+", previous.text.lower())):
        return False
    return not main.past or (main.lexical is not None and main.lexical.base in WORDS["speech_verb"])
