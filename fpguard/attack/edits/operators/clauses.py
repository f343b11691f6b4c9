"""Other forms and orders for the clauses of one sentence."""

import re
from collections.abc import Iterator

from fpguard.attack.edits.edit import Change, Edit
from fpguard.attack.edits.grammar import clause, main_clause, may_have_verb
from fpguard.attack.edits.lexicon import VERBS, WORDS, pattern
from fpguard.attack.edits.operators.predicates import second_verbs
from fpguard.attack.edits.operators.splits import links_clauses
from fpguard.attack.edits.operators.tails import tails
from fpguard.attack.edits.passage import MASK, Passage, Sentence
from fpguard.attack.edits.scope import embeds, negated, reports
from fpguard.attack.edits.seams import capitalise, continuing, opening
from fpguard.attack.edits.subjects import inside_sentence, subject_again

_LINK = re.compile(r"(?:;|, (?P<word>and|while)) ")
_CONCESSION = re.compile(r"(?:While|Although|Though) (?P<first>[^,;]+), (?P<second>[^;]+)")
_CONTRAST = re.compile(r"(?P<first>[^,;]+), (?:but|though|although) (?P<second>[^;]+)")
_FRONTED = re.compile(
    r"(?P<phrase>(?:Despite|Following|Due to|According to|After|Amid) [^,;]{3,90}), (?P<rest>[^,;]+)\."
)
_TRAILING = re.compile(r"(?P<rest>[^,;]+?),? (?P<phrase>(?:despite|following|according to) [^,;]{3,70})\.")
_WHICH_RESULT = re.compile(
    r", which (?P<verb>led to|leads to|resulted in|prompted|caused|sparked|marked|marks|allowed|allows) "
    r"(?=[^,;]*$)"
)
_AND_SAID = pattern(r",? and (?P<verb>[a-z]+) (?=that [^,;]*$)")

Form = tuple[
    str, str, tuple[Change | None, ...]
]  # the operator, the phrase that it brings in, and the changes


def clause_forms(passage: Passage) -> Iterator[Edit]:
    for sentence in passage.sentences:
        if sentence.complete:
            for reform in (
                _links,
                _concessions,
                _finite,
                _second_subjects,
                _participial,
                _fronted,
                _trailing,
            ):
                for operator, phrase, changes in reform(passage, sentence):
                    if all(changes):
                        yield Edit(operator, tuple(filter(None, changes)), phrase, (sentence.claim,))


def _links(passage: Passage, sentence: Sentence) -> Iterator[Form]:
    """ "A; B", "A, and B" and "A, while B"."""
    for link in _LINK.finditer(sentence.text):
        left, right, word = sentence.text[: link.start()], sentence.text[link.end() :], link.group("word")
        if not (clause(right) and main_clause(left + " ") and links_clauses(left, word or ";", right)):
            continue
        if word and ";" not in sentence.text:
            yield "clause link", ";", (sentence.change(*link.span(), "; "),)
        if word != "and" and ", and " not in sentence.text and not embeds(left):
            yield "clause link", "", (sentence.change(*link.span(), ", and "),)


def _concessions(passage: Passage, sentence: Sentence) -> Iterator[Form]:
    """ "Although A, B" and "A, but B"."""
    start = sentence.start
    if (match := _CONCESSION.fullmatch(sentence.text)) and _contrasts(match):
        at_the_time = sentence.text.startswith("While") and re.search(
            r"\b(?:was|were|is|are) \w+ing\b", match["first"]
        )
        if not at_the_time and not re.search(r"\b(?:but|though)\b", sentence.text):
            head = opening(passage, start, start + match.start("first"), "")
            yield (
                "concession",
                ", but",
                (head, sentence.change(match.end("first"), match.start("second"), ", but ")),
            )
            yield (
                "concession",
                "however",
                (head, sentence.change(match.end("first"), match.start("second"), ". However, ")),
            )
    if (
        (match := _CONTRAST.fullmatch(sentence.text))
        and _contrasts(match)
        and not embeds(match["first"])
        and start
    ):
        for word in ("While", "Although"):
            head = continuing(passage, start, start, f"{word} ")
            yield (
                "concession",
                word.lower(),
                (head, sentence.change(match.end("first"), match.start("second"), ", ")),
            )


def _contrasts(match: re.Match[str]) -> bool:
    return bool(clause(match["first"] + " ") and clause(match["second"])) and "not only" not in match["first"]


