"""The attack methods by name, and the settings that choose among them."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from fpguard.attack import builders
from fpguard.attack.rewriter import Rewriter
from fpguard.base.settings import Settings
from fpguard.corpus.records import Text
from fpguard.models.attributor import Attributor

# By name, so that only the chosen methods' modules are imported.
_TABLES = {
    "generator": "fpguard.models.generators.settings:GeneratorSettings",
    "teacher": "fpguard.attack.teacher.settings:TeacherSettings",
    "student": "fpguard.attack.student.settings:StudentSettings",
    "prompted": "fpguard.attack.baselines.prompted:PromptedSettings",
    "dipper": "fpguard.models.dipper:DipperSettings",
    "tinystyler": "fpguard.models.tinystyler:TinyStylerSettings",
}


class AttackSettings(Settings):
    method: tuple[str, ...] = Field(("edits",), min_length=1)  # one name, or several
    rounds: int = Field(1, ge=1, le=100)
    model: str | None = None
    surrogate: str | None = None  # None: trained on the attacker's corpus
    seed: int = Field(0, ge=0)
    # Each table is checked by the settings class of the code that reads it.
    generator: dict[str, Any] = Field(default_factory=dict)
    teacher: dict[str, Any] = Field(default_factory=dict)
    student: dict[str, Any] = Field(default_factory=dict)
    prompted: dict[str, Any] = Field(default_factory=dict)
    dipper: dict[str, Any] = Field(default_factory=dict)
    tinystyler: dict[str, Any] = Field(default_factory=dict)

    def uses(self, setting: str) -> bool:
        """Whether any chosen method reads `setting`."""
        return setting in ("method", "rounds") or any(setting in METHODS[name].uses for name in self.method)

    def seeded(self, seed: int) -> Self:
        """With the seed of the job that runs it, unless it has its own or needs none."""
        unset = self.uses("seed") and "seed" not in self.model_fields_set
        return self.model_copy(update={"seed": seed}) if unset else self

    def check_tables(self) -> None:
        """Refuse now what building the methods would refuse, without loading a model."""
        for table in _TABLES:
            if self.uses(table):
                self.table(table)

    def table(self, name: str) -> Any:
        """One of the tables, as the settings class of the code that reads it."""
        settings_class = pkgutil.resolve_name(_TABLES[name])
        shared = {"model": self.model, "seed": self.seed}
        added = {key: shared[key] for key in shared.keys() & settings_class.model_fields if shared[key]}
        title = f"{settings_class.__name__.removesuffix('Settings')} settings"
        return settings_class.parse({**getattr(self, name), **added}, title)

    def checkpoints(self) -> list[str]:
        """The rewriting models that these methods load, which a served one is not."""
        own = [table for table in ("dipper", "tinystyler") if self.uses(table)]
        is_local = self.uses("generator") and self.model and not self.generator.get("base_url")
        return [self.table(table).model for table in own] + ([str(self.model)] if is_local else [])

    @field_validator("method", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("method")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in METHODS:
                raise ValueError(f"there is no method {name!r}. Choose from {', '.join(METHODS)}")
        return tuple(dict.fromkeys(names))

    @model_validator(mode="after")
    def _nothing_ignored_or_missing(self) -> Self:
        chosen = " or ".join(self.method)
        for setting, value in self.model_dump(exclude_defaults=True).items():
            if not self.uses(setting):
                shown = f"{setting}.{next(iter(value))}" if isinstance(value, dict) else setting
                users = ", ".join(name for name, method in METHODS.items() if setting in method.uses)
                raise ValueError(f"`{shown}` has no effect on {chosen}. Drop it, or choose from {users}")
        for table in ("generator", "teacher", "dipper", "tinystyler"):
            for setting in {"model", "seed"} & getattr(self, table).keys():
                raise ValueError(f"set `{setting}` instead of `{table}.{setting}`")
        if "student" in self.method:
            if not self.generator.get("adapter"):
                raise ValueError("the Student needs its adapter. Name one with --adapter")
            if any("generator" in METHODS[name].uses for name in self.method if name != "student"):
                raise ValueError("the Student's adapter would change the other methods. Run it on its own")
        elif self.uses("generator") and not self.model:
            raise ValueError("this attack needs a chat model. Name one with --model")
        if self.model and sum(map(self.uses, ("generator", "dipper", "tinystyler"))) > 1:
            raise ValueError("one `model` cannot serve these methods. Run them one at a time")
        return self


@dataclass(frozen=True)
class Method:
    build: Callable[[builders.Parts], Rewriter]
    uses: tuple[str, ...] = ()  # the fields of `AttackSettings` that it reads


_PROMPTED = ("model", "generator", "prompted")

METHODS = {
    "edits": Method(builders.edits, ("surrogate",)),
    "unicode": Method(builders.unicode),
    "teacher": Method(builders.teacher, ("model", "generator", "surrogate", "teacher", "seed")),
    "student": Method(builders.student, ("model", "generator", "student")),
    "zero-shot": Method(partial(builders.prompted, "zero-shot"), _PROMPTED),
    "augmented-zero-shot": Method(partial(builders.prompted, "augmented-zero-shot"), _PROMPTED),
    "five-shot": Method(partial(builders.prompted, "five-shot"), (*_PROMPTED, "seed")),
    "planner": Method(partial(builders.prompted, "planner"), (*_PROMPTED, "seed")),
    "dipper": Method(builders.dipper, ("model", "dipper", "seed")),
    "tinystyler": Method(builders.tinystyler, ("model", "tinystyler", "seed")),
}


def build_rewriters(
    settings: AttackSettings, corpus: Sequence[Text], surrogate: Attributor | None = None
) -> list[Rewriter]:
    """One rewriter for each chosen method. They share one generator, and `surrogate` or the settings' own."""
    parts = builders.Parts(settings, corpus, surrogate)
    return [METHODS[name].build(parts) for name in settings.method]
