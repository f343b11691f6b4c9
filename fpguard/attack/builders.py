"""How each attack method is put together. A builder imports what it needs, so others do not pay for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fpguard.attack.rewriter import Rewriter
from fpguard.base.errors import InputError
from fpguard.corpus.cells import label_key
from fpguard.corpus.records import Text, authors_of
from fpguard.models.attributor import Attributor
from fpguard.models.generators.protocol import Generator

if TYPE_CHECKING:
    from fpguard.attack.methods import AttackSettings


@dataclass
class Parts:
    """What methods are built from. Each costly part is made once, and only if a method asks for it."""

    settings: "AttackSettings"
    corpus: Sequence[Text]
    given_surrogate: Attributor | None

    @cached_property
    def surrogate(self) -> Attributor:
        if self.given_surrogate:
            return self.given_surrogate
        if self.settings.surrogate is None:
            from fpguard.attack.surrogate import train_surrogate

            return train_surrogate(self.corpus)
        return load_surrogate(self.settings.surrogate, authors_of(self.corpus))

    @cached_property
    def generator(self) -> Generator:
        from fpguard.models.generators.loading import load_generator

        return load_generator(self.settings.table("generator"))


def edits(parts: Parts) -> Rewriter:
    from fpguard.attack.edits import EditRewriter

    return EditRewriter(parts.corpus, parts.surrogate)


def unicode(parts: Parts) -> Rewriter:
    from fpguard.attack.unicode import UnicodeRewriter

    return UnicodeRewriter(parts.corpus)


def teacher(parts: Parts) -> Rewriter:
    from fpguard.attack.teacher import Teacher

    settings = parts.settings.table("teacher")
    return Teacher(parts.generator, parts.corpus, parts.surrogate, settings)


def student(parts: Parts) -> Rewriter:
    from fpguard.attack.student.rewriter import Student, read_card
    from fpguard.models.generators.loading import load_generator

    settings = parts.settings.table("student")
    card = read_card(Path(str(parts.settings.generator["adapter"])))
    with_model = parts.settings.model_copy(update={"model": parts.settings.model or card.model})
    return Student(load_generator(with_model.table("generator")), card.targets, settings)


def prompted(name: str, parts: Parts) -> Rewriter:
    from fpguard.attack.baselines.prompted import PromptedRewriter

    settings = parts.settings.table("prompted")
    return PromptedRewriter(name, parts.generator, parts.corpus, settings, parts.settings.seed)


def dipper(parts: Parts) -> Rewriter:
    from fpguard.attack.baselines.dedicated import DipperRewriter
    from fpguard.models.dipper import Dipper

    return DipperRewriter(Dipper(parts.settings.table("dipper")), parts.settings.seed)


def tinystyler(parts: Parts) -> Rewriter:
    from fpguard.attack.baselines.dedicated import TinyStylerRewriter
    from fpguard.models.tinystyler import TinyStyler

    return TinyStylerRewriter(
        TinyStyler(parts.settings.table("tinystyler")), parts.corpus, parts.settings.seed
    )


def load_surrogate(spec: str, authors: Sequence[str]) -> Attributor:
    """A local attributor to search against, with its labels spelled as `authors` are."""
    from fpguard.models.external.relabelled import with_labels
    from fpguard.models.loading import load_attributor

    surrogate = load_attributor(spec)
    if not surrogate.profile.searchable:
        raise InputError(
            f"{surrogate.profile.name} is a remote service, which fpguard never searches against. "
            "Name a local surrogate, or leave --surrogate out to train one."
        )
    return with_labels(surrogate, spelled_like(authors, surrogate.profile.labels))


def spelled_like(authors: Sequence[str], labels: Iterable[str]) -> list[str]:
    """Each label as `authors` has it, where the two differ only in case."""
    spelling = {label_key(author): author for author in authors}
    return [spelling.get(label_key(label), label) for label in labels]
