"""A subject's second verb, and the sentence that it can become."""

import re
from collections.abc import Iterator

from fpguard.attack.edits.edit import Option
from fpguard.attack.edits.grammar import Clause, clause, in_tense_of, opens_with_verb
from fpguard.attack.edits.lexicon import VERBS, WORDS
from fpguard.attack.edits.passage import Passage, Sentence
from fpguard.attack.edits.scope import embeds, negated, timed
from fpguard.attack.edits.seams import CLOSING_QUOTE, cut
from fpguard.attack.edits.subjects import inside_sentence, subject_again

_SECOND_VERB = re.compile(r",? (?P<link>and|but) (?=[a-z])")
_WHILE_SAYING = re.compile(
    rf",?{CLOSING_QUOTE} while (?:also )?(?P<verb>[a-z]+ing) (?!.*(?:\b(?:and|but|or)|,) (?:\w+ly )?\w+ing\b)"
)
_HAVING = re.compile(
    r", having (?=(?:\w+ly |only )?(?:been|won|made|lost|spent|\w+ed) )(?!.*(?:[,;]|\b(?:and|but) \w+ing\b))"
)
_AND_THAT = re.compile(r",? and that ")


def at_second_verbs(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "He won and was praised" to "He won. He was praised"."""
    subject = _SECOND_VERB.search(sentence.text, main.end) and subject_again(passage, sentence, main)
    if not subject:
        return
    for match in second_verbs(sentence, main):
        if match["link"] == "but":
            yield "however", (cut(sentence, match, f"However, {inside_sentence(subject)} "),)
        else:
            yield "", (cut(sentence, match, f"{subject} "),)
    if series := _series(sentence, main):
        first, second = series
        yield "", (cut(sentence, second, f"{subject} "), sentence.change(*first.span(), " and "))
    more = main.speaks and sentence.text.startswith(" that ", main.end) and _AND_THAT.search(sentence.text)
    if more and sentence.text[: more.start()].count(" that ") == 1 and clause(sentence.text[more.end() :]):
        yield "also", (cut(sentence, more, f"{subject} also {main.verb} that "),)


def at_while_saying(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "He praised A, while noting B" to "He praised A. He also noted B"."""
    match = _WHILE_SAYING.search(sentence.text, main.end)
    verb = match and VERBS.get(match["verb"])
    if not match or not verb or verb.base not in WORDS["speech_verb"] or not main.speaks:
        return
    subject, finite = subject_again(passage, sentence, main), in_tense_of(main, verb)
    if subject and finite and not re.search(r";|, (?:and|but|while) ", sentence.text[: match.start()]):
        yield "also", (cut(sentence, match, f"{subject} also {finite} "),)


def at_having(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "He left, having lost twice" to "He left. He had lost twice"."""
    match = _HAVING.search(sentence.text, main.end)
    if (
        not match
        or embeds(between := sentence.text[main.start : match.start()])
        or re.search("[,;]| and ", between)
    ):
        return
    if subject := subject_again(passage, sentence, main):
        plural = main.verb in ("are", "have") or subject == "They"
        # The present perfect takes no date.
        have = "had" if main.past or timed(sentence.text[match.end() :]) else "have" if plural else "has"
        yield "", (cut(sentence, match, f"{subject} {have} "),)


def _series(sentence: Sentence, main: Clause) -> tuple[re.Match[str], re.Match[str]] | None:
    """The two links of "X did A, did B, and did C"."""
    if sentence.text.count(", ", main.end) < 2 or ", and " not in sentence.text:
        return None
    links = [
        link
        for link in re.compile(r",(?: and)? ").finditer(sentence.text, main.end)
        if _goes_on(main, sentence.text[link.end() :])
    ]
    if (
        len(links) != 2
        or [link.group() for link in links] != [", ", ", and "]
        or embeds(sentence.text[main.start : links[1].start()])
    ):
        return None
    return links[0], links[1]


def _goes_on(main: Clause, rest: str) -> bool:
    second = opens_with_verb(rest)
    return bool(
        second
        and (
            not second.lexical
            or (main.lexical and second.past == main.past and second.verb != second.lexical.base)
        )
    )


def second_verbs(sentence: Sentence, main: Clause) -> Iterator[re.Match[str]]:
    """Each "and" or "but" before a second finite verb of the main clause's own subject."""
    for match in _SECOND_VERB.finditer(sentence.text, main.end):
        between, second = (
            sentence.text[main.start : match.start()],
            opens_with_verb(sentence.text[match.end() :]),
        )
        if second is None or re.search(
            r";|, (?:and|but|while|though|\w+ing)\b|\b(?:after|before|as|since|until) "
            r"(?:he|she|it|they|the|an?|[A-Z])",
            between,
        ):
            continue
        if embeds(between) and not (
            main.speaks
            and second.speaks
            and second.past == main.past
            and not re.search(r"\b(?:who|which|he|she|they)\b", between)
        ):
            continue
        if second.lexical and not (
            main.lexical and second.past == main.past and (main.past or second.verb != second.lexical.base)
        ):
            continue  # "has won and lost" shares its auxiliary, and "to win and keep" its "to"
        in_series = match.group().startswith(",") and "," in between
        if (
            not in_series
            and not (negated(between) and match["link"] == "and")
            and not re.search(r"\b(?:was|were|been|being|having) \w+ed\b", between[len(main.verb) :])
        ):
            yield match
