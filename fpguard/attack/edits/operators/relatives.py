"""What is said of a noun: in a short phrase, in a full relative clause, or in a sentence of its own."""

import re
from collections.abc import Iterator

from fpguard.attack.edits.edit import Change, Edit, Option
from fpguard.attack.edits.grammar import (
    Clause,
    be_for,
    is_plural,
    main_clause,
    may_have_verb,
    opens_with_verb,
)
from fpguard.attack.edits.lexicon import VERBS, WORDS, pattern
from fpguard.attack.edits.passage import Passage, Sentence
from fpguard.attack.edits.scope import reports
from fpguard.attack.edits.seams import cut
from fpguard.attack.edits.subjects import PEOPLE, THINGS, is_person, short_name, subject_again

_NO_SECOND_VERB = r"(?![^.,]*\b(?:and|but|or)\b)"
_PEOPLE = (
    r"\b(?:people|those|students|residents|patients|customers|workers|employees|users|families|passengers)"
)
_WHO_VERB = re.compile(
    rf"{_PEOPLE} (?P<relative>who (?P<verb>live|work|use|seek|attend|face|suffer)) {_NO_SECOND_VERB}"
)
_WHO_PASSIVE = re.compile(
    rf"{_PEOPLE} (?P<relative>who (?:are|were) )(?=(?:affected|involved|injured|killed|interested) "
    rf"(?:by|in)\b){_NO_SECOND_VERB}"
)
_FULL = pattern(
    r", (?:who|which) (?:is|are|was|were) (?=(?:{lasting_participle}|{done_participle}) {preposition}"
    r"|an? [^,;]+,)" + _NO_SECOND_VERB
)
_PARTICIPLE = r"(?:(?:{adverb}|\w+ly) )?(?:(?P<lasting>{lasting_participle})|{done_participle})"
_AFTER_NOUN = pattern(
    r"\b(?:an?|the|[Aa]n?|The) (?:(?!{preposition}|{conjunction})[\w'’-]+ ){0,3}?(?P<head>[a-z]{3,})"
    r"(?P<comma>,?) (?=" + _PARTICIPLE + r" (?P<next>{preposition}))"
)
_INCLUDING = re.compile(r"\b(?P<head>[a-z]+s), including (?=[^,;]+(?:,[^,;]{1,25}){0,4}\.$)")
_ASIDE = pattern(
    r", (?:(?P<relative>(?:who|which) )|(?P<noun>(?=an? |the [a-z]))|(?=" + _PARTICIPLE + r" {preposition}))"
)
_NAMED_RELATIVE = pattern(
    r"(?:\b(?!(?:and|or|the|in|at|from|on|near) )[a-z]+|\b(?i:{role})) "
    r"(?P<name>(?:{title}\.? )?(?:{capital}[a-z]+ )?{capital}[a-z][\w-]+)(?P<link>, who )(?!are |were |have )"
)
_NOUN_RELATIVE = pattern(
    r"\b(?!(?:and|or|of|in|at|on|from) )[a-z]+ (?:the|an?|his|her|its|their) "
    r"(?:(?!{preposition}|and )[\w-]+ ){0,2}"
    r"(?P<name>[a-z]+)(?P<link>, (?:which|who) )"
)
_SECOND_CLAUSE = re.compile(r", (?:and|but|while|with|though) ")
_DIED = re.compile(r"(?:has )?died|passed away|was (?:killed|murdered|found dead)")
_YEAR = re.compile(r"\b[12]\d\d\d\b")
_SHORTEST_PREDICATE = 4  # words


def relatives(passage: Passage) -> Iterator[Edit]:
    """Between "a bridge built in 1900" and "a bridge that was built in 1900"."""
    for match in _WHO_VERB.finditer(passage.unquoted):
        yield Edit("short relative", (Change(*match.span("relative"), VERBS[match["verb"]].gerund),))
    for match in _WHO_PASSIVE.finditer(passage.unquoted):
        yield Edit("short relative", (Change(*match.span("relative"), ""),))
    for sentence in passage.sentences:
        for match in _FULL.finditer(sentence.text):
            if not may_have_verb(sentence.text[: match.start()]):
                yield Edit("short relative", (sentence.change(*match.span(), ", "),))
        if main := main_clause(sentence.text):
            for start, end, words in _lengthened(passage, sentence, main):
                yield Edit("full relative", (sentence.change(start, end, words),), words.split()[0])


