"""A closing with-phrase into a sentence of its own."""

import re
from collections.abc import Iterator

from fpguard.attack.edits.edit import Option
from fpguard.attack.edits.grammar import Clause, be_for, clause, is_plural, may_have_verb
from fpguard.attack.edits.lexicon import VERBS, WORDS, pattern
from fpguard.attack.edits.passage import Passage, Sentence
from fpguard.attack.edits.scope import reports
from fpguard.attack.edits.seams import CLOSING_QUOTE, cut, opening
from fpguard.attack.edits.subjects import PEOPLE

_WITH = re.compile(
    rf",{CLOSING_QUOTE} with (?P<subject>(?:[^\s,;]+ ){{1,7}}?)(?P<verb>[a-z]+ing(?<!ongoing)|"
    rf"(?:expected|scheduled|set)(?= (?:to|for) )|[a-z]+(?:ed|ld|en|wn|nd)"
    rf"(?= (?:by|in|at|on|for|to|from|as|after|before)\b|\.$))\b"
)
_ADVERB = pattern(r" (?:{adverb}|[a-z]+ly(?<!family)|earlier|alone)$")
_MODIFIER = pattern(r" (?:{preposition}|such as) ")
_STRANDED = pattern(  # a second phrase that hangs on the same "with", or a verb of the outer sentence
    r"\b(?:and|but|or) (?:\S+ ){0,5}\w+(?:ing|ed)\b|, (?:and|but|or|\w+ing(?<!including)|\w+ed)\b|;"
    r"|\band (?:\S+ ){1,4}(?:set|due|likely|to|at|in)\b"
)
_OWN_VERB = pattern(r"(?: (?!{preposition})[a-z]+){1,3} \w+(?:ing|ed)\b")  # "many leading players having"
_AHEAD = re.compile(r"\b(?:next|upcoming|tomorrow|now|currently)\b")
_WITH_STATE = re.compile(
    rf",{CLOSING_QUOTE} with (?P<subject>(?:[^\s,;]+ ){{1,4}}?)"
    r"(?P<state>still (?:at|in|on|under)|now (?:at|in|on|under)|yet to|likely to|due to be|unable to"
    r"|available|under ?way)"
    r"\b(?![^.]*(?:[,;]|\b(?:and|but)\b))"
)
_WITH_NO = re.compile(
    r", with (?=no (?:[a-z]+ )?(?P<head>[a-z]+)(?: (?:of|to|for|on|from|in|about) [^,;]*)?\.$)"
)


def at_with(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "A, with police arresting B" to "A. Police arrested B"."""
    for match in _WITH.finditer(sentence.text, main.end):
        left, right = sentence.text[: match.start()], sentence.text[match.end() :]
        subject = _ADVERB.sub("", match["subject"].strip())
        if (
            reports(left)
            or _STRANDED.search(right)
            or may_have_verb(subject)
            or not clause(f"{subject} was ")
        ):
            continue
        if match["verb"].endswith("ing"):
            finite = _active(subject, match["verb"], right, main, left)
        else:
            finite = _passive(subject, match["verb"], main)
        if finite and (subject == match["subject"].strip() or finite.split()[0] not in WORDS["auxiliary"]):
            stop = cut(sentence, match, "", (match.start(), match.start("subject")))
            yield "", (opening(passage, *stop), sentence.change(*match.span("verb"), finite))


def at_with_no(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "A, with no sign of B" to "A. There is no sign of B"."""
    match = _WITH_NO.search(sentence.text, main.end)
    if (
        match
        and not reports(sentence.text)
        and main.verb not in WORDS["modal"]
        and not may_have_verb(sentence.text[match.end() :])
        and not match["head"].endswith(("ed", "ing"))
    ):
        be = be_for(is_plural(match["head"]), past=main.past)
        yield "there", (cut(sentence, match, f"There {be} "),)


def at_with_states(passage: Passage, sentence: Sentence, main: Clause) -> Iterator[Option]:
    """From "A, with the suspects still at large" to "A. The suspects are still at large"."""
    match = _WITH_STATE.search(sentence.text, main.end)
    if not match or reports(sentence.text[: match.start()]) or may_have_verb(match["subject"]):
        return
    parts, state = match["subject"].split(), match["state"]
    if not WORDS["preposition"].isdisjoint(parts) or "and" in parts or not clause(f"{match['subject']}was "):
        return
    plural = is_plural(parts[-1])
    if not parts[-1].isalpha() or (plural and parts[-1][0].isupper()) or (main.past and "still" not in state):
        return
    verb = (("is", "are"), ("has", "have"))[state == "yet to"][plural]
    stop = cut(sentence, match, "", (match.start(), match.start("subject")))
    yield (
        "",
        (opening(passage, *stop), sentence.change(match.end("subject"), match.end("subject"), f"{verb} ")),
    )


def _is_many(subject: str) -> bool | None:
    """Whether a subject is plural, or None if that is not sure."""
    core = _MODIFIER.split(subject)[0]
    head = core.split()[-1]
    if " and " in core or head.lower() in ("many", "both", "several"):
        return True
    if (
        not head.isalpha()
        or head.endswith(("ing", "ly"))
        or head in WORDS["determiner"] | {"most", "more", "all"}
    ):
        return None
    if core != subject and not is_plural(head):
        return None  # "a group of fans", "half of them"
    return None if head[0].isupper() and head.endswith("s") else is_plural(head)


def _passive(subject: str, word: str, main: Clause) -> str | None:
    many, verb = _is_many(subject), VERBS.get(word)
    if many is None or subject.endswith(("al", "ive", "ous")):
        return None
    if word in WORDS["lasting_participle"] | {"set"}:
        return f"{be_for(many, past=main.past)} {word}"
    if not verb or verb.participle != word or verb.base in WORDS["sure_verb"] or main.verb in WORDS["modal"]:
        return None
    if main.perfect:
        return f"{'have' if many else 'has'} been {word}"
    return f"{be_for(many, past=True)} {word}" if main.past else None


def _active(subject: str, word: str, right: str, main: Clause, left: str) -> str | None:
    many, verb, head = _is_many(subject), VERBS.get(word), subject.split()[-1]
    if head.endswith(("al", "ive", "ed", "ous", "'s", "’s")) or re.search(
        r"\b(?:would|could|may|to be)\b", left
    ):
        return None
    if ";" in left or " so far" in right or (main.past and _AHEAD.search(subject + right)):
        return None
    if word == "being" and many is not None and " will " not in left:
        return be_for(many, past=main.past)
    if verb is None:
        return None
    is_actor = many or head[0].isupper() or head in PEOPLE
    takes_object = clause(f"{subject} {verb.past}{right}") or verb.base in WORDS["speech_verb"]
    if not takes_object and (not is_actor or word in WORDS["ing_noun"] or _OWN_VERB.match(right)):
        return None
    if " will " in left:
        return f"will {verb.base}" if main.verb == "will" and verb.base not in WORDS["speech_verb"] else None
    if main.verb in WORDS["modal"]:
        return None
    if main.past or (main.perfect and verb.base in WORDS["speech_verb"]):
        return verb.past
    if many is not None and verb.base in WORDS["ongoing_verb"]:
        return f"{be_for(many, past=False)} {word}"
    return None if many is None or main.perfect else verb.base if many else verb.present
