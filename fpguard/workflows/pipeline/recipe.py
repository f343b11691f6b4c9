"""What a recipe may say. Defaults are the paper's where it gives one."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, field_validator, model_validator

from fpguard.attack.methods import AttackSettings
from fpguard.attack.student.settings import (
    DpoSettings,
    GrpoSettings,
    LoraSettings,
    SftSettings,
    StudentSettings,
)
from fpguard.base.settings import Settings
from fpguard.defend.suite import PAPER_SUITE
from fpguard.models.faithfulness.protocol import Faithfulness
from fpguard.models.generators.loading import GeneratorSettings
from fpguard.models.linear.features import RECIPES
from fpguard.models.neural.settings import BACKBONES, NeuralSettings
from fpguard.workflows.scorer import load_scorer

ENSEMBLE = "ensemble"  # the default surrogate, which takes seconds to train wherever it is needed

Files = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
Ablation = Literal["margin-only", "native-sft", "style-reward-rl", "authormist-t"]

_TAKEN_NAMES = re.compile(r"student(-.*)?|style-reward-rl|authormist-t")


class Data(Settings):
    build: str | None = None  # a corpus recipe, whose output holds the files named here
    sample: bool = False
    texts: Files = ()  # one corpus, which the pipeline splits
    attacker: Files = ()
    dev: Files = ()  # the attacker's; by default a tenth of `attacker`
    defender: Files = ()
    test: Files = ()
    documents: Files = ()
    test_documents: PositiveInt | None = None  # for each domain

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        parts = self.attacker, self.defender, self.test
        if self.sample + bool(self.texts) + any((*parts, self.dev)) != 1 or any((*parts, self.dev)) != all(
            parts
        ):
            raise ValueError("give `attacker`, `defender` and `test`, or else `texts`, or else `sample`")
        if self.sample and (self.build or self.documents):
            raise ValueError("the sample corpus is complete, so remove `build` and `documents`")
        return self


def _check_archs(archs: Sequence[str], also: list[str], neural: NeuralSettings | None) -> None:
    known = [*also, *RECIPES, *BACKBONES]
    if unknown := set(archs) - set(known):
        raise ValueError(f"there is no architecture {min(unknown)!r}. Choose from {', '.join(known)}")
    count = len(BACKBONES.keys() & set(archs))
    if neural and not count:
        raise ValueError("`neural` has no effect on linear models, so remove it")
    if neural and neural.model and count > 1:
        raise ValueError("one `neural.model` cannot serve several architectures")


class Surrogate(Settings):
    arch: str = ENSEMBLE
    extra: Files = ()  # texts of more labels, such as human, which are never a source or a target
    neural: NeuralSettings | None = None

    @model_validator(mode="after")
    def _known(self) -> Self:
        _check_archs([self.arch], [ENSEMBLE], self.neural)
        return self


class Evaluators(Settings):
    archs: tuple[str, ...] = Field(default=PAPER_SUITE, min_length=1)
    pooled: bool = False
    neural: NeuralSettings | None = None

    @model_validator(mode="after")
    def _known(self) -> Self:
        _check_archs(self.archs, [], self.neural)
        return self


class Attack(AttackSettings):
    @model_validator(mode="after")
    def _fits_a_pipeline(self) -> Self:
        if len(self.method) > 1 or "student" in self.method:
            raise ValueError("name one method, other than student")
        if self.surrogate:
            raise ValueError("the pipeline trains the surrogate, so remove `surrogate`")
        self.check_tables()
        return self


class Teacher(Attack):
    method: tuple[Literal["teacher", "edits"], ...] = ("teacher",)
    documents: PositiveInt | None = None  # for each domain
    bank_domain: str | None = None

    def uses(self, setting: str) -> bool:
        return setting in ("documents", "bank_domain") or super().uses(setting)

    @property
    def builds_bank(self) -> bool:
        return self.uses("teacher") and "bank" not in self.teacher and self.teacher.get("operators", True)

    @model_validator(mode="after")
    def _domain_has_a_bank(self) -> Self:
        if self.bank_domain and not self.builds_bank:
            raise ValueError("this Teacher builds no bank, so remove `bank_domain`")
        return self


class Student(StudentSettings):
    model: str = Field(min_length=1)
    generator: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _can_generate(self) -> Self:
        if given := {"model", "adapter"} & self.generator.keys():
            raise ValueError(f"the pipeline sets `generator.{min(given)}`, so remove it")
        GeneratorSettings.parse({**self.generator, "model": self.model, "adapter": "."}, "student.generator")
        return self


class Scoring(Settings):
    faithfulness: str = "facts"
    model: str | None = None
    generator: dict[str, Any] = Field(default_factory=dict)  # for the LLM judge

    @property
    def checkpoints(self) -> list[str]:
        """Its model, unless a server runs that."""
        return [self.model] if self.model and not self.generator.get("base_url") else []

    def load(self) -> Faithfulness:
        return load_scorer(self.faithfulness, self.model, self.generator)


class Audit(Settings):
    faithfulness: str = "facts"
    faithfulness_model: str | None = None
    judge: dict[str, Any] = Field(default_factory=dict)

    @property
    def scoring(self) -> Scoring:
        return Scoring(faithfulness=self.faithfulness, model=self.faithfulness_model, generator=self.judge)


class Adapt(Settings):
    """A new source author's texts. It never becomes a target, or a label of the surrogate."""

    attacker: Files = Field(min_length=1)
    defender: Files = Field(min_length=1)
    test: Files = Field(min_length=1)
    mix: float = Field(default=0, ge=0)  # original pairs for each new one
    dpo: DpoSettings = Field(default={}, validate_default=True)

    @field_validator("dpo", mode="before")
    @classmethod
    def _gentler(cls, values: Any) -> Any:
        return {"learning_rate": 2e-6, "beta": 0.05, **values} if isinstance(values, Mapping) else values


