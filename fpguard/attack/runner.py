"""Run a rewriter over texts: every path, in rounds, in shards, and resumably."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fpguard.attack.rewriter import Proposal, Request, Rewriter, require_labels, surrogate_of
from fpguard.attack.saved_chunks import Chunk, answers_to
from fpguard.base import progress
from fpguard.base.errors import InputError
from fpguard.base.files import StrPath
from fpguard.corpus.quality import unusable_reason
from fpguard.corpus.records import Rewrite, Text, authors_of

CHUNK_TEXTS = 48  # enough to fill each path's batches, and little to lose to a kill

Watcher = Callable[[str, Mapping[Request, Proposal]], None]  # gets an attack's name and a finished chunk

_watcher: ContextVar[Watcher | None] = ContextVar("rewrite_watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    """Show `watcher` each chunk that this thread finishes or resumes. Nothing flows back to the attack."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@dataclass(frozen=True)
class Shard:
    """Part `number` (from 1) of `count` consecutive runs of texts."""

    number: int
    count: int

    def __post_init__(self) -> None:
        if not 1 <= self.number <= self.count:
            raise InputError(f"There is no shard {self.number}/{self.count}. Shards run from 1/n to n/n.")

    @classmethod
    def parse(cls, spec: str) -> Self:
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", spec)
        if not match:
            raise InputError(f"{spec!r} is not a shard. Write i/n, such as 2/8.")
        return cls(int(match[1]), int(match[2]))

    def of(self, texts: Sequence[Text]) -> Sequence[Text]:
        return texts[len(texts) * (self.number - 1) // self.count : len(texts) * self.number // self.count]


def round_name(attack: str, number: int) -> str:
    """The `attack` of a round's rows. The first round keeps the method's own name."""
    return attack if number == 1 else f"{attack}-round{number}"


def check_corpus(corpus: Sequence[Text], authors: Iterable[str]) -> None:
    """Stop unless the attacker's corpus has texts by all these sources and targets."""
    known = authors_of(corpus)
    if len(known) < 2:
        raise InputError(f"The attacker's corpus needs texts by at least two authors, and has {len(known)}.")
    if missing := sorted(set(authors) - set(known)):
        raise InputError(
            f"The attacker's corpus has no usable text by {', '.join(missing)}. Its authors are "
            f"{', '.join(known)}. Add such texts, or spell the authors alike in both."
        )


def rewrite_texts(
    rewriter: Rewriter,
    texts: Sequence[Text],
    targets: Collection[str],
    *,
    folder: StrPath,
    rounds: int = 1,
    shard: Shard | None = None,
) -> list[Rewrite]:
    """One row for each text, each target but its author, and each round, in that order.

    An untargeted rewriter runs once a text, and its answer fills the row of every target. Finished chunks are
    kept in `folder`, which several rewriters may share, and are not made again.
    """
    own, names = shard.of(texts) if shard else texts, sorted(set(targets))
    _check_targets(rewriter, names)
    jobs = [(text, target) for text in own for target in names if target != text.author]
    latest = [_start(text) for text, _ in jobs]
    rows: list[list[Rewrite]] = [[] for _ in jobs]
    for number in range(1, rounds + 1):
        attack = round_name(rewriter.name, number)
        requests = _requests(rewriter, jobs, latest)
        answers = _answer(rewriter, _chunks(requests.values()), Path(folder), attack)
        for index, (text, target) in enumerate(jobs):
            # A chain that has failed stays failed.
            now = answers[requests[index]] if index in requests else Proposal(None, latest[index].failure)
            latest[index] = now
            shown = replace(now, details={**now.details, "round": number}) if rounds > 1 else now
            rows[index].append(_row(text, target, attack, shown))
    return [row for chain in rows for row in chain]


def rewrite_each(
    rewriter: Rewriter, jobs: Sequence[tuple[Text, str]], folder: Path, title: str | None = None
) -> list[Rewrite]:
    """One row for each text and the one target that comes with it, target after target."""
    jobs, names = sorted(jobs, key=lambda job: job[1]), sorted({target for _, target in jobs})
    _check_targets(rewriter, names)
    starts = [_start(text) for text, _ in jobs]
    requests = _requests(rewriter, jobs, starts)
    by_target = ([one for index, one in requests.items() if jobs[index][1] == name] for name in names)
    chunks = [chunk for own in by_target for chunk in _chunks(own)]
    answers = _answer(rewriter, chunks, folder, rewriter.name, title)
    return [
        _row(text, target, rewriter.name, answers[requests[index]] if index in requests else starts[index])
        for index, (text, target) in enumerate(jobs)
    ]


def _check_targets(rewriter: Rewriter, targets: Sequence[str]) -> None:
    if surrogate := surrogate_of(rewriter):
        require_labels(surrogate, targets)


def _start(text: Text) -> Proposal:
    reason = unusable_reason(text.text)
    return Proposal(None, f"unusable original: {reason}") if reason else Proposal(text.text)


def _requests(
    rewriter: Rewriter, jobs: Sequence[tuple[Text, str]], latest: Sequence[Proposal]
) -> dict[int, Request]:
    """By the place of each job that has not failed."""
    return {
        index: Request(last.text, text.author, target if rewriter.targeted else None)
        for index, ((text, target), last) in enumerate(zip(jobs, latest, strict=True))
        if last.text is not None
    }


def _row(text: Text, target: str, attack: str, made: Proposal) -> Rewrite:
    return Rewrite(text.doc_id, text.author, target, attack, made.text, text.text, made.failure, made.details)


def _chunks(requests: Iterable[Request]) -> list[Chunk]:
    """The distinct requests. A chunk holds one source's texts with all their targets.

    So prompts share their path's prefix, and a search shares its work on a text.
    """
    ordered = sorted(dict.fromkeys(requests), key=lambda request: request.source)
    size = CHUNK_TEXTS * max(1, len({request.target for request in ordered}) - 1)
    # The sources take turns, so that the chunks finished so far soon stand for all of them.
    first = {request.source: index for index, request in reversed(list(enumerate(ordered)))}
    starts = sorted(range(0, len(ordered), size), key=lambda at: (at - first[ordered[at].source]) // size)
    return [ordered[start : start + size] for start in starts]


def _answer(
    rewriter: Rewriter, chunks: Sequence[Chunk], folder: Path, attack: str, title: str | None = None
) -> dict[Request, Proposal]:
    answers: dict[Request, Proposal] = {}
    watcher = _watcher.get()
    with (
        progress.step(title or f"Rewriting with {attack}", sum(map(len, chunks))) as advance,
        watched_by(None),  # what a rewriter runs for its own practice is no part of the attack
        closing(answers_to(rewriter, chunks, folder)) as finished,
    ):
        for found in finished:
            answers |= found
            if watcher:
                watcher(attack, found)
            advance(len(found))
    return answers