def _finite(passage: Passage, sentence: Sentence) -> Iterator[Form]:
    """ "A, leading to B" into "A, which led to B"; "He left, saying B" into "He left and said B"."""
    for match, main, finite, is_result, others in tails(sentence):
        if match["quote"]:
            continue
        if is_result:
            if " which " not in sentence.text:
                yield (
                    "finite clause",
                    ", which",
                    (sentence.change(*match.span(), f", which {finite} "), *others),
                )
        elif main.lexical and main.verb != main.lexical.base and not others:
            left = sentence.text[: match.start()]
            if " and " not in left[main.end :] and not reports(left):
                yield "finite clause", "", (sentence.change(*match.span(), f" and {finite} "),)


def _second_subjects(passage: Passage, sentence: Sentence) -> Iterator[Form]:
    """From "He won but was hurt" to "He won, but he was hurt"."""
    main = main_clause(sentence.text)
    links = list(second_verbs(sentence, main)) if main else []
    subject = subject_again(passage, sentence, main) if main and links else None
    if subject not in ("He", "She", "They"):
        return
    pronoun = inside_sentence(subject)
    for match in links:
        for link in (match["link"], "though") if match["link"] == "but" else (match["link"],):
            yield "second subject", f", {link}", (sentence.change(*match.span(), f", {link} {pronoun} "),)


def _participial(passage: Passage, sentence: Sentence) -> Iterator[Form]:
    """The reverse of `_finite`."""
    main = main_clause(sentence.text)
    if main is None or re.search(r", [a-z]+ing\b", sentence.text):
        return
    for match in (
        *_WHICH_RESULT.finditer(sentence.text, main.end),
        *_AND_SAID.finditer(sentence.text, main.end),
    ):
        word, rest = match["verb"].split()[0], sentence.text[match.end() :]
        verb, between = VERBS.get(word), sentence.text[main.end : match.start()]
        if verb is None or word not in (verb.past, verb.present) or re.search(r"\b(?:and|but)\b", rest):
            continue
        if "which" in match.group() or (
            verb.base in WORDS["speech_verb"] and not embeds(between) and "," not in between
        ):
            yield (
                "participial clause",
                verb.gerund,
                (sentence.change(match.start(), match.start("verb") + len(word), f", {verb.gerund}"),),
            )


def _fronted(passage: Passage, sentence: Sentence) -> Iterator[Form]:
    """ "Despite X, A" into "A, despite X"."""
    match = _FRONTED.fullmatch(sentence.text)
    main = match and clause(match["rest"] + " ")
    if not match or not main or not _movable(match) or main.subject in WORDS["pronoun"]:
        return
    start = sentence.start
    phrase = passage.text[start : start + match.end("phrase")]
    comma = "," if phrase.startswith(("According", "Despite")) else ""
    head = opening(passage, start, start + match.start("rest"), "")
    yield (
        "clause order",
        "",
        (head, Change(sentence.end - 1, sentence.end - 1, f"{comma} {phrase[0].lower()}{phrase[1:]}")),
    )


def _trailing(passage: Passage, sentence: Sentence) -> Iterator[Form]:
    """ "A despite X" into "Despite X, A"."""
    match = _TRAILING.fullmatch(sentence.text)
    main = match and clause(match["rest"] + " ")
    if not match or not main or not _movable(match) or may_have_verb(match["phrase"].partition(" ")[2]):
        return
    last = match["rest"].rpartition(" ")[2]
    if last in WORDS["determiner"] | WORDS["be"] | WORDS["preposition"] | WORDS["time_unit"] or re.search(
        r"\b(?:and|but|to)\b", match["rest"][main.end :]
    ):
        return
    start = sentence.start
    phrase = passage.text[start + match.start("phrase") : start + match.end("phrase")]
    head = continuing(passage, start, start, f"{capitalise(phrase)}, ")
    yield (
        "clause order",
        phrase.split()[0],
        (head, sentence.change(match.end("rest"), match.end("phrase"), "")),
    )


def _movable(match: re.Match[str]) -> bool:
    """Whether the phrase governs the same words at either end of the sentence."""
    points_back = re.search(r"\b(?:this|these|that|those)\b", match["phrase"])
    return not (
        points_back
        or embeds(match["rest"])
        or negated(match["rest"])
        or MASK in match["rest"][-2:] + match["phrase"]
        or match["rest"][-1] == "."
        or match["phrase"][-1] == "."
    )
