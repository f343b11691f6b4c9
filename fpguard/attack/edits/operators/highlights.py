"""Edits for highlights: one statement a line, where the clipped grammar of headlines is at home."""

import re
from collections.abc import Iterator
from itertools import pairwise

from fpguard.attack.edits.edit import Change, Edit, Option
from fpguard.attack.edits.grammar import clause, is_plural, main_clause, may_have_verb, opens_with_verb
from fpguard.attack.edits.lexicon import WORDS, pattern
from fpguard.attack.edits.passage import Passage, Sentence
from fpguard.attack.edits.scope import embeds, reports
from fpguard.attack.edits.seams import capitalise, continuing, opening
from fpguard.attack.edits.subjects import PEOPLE, THINGS

_LONGEST_JOINED = 30  # words
_SPEAKER = r"(?P<speaker>(?:[\w.'’-]+ ){0,3}?[\w.'’-]+)"
_SAYS = r"(?P<verb>says?|said|states?|stated|reports|reported)"
_SPEAKER_FIRST = re.compile(rf"{_SPEAKER} {_SAYS} (?:that )?(?P<said>[^;:]+)")
_SPEAKER_LAST = re.compile(
    rf"(?P<said>[^;:]+), (?:according to {_SPEAKER}$|{_SPEAKER.replace('speaker', 'name')} {_SAYS}$)"
)
_OWN_WORDS = re.compile(r",|\b(?:and|but) \w+(?:s|ed)\b")  # after which the writer may be speaking again
_ARTICLE = pattern(
    r"(?<=[a-z,] )(?<!such )(?<!half )(?<!\b[ai]s )(?<!was )(?<!\bbe )(?<!considered )(?:the|an?) "
    r"(?=[a-z]{3})"
    r"(?!{number_word}|{time_unit}|{needs_article}|(?:[a-z]+ ){1,2}of\b)"
)
_PLAIN_AND = re.compile(r",? and (?=[a-z]+s )")
_COMMA_VERB = re.compile(r", (?=[a-z]+s )")


def restructurings(passage: Passage) -> Iterator[Edit]:
    lines = [sentence for sentence in passage.sentences if sentence.bare and sentence.complete]
    for line in lines:
        for operator, reform in (
            ("attribution", _attributions),
            ("line break", _breaks),
            ("clause link", _links),
        ):
            for phrase, changes in reform(passage, line):
                if all(changes):
                    yield Edit(operator, tuple(filter(None, changes)), phrase, (line.claim,))
    for first, second in pairwise(lines if len(lines) > 2 else ()):
        both = first.text + second.text
        if passage.text[first.end : second.start] != "\n" or ";" in both or both.count(" ") > _LONGEST_JOINED:
            continue
        plain = "," not in both and not reports(first.text) and clause(first.text) and clause(second.text)
        for link in ("; ", ", and ") if plain else ("; ",):
            if change := continuing(passage, first.end, second.start, link):
                yield Edit("join", (change,), claims=(first.claim, second.claim, "joined lines"))


def _attributions(passage: Passage, line: Sentence) -> Iterator[Option]:
    """Among "Police say A", "A, police say", "Police: A" and "A, according to police"."""
    text = passage.text[line.start : line.end]
    if match := _SPEAKER_FIRST.fullmatch(line.text):
        speaker = text[: match.end("speaker")]
        if not _is_speaker(speaker) or _OWN_WORDS.search(match["said"]):
            return
        said = line.start + match.start("said")
        pronouns = re.search(r"\b(?:he|she|they|his|her|their|it|its|would)\b", match["said"])
        if not pronouns and speaker.lower() not in WORDS["pronoun"]:
            yield ":", (opening(passage, line.start + len(speaker), said, ": "),)
        if lowered := continuing(passage, line.start, line.start, ""):
            inside = lowered.text + speaker[len(lowered.text) :]
            endings = {f", {inside} {match['verb']}"}
            if not pronouns and speaker.lower() not in WORDS["pronoun"]:
                endings.add(f", according to {inside}")
            for ending in sorted(endings):
                yield "", (opening(passage, line.start, said, ""), Change(line.end, line.end, ending))
    elif match := _SPEAKER_LAST.fullmatch(line.text):
        speaker = text[slice(*match.span("name" if match["verb"] else "speaker"))]
        lead = f"{capitalise(speaker)} {match['verb']} " if match["verb"] else f"According to {speaker}, "
        if _is_speaker(speaker) and '"' not in line.text:
            yield (
                "",
                (
                    continuing(passage, line.start, line.start, lead),
                    line.change(match.end("said"), len(text), ""),
                ),
            )


def _is_speaker(words: str) -> bool:
    head = words.split()[-1]
    known = PEOPLE | WORDS["speakers"] | WORDS["sayer"] | WORDS["pronoun"] | {"official", "source", "sources"}
    return (head.lower() in known or head[0].isupper()) and not may_have_verb(
        words.capitalize() if " " not in words else words
    )


def _breaks(passage: Passage, line: Sentence) -> Iterator[Option]:
    """From "A; B" to two lines."""
    left, semicolon, right = line.text.partition("; ")
    if semicolon and ";" not in right and min(left.count(" "), right.count(" ")) >= 3:
        yield "", (opening(passage, line.start + len(left), line.start + len(left) + 2, "\n"),)


def _links(passage: Passage, line: Sentence) -> Iterator[Option]:
    """Between "X wins and takes the lead" and "X wins, takes the lead"."""
    main = main_clause(line.text)
    if not (main and main.lexical and main.verb == main.lexical.present):
        return
    for link, new in ((_PLAIN_AND, ", "), (_COMMA_VERB, " and ")):
        if match := link.search(line.text, main.end):
            left, right = line.text[: match.start()], line.text[match.end() :]
            second = opens_with_verb(right)
            if second and second.lexical and "," not in left + right and not embeds(left):
                yield "", (line.change(*match.span(), new),)


def articles(passage: Passage) -> Iterator[Edit]:
    """Drop a line's articles, or give its subject one."""
    for line in passage.sentences:
        if not (line.bare and line.complete):
            continue
        if drops := tuple(line.change(*match.span(), "") for match in _ARTICLE.finditer(line.text)):
            yield Edit("articles", drops)
        first, second = line.text.split()[:2]
        if first == "The" and second.islower() and _ARTICLE.match(f"x the {second}", 2):
            if change := opening(passage, line.start, line.start + len("The "), ""):
                yield Edit("articles", (change,))
        elif (
            line.start
            and first.lower() in (PEOPLE | THINGS) - WORDS["possessed"]
            and second in WORDS["auxiliary"]
        ):
            yield Edit("articles", (line.change(0, 1, f"The {first[0].lower()}"),))


def present_tenses(passage: Passage) -> Iterator[Edit]:
    """From "Bush said" to "Bush says"."""
    for line in passage.sentences:
        main = main_clause(line.text) if line.bare else None
        if (
            main
            and main.verb in ("said", "stated")
            and not re.search(r"\b(?:would|had|could)\b|day\b|,|\d{4}", line.text)
        ):
            if not WORDS["preposition"].isdisjoint(main.subject.split()) or " and " in line.text:
                continue
            head = main.subject.split()[-1]
            if head.lower() in WORDS["speakers"] or not head.endswith("s"):
                yield Edit(
                    "aspect",
                    (line.change(main.start, main.end, "say" if is_plural(head.lower()) else "says"),),
                )
