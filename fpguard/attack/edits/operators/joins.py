"""Two sentences into one."""

import re
from collections.abc import Iterator
from itertools import pairwise

from fpguard.attack.edits.edit import Change, Edit, Option
from fpguard.attack.edits.grammar import Clause, clause, main_clause, may_have_verb
from fpguard.attack.edits.lexicon import WORDS, pattern
from fpguard.attack.edits.passage import Passage, Sentence
from fpguard.attack.edits.scope import embeds, negated, reports, timed
from fpguard.attack.edits.seams import continuing

_LONGEST_JOINED = 62  # words
_OPENER = re.compile(r"(However|Meanwhile|Additionally|Furthermore|Moreover|In addition|As a result), ")
_LINKS = {
    "However": (", but ", ", though ", "; however, "),
    "Meanwhile": (", while ", "; meanwhile, "),
    "As a result": (", so ",),
}
_ABBREVIATION = pattern(r"(?:\.\w|\b(?:Inc|Ltd|Co|Corp|Jr|Sr|St|No|etc|vs|[A-Z])|{title})\.$")
_SECOND_PREDICATE = pattern(r"\b(?:and|but|or) (?:\w+ly |{adverb} )?(?P<rest>[a-z].*)")
_OPENS_ANEW = pattern(r"(?i:{subordinator}|{connective}|{conjunction})|In (?:other|conclusion)")
_LINKED = re.compile(r", (?:and|but|while|though|although|with|so) |;")


def joins(passage: Passage) -> Iterator[Edit]:
    for first, second in pairwise(passage.sentences):
        if not (first.complete and second.complete) or passage.text[first.end : second.start] != " ":
            continue
        if first.text.count(" ") + second.text.count(" ") > _LONGEST_JOINED or _ABBREVIATION.search(
            first.text
        ):
            continue
        if not first.text.endswith(".") or re.search("[;:]", first.text + second.text):
            continue
        for join in (_by_link, _by_relative, _by_with, _by_shared_subject):
            for phrase, changes in join(passage, first, second):
                if all(changes):
                    yield Edit("join", tuple(filter(None, changes)), phrase, (first.claim, second.claim))


def _by_link(passage: Passage, first: Sentence, second: Sentence) -> Iterator[Option]:
    """ "A. However, B" into "A, but B"; "A. B" into "A; B", "A, and B" or "A, while B"."""
    stop, crowded = first.end - 1, bool(_LINKED.search(first.text) or _LINKED.search(second.text))
    if opener := _OPENER.match(second.text):
        direct = clause(second.text[opener.end() :]) is not None
        for link in _LINKS.get(opener.group(1), (", and ", "; additionally, ")):
            repeats = f" {link.strip(',; ')} " in f" {first.text} {second.text}".lower() and link != ", and "
            if link[0] == ";" or (direct and not repeats and not (crowded and link == ", and ")):
                yield link.strip(), (Change(stop, second.start + opener.end(), link),)
        return
    if not _OPENS_ANEW.match(second.text):
        yield ";", (continuing(passage, stop, second.start, "; "),)
    before, after = main_clause(first.text), clause(second.text, certain=True)
    if before is None or after is None or _reports_to_the_end(first, after):
        return
    if not crowded:
        yield "", (continuing(passage, stop, second.start, ", and "),)
    if _runs_alongside(before, after, second) and not re.search(
        r"(?i)\b(?:while|whereas|though|although)\b", first.text + second.text
    ):
        yield ", while", (continuing(passage, stop, second.start, ", while "),)


def _reports_to_the_end(first: Sentence, after: Clause) -> bool:
    """Whether a clause added to `first` would seem to be part of what someone said."""
    return reports(first.text) and not after.speaks


def _runs_alongside(before: Clause, after: Clause, second: Sentence) -> bool:
    """Whether the second clause is about someone else, at no other time."""
    words = set(after.subject.lower().split())
    points_back = words & {
        "this",
        "these",
        "his",
        "her",
        "its",
        "their",
        *WORDS["pronoun"],
        *WORDS["summing_noun"],
    }
    same = (words - WORDS["determiner"]) & set(re.findall(r"\w+", before.subject.lower()))
    return not points_back and not same and not timed(second.text) and after.verb != "had"


