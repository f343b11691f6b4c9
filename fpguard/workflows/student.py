"""The Student's training stages as jobs on files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from fpguard.attack.builders import load_surrogate
from fpguard.attack.student.examples import Example, native_pairs, prompts_for, read_pairs
from fpguard.attack.student.job import Job, Training
from fpguard.attack.student.reward import Critic
from fpguard.attack.student.rewriter import read_card
from fpguard.attack.student.settings import (
    DpoSettings,
    GrpoSettings,
    LoraSettings,
    SftSettings,
    StudentSettings,
    TrainingSettings,
)
from fpguard.attack.surrogate import train_surrogate
from fpguard.base.errors import InputError, require_extra
from fpguard.base.files import StrPath
from fpguard.base.settings import Settings
from fpguard.corpus.quality import usable
from fpguard.corpus.reading import Columns, attach_documents, read_documents, read_texts
from fpguard.corpus.records import Text, authors_of
from fpguard.workflows.pipeline.recipe import Scoring


class Setup(Settings):
    """All that a stage needs besides its own settings."""

    model: str | None = None  # None: the one that `adapter` was trained on
    adapter: Path | None = None  # to continue, and to hold frozen as the reference
    lora: LoraSettings | None = None  # the shape of a new adapter
    corpus: tuple[Path, ...] = ()  # the attacker's texts
    documents: Path | None = None  # for the judge
    dev: tuple[Path, ...] = ()  # the attacker's held-out texts, to choose a checkpoint on
    surrogate: str | None = None  # None: trained on the corpus
    judge: Scoring = Scoring()
    student: StudentSettings = StudentSettings()
    columns: Columns = Columns()
    seed: int = Field(default=0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _has_start(self) -> Self:
        if not self.model and not self.adapter:
            raise ValueError("name the backbone with --model, or an adapter to continue with --adapter")
        if self.lora and self.adapter:
            raise ValueError("an adapter keeps its shape, so remove `lora`")
        return self


def train_student(job: Job, examples: Sequence[Example], settings: TrainingSettings) -> Training:
    """Run the stage that `settings` belong to. The same call resumes."""
    require_extra("attack", "datasets", "peft", "trl")
    if isinstance(settings, GrpoSettings):
        from fpguard.attack.student.grpo import train_grpo

        return train_grpo(job, examples, settings)
    from fpguard.attack.student.imitation import train_dpo, train_sft

    if isinstance(settings, DpoSettings):
        return train_dpo(job, examples, settings)
    assert isinstance(settings, SftSettings)
    return train_sft(job, examples, settings)


def run_training(
    pairs: Sequence[StrPath], out: StrPath, settings: TrainingSettings, setup: Setup
) -> Training:
    """Leave an adapter in `out`/adapter.

    SFT and DPO learn from folders of `pairs`. GRPO, and SFT without pairs, learn from the corpus.
    """
    samples = isinstance(settings, GrpoSettings)
    if pairs and samples:
        raise InputError("GRPO writes its own answers, so it takes no pairs.")
    if not pairs and (isinstance(settings, DpoSettings) or not setup.corpus):
        raise InputError(
            "There is nothing to learn from. Name a folder of pairs or, except for DPO, a --corpus."
        )
    _refuse_idle(setup, settings, bool(pairs))
    corpus, dev = _read(setup.corpus, setup), _read(setup.dev, setup)
    if samples:
        examples = prompts_for(corpus, authors_of(corpus))
    else:
        rows = (read_pairs(folder, "dpo" if isinstance(settings, DpoSettings) else "sft") for folder in pairs)
        examples = [example for own in rows for example in own] if pairs else native_pairs(corpus)
    critic = None
    if (dev or samples) and (setup.surrogate or corpus):
        targets = sorted({str(example.request.target) for example in examples})
        surrogate = load_surrogate(setup.surrogate, targets) if setup.surrogate else train_surrogate(corpus)
        critic = Critic(surrogate, setup.judge.load())
    model = setup.model or read_card(Path(setup.adapter or "")).model
    start = setup.adapter or setup.lora or LoraSettings()
    return train_student(
        Job(model, Path(out), start, critic, dev, setup.student, setup.seed), examples, settings
    )


def _read(files: Sequence[Path], setup: Setup) -> list[Text]:
    texts, _dropped = usable(read_texts(files, setup.columns) if files else ())
    if files and not texts:
        raise InputError(f"{files[0]} has no usable text.")
    return attach_documents(texts, read_documents(setup.documents)) if setup.documents else texts


def _refuse_idle(setup: Setup, settings: TrainingSettings, has_pairs: bool) -> None:
    given = setup.model_dump(exclude_defaults=True).keys() | settings.model_fields_set
    idle = set() if setup.dev else {"student", "candidates", "dev_texts"}
    if not setup.dev and not isinstance(settings, GrpoSettings):
        idle |= {"surrogate", "judge", "documents", *(("corpus", "columns") if has_pairs else ())}
    if idle & given:
        raise InputError(f"`{min(idle & given)}` only serves to choose a checkpoint. Drop it, or add --dev.")
    if has_pairs and setup.corpus and setup.surrogate:
        raise InputError("--corpus only trains a surrogate here, so give either it or --surrogate.")
