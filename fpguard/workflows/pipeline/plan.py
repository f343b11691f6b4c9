"""From a recipe to its stages, in order, each with just the settings and files that it depends on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fpguard.attack.methods import AttackSettings
from fpguard.attack.student.examples import Example, native_pairs, prompts_for, read_pairs
from fpguard.attack.student.job import ADAPTER, Job
from fpguard.attack.student.reward import Critic
from fpguard.attack.student.settings import GrpoSettings, StudentSettings, TrainingSettings
from fpguard.corpus.reading import read_texts
from fpguard.corpus.writing import write_parts
from fpguard.defend.suite import train_suite
from fpguard.defend.train import train_attributor
from fpguard.models.neural.settings import BACKBONES, NeuralSettings
from fpguard.workflows.audit import AuditSettings, run_audit
from fpguard.workflows.pipeline import work
from fpguard.workflows.pipeline.data import some_documents, source_files, split_corpus
from fpguard.workflows.pipeline.recipe import ENSEMBLE, Adapt, Recipe
from fpguard.workflows.pipeline.stage import Stage
from fpguard.workflows.student import train_student

_REWRITES = "rewrites.jsonl"
_REWARDS = {"margin-only": "margin-rank", "style-reward-rl": "margin", "authormist-t": "authormist"}


class Plan:
    """Each method adds a stage, and returns its output for later stages to read."""

    def __init__(self, recipe: Recipe, data: Path, out: Path) -> None:
        self._recipe, self._out = recipe, out
        self.stages: list[Stage] = []
        self._split(data)
        self._attacker = attacker = work.Attacker(self._part("attacker"), self._surrogate())

        self._bank = self._make_bank("bank", attacker)
        pairs = self._teach("", attacker, self._bank)
        sft = self._train(
            "sft", recipe.sft, None, partial(read_pairs, pairs, "sft"), [pairs / "sft-train.jsonl"]
        )
        dpo = self._train(
            "dpo", recipe.dpo, sft, partial(read_pairs, pairs, "dpo"), [pairs / "dpo-train.jsonl"]
        )
        grpo = self._train("grpo", recipe.grpo, dpo, self._prompts)
        students = {"student": grpo, "student-sft": sft, "student-dpo": dpo} | self._ablations(dpo)
        if recipe.adapt:
            students["student-adapted"] = self._adapt(recipe.adapt, grpo, pairs)

        rewrites = [self._decode("", name, adapter) for name, adapter in students.items()]
        for name, attack in recipe.attacks.items():
            rewrites.append(self._rewrite(f"rewrite-{name}", name, self._with_bank(attack, self._bank)))
        self._audit("", rewrites)
        if recipe.adapt:
            self._audit(
                "adapt-", [self._decode("adapt-", n, students[n]) for n in ("student", "student-adapted")]
            )

    def _add(
        self, name: str, outputs: Sequence[str], do: Callable[[Path], Any], *rest: Any, **more: Any
    ) -> Path:
        folder = self._out / name

        def count_of_rewrites() -> int | None:
            return result if isinstance(result := do(folder), int) else None

        self.stages.append(Stage(folder, outputs, count_of_rewrites, *rest, **more))
        return self.stages[-1].output

    def _part(self, name: str) -> Path:
        return self._out / "split" / f"{name}.jsonl"

    def _split(self, data: Path) -> None:
        recipe, files = self._recipe, source_files(self._recipe, data)
        sides = ["attacker", "dev", "defender", "test"]
        parts = [*sides, "surrogate", *(f"adapt-{side}" for side in sides if recipe.adapt)]
        self._add(
            "split",
            [self._part(part).name for part in parts],
            lambda out: write_parts(out, split_corpus(recipe, data)),
            [recipe.seed, recipe.data.test_documents, {role: len(paths) for role, paths in files.items()}],
            [path for paths in files.values() for path in paths],
        )

    def _surrogate(self) -> Path:
        chosen, seed, texts = self._recipe.surrogate, self._recipe.seed, self._part("surrogate")
        if chosen.arch == ENSEMBLE:
            return texts
        return self._add(
            "surrogate",
            ["manifest.json"],
            lambda out: train_attributor(texts, out, chosen.arch, seed=seed, neural=chosen.neural),
            [chosen.arch, chosen.neural, seed],
            [texts],
            models := _backbones([chosen.arch], chosen.neural),
            trains=bool(models),
        ).parent

    def _make_bank(self, name: str, attacker: work.Attacker) -> Path | None:
        teacher = self._recipe.teacher
        if not teacher.builds_bank:
            return None
        # Left to choose its calls, a Teacher that must retrieve never steers, so neither may its filter.
        chooses = teacher.teacher.get("calls", "auto") == "auto"
        keys = ("building", "calls", *(("examples", "embedding_model") if chooses else ()))
        table = {key: value for key, value in teacher.teacher.items() if key in keys}
        settings = self._seeded(teacher, teacher=table, rounds=1)
        return self._add(
            name,
            ["bank.json"],
            lambda out: work.make_bank(attacker, settings, teacher.bank_domain, out / "bank.json"),
            [settings, teacher.bank_domain],
            attacker.files,
            settings.checkpoints(),
            devices=settings.generator.get("tensor_parallel", 1),
        )

    def _teach(self, prefix: str, attacker: work.Attacker, bank: Path | None) -> Path:
        teacher, seed = self._recipe.teacher, self._recipe.seed
        settings = self._with_bank(teacher, bank)
        texts = self._part(f"{prefix}attacker")
        rewrites = self._rewrite(
            f"{prefix}teacher", settings.method[0], settings, attacker, texts, teacher.documents
        )
        return self._add(
            f"{prefix}pairs",
            ["manifest.json"],
            lambda out: work.make_pairs(attacker, rewrites, teacher.uses("teacher"), seed, out),
            seed,
            [rewrites, attacker.surrogate_source],
        ).parent

    def _train(
        self,
        name: str,
        settings: TrainingSettings,
        start: Path | None,
        examples: Callable[[], Sequence[Example]],
        sources: Sequence[Path] = (),
        dev: str = "dev",
        mix: float = 0,
    ) -> Path:
        recipe, attacker = self._recipe, self._attacker
        model, judge = recipe.student.model, recipe.judge

        def train(out: Path) -> None:
            critic = Critic(attacker.surrogate(), judge.load())
            job = Job(
                model, out, start or recipe.lora, critic, read_texts(self._part(dev)), decoding, recipe.seed
            )
            train_student(job, examples(), settings)

        decoding = StudentSettings(max_tokens=recipe.student.max_tokens)
        models = [model, *judge.checkpoints]
        if isinstance(settings, GrpoSettings) and settings.reward == "authormist":
            models.append(settings.bertscore_model)
        return self._add(
            name,
            [ADAPTER],
            train,
            [settings, None if start else recipe.lora, judge, decoding, recipe.seed, mix],
            [*sources, *attacker.files, self._part(dev), *filter(None, [start])],
            models,
            trains=True,
        )

    def _prompts(self) -> list[Example]:
        return prompts_for(self._attacker.texts(), self._attacker.targets())

    def _ablations(self, dpo: Path) -> dict[str, Path]:
        adapters = {}
        for name in dict.fromkeys(self._recipe.ablations):
            if name == "native-sft":
                adapter = self._train(
                    name, self._recipe.sft, None, lambda: native_pairs(self._attacker.texts())
                )
            else:
                settings = self._recipe.grpo.model_copy(update={"reward": _REWARDS[name]})
                adapter = self._train(name, settings, dpo if name == "margin-only" else None, self._prompts)
            adapters[f"student-{name}" if name in ("native-sft", "margin-only") else name] = adapter
        return adapters

    def _adapt(self, adapt: Adapt, student: Path, pairs: Path) -> Path:
        attacker = replace(self._attacker, new_source=self._part("adapt-attacker"))
        new = self._teach("adapt-", attacker, self._make_bank("adapt-bank", attacker))
        mixed = partial(work.mixed_pairs, new, pairs, adapt.mix, self._recipe.seed)
        return self._train("adapt", adapt.dpo, student, mixed, [new, pairs], "adapt-dev", adapt.mix)

    def _decode(self, prefix: str, name: str, adapter: Path) -> Path:
        student = self._recipe.student
        settings = AttackSettings(
            method=("student",),
            model=student.model,
            generator={**student.generator, "adapter": adapter},
            student={"max_tokens": student.max_tokens},
        )
        return self._rewrite(f"{prefix}rewrite-{name}", name, settings, texts=self._part(f"{prefix}test"))

    def _rewrite(
        self,
        stage: str,
        name: str,
        settings: AttackSettings,
        attacker: work.Attacker | None = None,
        texts: Path | None = None,
        documents: int | None = None,
    ) -> Path:
        who, source = attacker or self._attacker, texts or self._part("test")
        tables, files = settings.model_dump(), []
        for table, key in (("generator", "adapter"), ("teacher", "bank")):
            if key in tables[table]:  # known by its contents, so that the pipeline's folder may move
                files.append(Path(tables[table].pop(key)))
        return self._add(
            stage,
            [_REWRITES],
            lambda out: work.rewrite(
                who, settings, some_documents(read_texts(source), documents), name, out / _REWRITES
            ),
            [tables, documents],
            [source, *files, *(who.files if settings.uses("surrogate") else [who.corpus])],
            settings.checkpoints(),
            devices=settings.generator.get("tensor_parallel", 1),
        )

    def _audit(self, prefix: str, rewrites: list[Path]) -> None:
        chosen, audit, seed = self._recipe.evaluators, self._recipe.audit, self._recipe.seed
        members = {arch: chosen.neural if arch in BACKBONES else None for arch in chosen.archs}
        corpus = list(dict.fromkeys([self._part("defender"), self._part(f"{prefix}defender")]))
        suite = self._add(
            f"{prefix}evaluators",
            ["suite.json"],
            lambda out: train_suite(corpus, out, members, pooled=chosen.pooled, seed=seed),
            [chosen, seed],
            corpus,
            models := _backbones(chosen.archs, chosen.neural),
            trains=bool(models),
        ).parent
        texts, settings = self._part(f"{prefix}test"), AuditSettings(**audit.model_dump(), seed=seed)
        self._add(
            f"{prefix}audit",
            ["summary.json", "report.html"],
            lambda out: run_audit(
                suite, texts, out, settings, rewrites=work.rewrites_to_audit(self._attacker, rewrites)
            ),
            [audit, seed],
            [suite, texts, *rewrites],
            audit.scoring.checkpoints,
            loads_scorer=audit.faithfulness != "facts",
        )

    def _with_bank(self, attack: AttackSettings, bank: Path | None) -> AttackSettings:
        """An attack by the Teacher uses the pipeline's bank, unless it has other ideas about operators."""
        table = attack.teacher
        is_own = attack is not self._recipe.teacher and "building" in table
        if bank and attack.uses("teacher") and table.get("operators", True) and not is_own:
            table = {"bank": bank, **{key: value for key, value in table.items() if key != "building"}}
        return self._seeded(attack, teacher=table)

    def _seeded(self, attack: AttackSettings, **changes: Any) -> AttackSettings:
        values = attack.model_dump(include=set(AttackSettings.model_fields), exclude_unset=True)
        return AttackSettings(**{**values, "method": attack.method, **changes}).seeded(self._recipe.seed)


def _backbones(archs: Sequence[str], neural: NeuralSettings | None) -> list[str]:
    return [(neural and neural.model) or BACKBONES[arch] for arch in archs if arch in BACKBONES]