class Recipe(Settings):
    seed: int = Field(default=0, ge=0, lt=2**32)
    processes: PositiveInt = 1  # for each stage that trains a neural model
    ablations: tuple[Ablation, ...] = ()
    data: Data
    surrogate: Surrogate = Surrogate()
    teacher: Teacher
    student: Student
    lora: LoraSettings = LoraSettings()
    sft: SftSettings = SftSettings()
    dpo: DpoSettings = DpoSettings()
    grpo: GrpoSettings = GrpoSettings()
    judge: Scoring = Scoring()
    adapt: Adapt | None = None
    attacks: dict[str, Attack] = Field(default_factory=dict)
    evaluators: Evaluators = Evaluators()
    audit: Audit = Audit()

    @model_validator(mode="before")
    @classmethod
    def _attacks_inherit(cls, values: Any) -> Any:
        attacks, teacher = values.get("attacks"), values.get("teacher")
        if not isinstance(attacks, dict) or not isinstance(teacher, dict):
            return values
        return {**values, "attacks": {name: _inherit(name, own, teacher) for name, own in attacks.items()}}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, attack in self.attacks.items():
            if not re.fullmatch("[a-z0-9-]{1,60}", name) or _TAKEN_NAMES.fullmatch(name):
                raise ValueError(f"give `attacks.{name}` a name of its own, of a-z, 0-9 and hyphens")
            if attack.rounds > 1:
                raise ValueError(f"`attacks.{name}` runs for one round. Use `attack run` for more")
        trainers = {"sft": self.sft, "dpo": self.dpo, "adapt.dpo": self.adapt and self.adapt.dpo}
        shares = {name: (one.batch_size, one.micro_batch) for name, one in trainers.items() if one}
        for name, (rows, each) in {**shares, "grpo": (self.grpo.batch_size, 1)}.items():
            if rows % (each * self.processes):
                raise ValueError(f"make `{name}.batch_size` a multiple of {each * self.processes}")
        return self


def _inherit(name: str, own: Any, teacher: Mapping[str, Any]) -> Any:
    """By default an attack's name is its method, and it shares the Teacher's model and settings."""
    if not isinstance(own, dict):
        return own
    own = {"method": name, **own}
    if "model" not in own and own["method"] not in ("edits", "unicode", "dipper", "tinystyler"):
        own = {**{key: teacher[key] for key in ("model", "generator") if key in teacher}, **own}
    if own["method"] == "teacher" and all(isinstance(one.get("teacher", {}), dict) for one in (own, teacher)):
        shared = {key: value for key, value in teacher.get("teacher", {}).items() if key != "building"}
        own["teacher"] = {**shared, **own.get("teacher", {})}
    return own
