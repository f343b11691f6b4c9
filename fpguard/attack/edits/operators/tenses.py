"""Verb forms between which English leaves the choice open."""

import re
from collections.abc import Iterator

from fpguard.attack.edits.edit import Edit
from fpguard.attack.edits.grammar import Clause, is_plural, main_clause
from fpguard.attack.edits.lexicon import VERBS, WORDS, pattern
from fpguard.attack.edits.passage import Passage, Sentence
from fpguard.attack.edits.scope import embeds, timed
from fpguard.attack.edits.subjects import subject_again

_IS_CURRENT = re.compile(
    r"\b(?:will|has been|have been|is (?:\w+ing|set|expected)|are (?:\w+ing|set|expected))\b"
)
_PASSIVE = pattern(r" (?:{adverb} )?(?P<participle>[a-z]+)\b")
_PINNED = pattern(
    r"\b(?:during|while|at an?|in an? (?:interview|speech|statement)|said|was|were|had|would)\b"
)
_AFTER_GERUND = pattern(
    r"\b(?:after|before|when) (?P<verb>[a-z]+ing) (?![^.,]*\b(?:and|or) (?:\w+ly )?\w+ing\b)"
)


def perfects(passage: Passage) -> Iterator[Edit]:
    """Between "X announced" and "X has announced", for undated news in a text about the present."""
    is_current = bool(_IS_CURRENT.search(passage.unquoted))
    for sentence in passage.sentences:
        main = main_clause(sentence.text) if sentence.complete and not sentence.bare else None
        if main and main.start == sentence.text.rfind(" ", 0, main.end) + 1 and not timed(sentence.text):
            new = (_to_perfect(sentence, main) if is_current else None) or _to_past(sentence, main)
            if new:
                yield Edit("perfect", (sentence.change(main.start, new[0], new[1]),), new[1])


def _to_perfect(sentence: Sentence, main: Clause) -> tuple[int, str] | None:
    rest = sentence.text[main.end :]
    if (
        _PINNED.search(rest)
        or sentence.text[: main.start].split()[-1] in WORDS["adverb"]
        or sentence.text.startswith(("During", "In ", "At "))
    ):
        return None
    if main.verb in ("was", "were"):
        passive = _PASSIVE.match(rest)
        verb = VERBS.get(passive["participle"]) if passive else None
        if passive and verb and verb.base in WORDS["news_verb"] and passive["participle"] == verb.participle:
            return main.end, "has been" if main.verb == "was" else "have been"
        return None
    if not (main.lexical and main.past and main.lexical.base in WORDS["news_verb"]):
        return None
    plural = _is_plural_subject(main.subject)
    return None if plural is None else (main.end, f"{'have' if plural else 'has'} {main.lexical.participle}")


def _is_plural_subject(subject: str) -> bool | None:
    parts = subject.split()
    if not WORDS["preposition"].isdisjoint(parts) or "and" in parts or parts[-1].isdigit():
        return None
    if parts[-1][0].isupper() and len(parts) > 1:  # "Paul Williams" or "The Rangers"
        return None if parts[-1].endswith("s") or parts[-1] == "Police" else False
    if len(parts) == 1 and parts[0].lower() not in WORDS["common_opener"] | WORDS["pronoun"]:
        return None if parts[0].endswith("s") or parts[0].lower() in WORDS["determiner"] else False
    return is_plural(parts[-1])


def _to_past(sentence: Sentence, main: Clause) -> tuple[int, str] | None:
    rest = sentence.text[main.end :]
    word = rest[1:].partition(" ")[0]
    verb = VERBS.get(word)
    if (
        main.verb not in ("has", "have")
        or not verb
        or word != verb.participle
        or verb.base not in WORDS["news_verb"]
    ):
        return None
    if re.search(
        r"\b(?:so far|yet|for \w+ (?:years|months|weeks|days))\b|\b(?:and|but) (?:been|\w+n)\b", rest
    ):
        return None
    return main.end + 1 + len(word), verb.past


def finite_gerunds(passage: Passage) -> Iterator[Edit]:
    """From "He left after losing" to "He left after he lost"."""
    for sentence in passage.sentences:
        main = main_clause(sentence.text)
        match = (
            main
            and (main.past or main.verb in ("has", "have"))
            and _AFTER_GERUND.search(sentence.text, main.end)
        )
        if (
            not main
            or not match
            or embeds(sentence.text[main.start : match.start()])
            or re.search(r"[,;]| to ", sentence.text[main.end : match.start()])
        ):
            continue
        subject, verb = subject_again(passage, sentence, main), VERBS.get(match["verb"])
        if subject in ("He", "She", "They") and (verb or match["verb"] == "being"):
            finite = verb.past if verb else "were" if subject == "They" else "was"
            yield Edit(
                "finite clause", (sentence.change(*match.span("verb"), f"{subject.lower()} {finite}"),)
            )