def _lengthened(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Change]:
    if (aside := _aside(sentence, main)) and aside["relative"] is None and (be := _be(passage, aside, main)):
        person = is_person(sentence, main)
        if person is not None and " who " not in sentence.text[: main.start]:
            yield Change(aside.end(), aside.end(), f"{'who' if person else 'which'} {be} ")
    for match in _AFTER_NOUN.finditer(sentence.text):
        head, place = match["head"], match.end()
        # Before "by", the participle cannot be the noun's own past tense.
        sure = (
            match["lasting"] or match["next"] == "by"
            if not match["comma"]
            else match.start() > main.end and match["lasting"]
        )
        if (
            sure
            and place != main.start
            and not (match["lasting"] and main.past)
            and head
            not in WORDS["person"] | WORDS["role"] | WORDS["adverb"] | WORDS["auxiliary"] | WORDS["be"]
        ) and (
            not head.endswith(("ly", "ed", "ing"))
            and not may_have_verb(match.group())
            and not (aside and aside.end() == place)
        ):
            be = be_for(is_plural(head), past=not match["lasting"])
            yield Change(place, place, f"{'which' if match['comma'] else 'that'} {be} ")
    if (listed := _INCLUDING.search(sentence.text, main.end)) and listed["head"] in WORDS["listed_noun"]:
        yield Change(listed.end("head") + 2, listed.end(), f"which include{'d' * main.past} ")


def _aside(sentence: Sentence, main: Clause) -> re.Match[str] | None:
    """The opening of a single aside that stands between the subject and its verb."""
    match = _ASIDE.match(sentence.text, len(main.subject))
    if match is None or not sentence.text.startswith(main.subject):
        return None
    words, comma, _ = sentence.text[match.end() : main.start].rpartition(", ")
    return match if comma and not re.search(r", (?![A-Z]\w+$)|[;—]", words) else None


def _be(passage: Passage, aside: re.Match[str], main: Clause) -> str | None:
    """The verb that an aside leaves out."""
    parts = main.subject.split()
    if "and" in parts or not WORDS["preposition"].isdisjoint(parts):
        return None
    plural = is_plural(parts[-1]) and parts[-1].islower()
    if aside["noun"] is None and not aside["lasting"]:
        return "were" if plural else "was"
    if _DIED.match(aside.string, main.start):
        return "were" if plural else "was"
    # A report of a past event does not tell whether its subject still is so, unless it is news.
    if passage.tells_of_death or (main.past and _YEAR.search(aside.string)):
        return None
    return "are" if plural else "is"


def at_relatives(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "A met Jo Ray, who left" to "A met Jo Ray. Ray left"."""
    for relative in (_NAMED_RELATIVE, _NOUN_RELATIVE):
        for match in relative.finditer(sentence.text, main.start):
            left, right = sentence.text[: match.start("link")], sentence.text[match.end() :]
            second = opens_with_verb(right)
            if not second or reports(left) or re.search("[,;]", right) or _SECOND_CLAUSE.search(left):
                continue
            if relative is _NAMED_RELATIVE:
                subject = short_name(passage, match["name"])
            else:  # "which caused" may be said of the whole event
                of_event = second.lexical and second.lexical.base in WORDS["result_verb"] | {"help"}
                fits = match["name"] in (PEOPLE if "who" in match["link"] else THINGS)
                subject = f"The {match['name']}" if fits and not of_event else None
            if subject:
                yield "", (cut(sentence, match, f"{subject} ", match.span("link")),)


def extractions(passage: Passage) -> Iterator[Edit]:
    """From "The ban, imposed in 2012, has ended" to "The ban was imposed in 2012. The ban has ended"."""
    for sentence in passage.sentences:
        main = main_clause(sentence.text) if sentence.complete and not sentence.bare else None
        if main is None or sentence.text[main.end :].count(" ") < _SHORTEST_PREDICATE:
            continue
        subject = subject_again(passage, sentence, main)
        if subject and (changes := _from_aside(passage, sentence, main, subject)):
            yield Edit("extraction", changes, claims=(sentence.claim,))


def _from_aside(passage: Passage, sentence: Sentence, main: Clause, subject: str) -> tuple[Change, ...]:
    aside = _aside(sentence, main)
    if aside is None:
        return ()
    close = sentence.text.rindex(", ", 0, main.start)
    words, be = sentence.text[aside.end() : close], "" if aside["relative"] else _be(passage, aside, main)
    backshifted = aside["relative"] and re.match(r"had |(?:he|she|they|it|the|[A-Z]\w+) ", words)
    if (
        be is None
        or backshifted
        or words.count(" ") < _SHORTEST_PREDICATE
        or words.endswith(".")
        or reports(words)
    ):
        return ()
    if (
        subject.lower() == main.subject.lower()
        and is_person(sentence, main) is False
        and not is_plural(subject)
    ):
        subject = "It"
    return sentence.change(*aside.span(), f" {be} " if be else " "), sentence.change(
        close, close + 2, f". {subject} "
    )