def _by_relative(passage: Passage, first: Sentence, second: Sentence) -> Iterator[Option]:
    """ "A. This led to B" into "A, leading to B" or "A, which led to B"."""
    main = clause(second.text, certain=True)
    if main is None or main.subject != "This" or ", which" in first.text or " which " in second.text:
        return
    stop = first.end - 1
    if not embeds(first.text):
        yield ", which", (Change(stop, second.start + len("This"), ", which"),)
    verb = main.lexical
    if (
        verb
        and verb.base in WORDS["result_verb"]
        and main.start == len("This ")
        and _one_predicate(second, main)
    ) and not re.search(r", [a-z]+ing\b", first.text):
        yield verb.gerund, (Change(stop, second.start + main.end, f", {verb.gerund}"),)


def _by_with(passage: Passage, first: Sentence, second: Sentence) -> Iterator[Option]:
    """ "A. Police arrested B" into "A, with police arresting B"."""
    before, after = main_clause(first.text), clause(second.text, certain=True)
    if (
        before is None
        or after is None
        or " with " in first.text[-60:] + second.text[:60]
        or ", with " in first.text + second.text
    ):
        return
    if (
        not _runs_alongside(before, after, second)
        or not _one_predicate(second, after)
        or after.subject.count(" ") > 4
    ):
        return
    if after.start != len(after.subject) + 1 or after.subject == "There" or _reports_to_the_end(first, after):
        return
    start, end = second.start + after.start, second.start + after.end
    lead = continuing(passage, first.end - 1, second.start, ", with ")
    if after.lexical and after.past == before.past:
        yield ", with", (lead, Change(start, end, after.lexical.gerund))
    elif after.verb in ("is", "are") and second.text[after.end :].startswith(
        (" expected ", " scheduled ", " set to ")
    ):
        yield ", with", (lead, Change(start, end + 1, ""))


def _by_shared_subject(passage: Passage, first: Sentence, second: Sentence) -> Iterator[Option]:
    """ "He left. He said B" into "He left and said B" or "He left, saying B"."""
    before, after = main_clause(first.text), clause(second.text, certain=True)
    if before is None or after is None or not _same_subject(before, after, first):
        return
    predicate, stop = first.text[before.end :], first.end - 1
    if embeds(predicate) or negated(predicate) or may_have_verb(predicate.partition(",")[2]):
        return
    verb = after.lexical
    if (
        not re.search(r"\band\b|,", predicate)
        and not _SECOND_PREDICATE.search(second.text[:80])
        and (before.lexical or not verb)
    ):
        yield "", (Change(stop, second.start + len(after.subject), " and"),)
    both_speak = verb and before.lexical and {verb.base, before.lexical.base} <= WORDS["speech_verb"]
    if (
        verb
        and both_speak
        and after.start == len(after.subject) + 1
        and _one_predicate(second, after)
        and not timed(second.text)
    ) and not re.search(r", [a-z]+ing\b", first.text + second.text):
        yield verb.gerund, (Change(stop, second.start + after.end, f", {verb.gerund}"),)


def _same_subject(before: Clause, after: Clause, first: Sentence) -> bool:
    if before.subject.lower() == after.subject.lower():
        return before.subject.lower() not in ("it", "there", "this")
    # "He" can only be the named subject if the sentence names nobody else.
    is_name = all(word[0].isupper() for word in before.subject.split()) and not before.subject.startswith(
        "The "
    )
    return after.subject in ("He", "She") and is_name and first.text[before.end :].islower()


def _one_predicate(sentence: Sentence, main: Clause) -> bool:
    """Whether no later verb shares the subject, which would be stranded if the first lost its tense."""
    rest = sentence.text[main.end :]
    tails = [rest[match.end() :] for match in re.finditer(r"\b(?:and|but|or) |, ", rest)]
    return not any(may_have_verb("someone " + " ".join(tail.split()[:3])) for tail in tails)
