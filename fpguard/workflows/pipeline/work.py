"""What the stages do, from files to files."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fpguard.attack.bank.file import write_bank
from fpguard.attack.builders import load_surrogate
from fpguard.attack.methods import AttackSettings, build_rewriters
from fpguard.attack.runner import rewrite_texts
from fpguard.attack.student.examples import Example, read_pairs
from fpguard.attack.surrogate import train_surrogate
from fpguard.attack.teacher import Teacher, training_data, write_training_data
from fpguard.base.files import hash_value
from fpguard.corpus.reading import read_rewrites, read_texts
from fpguard.corpus.records import Rewrite, Text, authors_of
from fpguard.corpus.writing import write_rewrites
from fpguard.models.attributor import Attributor
from fpguard.models.bundle import Bundle


@dataclass(frozen=True)
class Attacker:
    """The files that the attacker learns from. None of the defender's is among them."""

    corpus: Path  # whose authors are the targets
    surrogate_source: Path  # a bundle, or the texts to train the default surrogate on
    new_source: Path | None = None

    @property
    def files(self) -> list[Path]:
        return [self.corpus, self.surrogate_source, *filter(None, [self.new_source])]

    def targets(self) -> list[str]:
        return authors_of(read_texts(self.corpus))

    def texts(self) -> list[Text]:
        return read_texts([self.corpus, *filter(None, [self.new_source])])

    def surrogate(self) -> Attributor:
        if self.surrogate_source.is_dir():
            return load_surrogate(str(self.surrogate_source), self.targets())
        return train_surrogate(read_texts(self.surrogate_source))


def make_bank(attacker: Attacker, settings: AttackSettings, domain: str | None, out: Path) -> None:
    texts = [text for text in attacker.texts() if domain in (None, text.domain)]
    [teacher] = build_rewriters(settings, texts, attacker.surrogate())
    assert isinstance(teacher, Teacher) and teacher.bank
    write_bank(out, teacher.bank)


def rewrite(attacker: Attacker, settings: AttackSettings, texts: Sequence[Text], name: str, out: Path) -> int:
    surrogate = attacker.surrogate() if settings.uses("surrogate") else None
    [rewriter] = build_rewriters(settings, attacker.texts(), surrogate)
    parts = out.with_name("parts")
    rows = rewrite_texts(rewriter, texts, attacker.targets(), folder=parts, rounds=settings.rounds)
    write_rewrites(out, (replace(row, attack=name) for row in rows))
    shutil.rmtree(parts, ignore_errors=True)
    return len(rows)


def make_pairs(attacker: Attacker, rewrites: Path, has_candidates: bool, seed: int, out: Path) -> None:
    rows = read_rewrites(rewrites)
    if has_candidates:
        write_training_data(out, training_data(rows, seed=seed))
        return
    surrogate = attacker.surrogate()
    write_training_data(out, training_data(rows + _rivals(rows, surrogate), surrogate=surrogate, seed=seed))


def _rivals(rows: Sequence[Rewrite], surrogate: Attributor) -> list[Rewrite]:
    """More candidates for an attack that has one answer a request.

    Its answers for the other targets may be the rejected one. The unedited text may only be the chosen one:
    set against it, a Student learns to make every edit, whatever the target.
    """
    answers = defaultdict(list)
    for row in (written := [row for row in rows if row.text]):
        answers[row.original].append(row.text)
    rivals = []
    for row in written:
        texts = [str(text) for text in (row.text, row.original, *answers[row.original])]
        own, unedited, *others = surrogate.score(texts).margins([str(row.target)] * len(texts))
        worse = [text for text, margin in zip(texts[2:], others, strict=True) if margin < own]
        rivals += [replace(row, text=text) for text in (*worse, *([row.original] if unedited > own else []))]
    return rivals


def rewrites_to_audit(attacker: Attacker, files: Sequence[Path]) -> list[Rewrite]:
    """Each names the surrogate's architecture, so that the audit also gives the mean without it."""
    rows = [row for path in files for row in read_rewrites(path)]
    if not attacker.surrogate_source.is_dir():  # no evaluator is built like the default surrogate
        return rows
    arch = Bundle(attacker.surrogate_source).profile.arch
    return [replace(row, details={**row.details, "surrogate_arch": arch}) for row in rows]


def mixed_pairs(new: Path, original: Path, mix: float, seed: int) -> list[Example]:
    """The new source's DPO pairs, and `mix` original ones for each."""
    pairs = read_pairs(new, "dpo")
    others = sorted(read_pairs(original, "dpo"), key=lambda pair: hash_value([seed, repr(pair)]))
    return pairs + others[: round(mix * len(pairs))]
