"""Check a recipe, and run those of its stages that are not up to date."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from fpguard.base.errors import FpguardError, InputError, require_extra
from fpguard.base.files import StrPath, hash_file, own_folder, write_json
from fpguard.base.progress import step
from fpguard.base.settings import overlaid, read_toml
from fpguard.models import hub, tinystyler
from fpguard.models.faithfulness.alignscore import AlignScore
from fpguard.models.generators.tokens import Codec
from fpguard.workflows.pipeline.costs import SUMMARY, StageCost, Summary
from fpguard.workflows.pipeline.data import split_corpus
from fpguard.workflows.pipeline.plan import Plan
from fpguard.workflows.pipeline.recipe import Recipe
from fpguard.workflows.pipeline.stage import Stage

_ORDERS = "recipe.json"  # what a stage's own process reads


@dataclass(frozen=True)
class Outcome:
    """`waits`: it runs if the stages before it change its inputs."""

    state: Literal["ran", "up to date", "runs", "waits"]
    cost: StageCost


def run_pipeline(
    recipe: StrPath,
    out: StrPath,
    *,
    data: StrPath | None = None,
    changes: Mapping[str, Any] | None = None,
    stop_after: str | None = None,
    dry_run: bool = False,
) -> list[Outcome]:
    """Run `recipe`, whose files lie in `data` or else beside it. `changes` are tables laid over the recipe's.

    The same call resumes. With `dry_run`, everything is checked, and nothing is run or written.
    """
    require_extra("attack", "peft", "trl")
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise InputError("The pipeline starts its own processes. Run it once, and set `processes`.")
    path, out = Path(recipe).resolve(), Path(out).resolve()
    tables = to_jsonable_python(overlaid(read_toml(recipe), changes or {}))
    orders = {"recipe": tables, "origin": str(path), "data": data and str(Path(data).resolve())}
    settings, folder, stages = _plan(orders, out)
    names = [stage.name for stage in stages]
    if stop_after not in (None, *names):
        raise InputError(f"This recipe has no stage {stop_after}. Its stages are {', '.join(names)}.")
    wanted = stages[: names.index(stop_after) + 1] if stop_after else stages
    with step("Checking the recipe"):
        _check_files(stages, out)
        identities = _check_models(settings, stages)
    if dry_run:
        if stages[0].name == "split":
            split_corpus(settings, folder)
        if out.is_file() or (any(out.glob("*")) and not (out / _ORDERS).exists()):
            with own_folder(out, "pipeline"):  # which refuses it
                pass
        return _foresee(wanted, identities)

    outcomes: list[Outcome] = []
    with own_folder(out, "pipeline"):
        write_json(out / _ORDERS, orders)
        for stage in wanted:
            _summarise(out, outcomes, finished=False)
            key = stage.key(identities)
            if not (was_done := stage.is_done(key)):
                with stage.attempt(key), step(f"Stage {stage.name}"):
                    _run(stage, settings.processes)
            outcomes.append(Outcome("up to date" if was_done else "ran", stage.cost))
        _summarise(out, outcomes, finished=len(wanted) == len(stages))
    return outcomes


def serve_stage(out: Path, name: str) -> None:
    """What a stage's own process does. It ends with the pipeline's, even if that is killed."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    settings, _, stages = _plan(json.loads((out / _ORDERS).read_bytes()), out)
    [stage] = [stage for stage in stages if stage.name == name]
    stage.perform(settings.processes if stage.trains else 1)


def _plan(orders: Mapping[str, Any], out: Path) -> tuple[Recipe, Path, list[Stage]]:
    """The recipe, the folder of its files, and its stages."""
    origin = Path(orders["origin"])
    recipe = Recipe.parse(orders["recipe"], str(origin))
    if orders["data"] and recipe.data.sample and not recipe.adapt and not recipe.surrogate.extra:
        raise InputError("--data has no effect on a recipe that uses the sample corpus. Leave it out.")
    first = (
        [_corpus(origin.parent / recipe.data.build, out)] if recipe.data.build and not orders["data"] else []
    )
    folder = first[0].folder if first else Path(orders["data"] or origin.parent)
    return recipe, folder, first + Plan(recipe, folder, out).stages


def _corpus(path: Path, out: Path) -> Stage:
    from fpguard.workflows.public import CorpusRecipe, build_corpus

    def build() -> None:
        build_corpus(path, out / "corpus")

    recipe = CorpusRecipe.from_toml(path)
    files = [file for files in recipe.files(path.parent).values() for file in files]
    return Stage(out / "corpus", ["documents.jsonl"], build, recipe, files)


def _check_files(stages: list[Stage], out: Path) -> None:
    made = [stage.folder for stage in stages]
    for number, stage in enumerate(stages):
        for path in stage.inputs:
            if any(map(path.is_relative_to, made[:number])):
                continue
            if path.resolve().is_relative_to(out):
                raise InputError(f"The input {path} lies in the output folder. Choose another output.")
            if not path.exists():
                advice = (
                    "Name the folder of the recipe's files with --data"
                    if stage.name == "split"
                    else "Correct it"
                )
                raise InputError(f"{path}, which the stage {stage.name} reads, does not exist. {advice}.")


def _check_models(recipe: Recipe, stages: list[Stage]) -> dict[str, str]:
    """Gives the identity of each. Only a faithfulness scorer's weights are loaded, and no server is asked."""
    writers: list[Any] = [recipe.teacher, recipe.student, recipe.judge, *recipe.attacks.values()]
    if any(writer.generator.get("backend") == "vllm" for writer in writers):
        require_extra("vllm", "vllm")
    Codec(recipe.student.model)
    scorers = [(scoring.model, scoring.load()) for scoring in (recipe.judge, recipe.audit.scoring)]
    # These two are bare files of weights, and no transformers checkpoints.
    known = {name: scorer.identity for name, scorer in scorers if isinstance(scorer, AlignScore)}
    for attack in recipe.attacks.values():
        if attack.uses("tinystyler"):
            name = attack.table("tinystyler").model
            known[name] = hash_file(hub.fetch_file(name, tinystyler.WEIGHTS))
    names = sorted({name for stage in stages for name in stage.models})
    return {name: known.get(name) or hub.checkpoint_identity(name) for name in names}


def _foresee(stages: list[Stage], identities: Mapping[str, str]) -> list[Outcome]:
    outcomes: list[Outcome] = []
    pending: list[Path] = []
    for stage in stages:
        waits = any(path.is_relative_to(folder) for path in stage.inputs for folder in pending)
        if not waits and stage.is_done(stage.key(identities)):
            outcomes.append(Outcome("up to date", stage.cost))
        else:
            pending.append(stage.folder)
            outcomes.append(
                Outcome("waits" if waits and stage.read() else "runs", StageCost(name=stage.name))
            )
    return outcomes


def _run(stage: Stage, processes: int) -> None:
    if not stage.needs_process:
        stage.perform()
        return
    launcher = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={processes}"]
    command = ["-m", "fpguard", "attack", "stage", str(stage.folder.parent), stage.name]
    shared = stage.trains and processes > 1
    with subprocess.Popen([sys.executable, *launcher * shared, *command], stdin=subprocess.PIPE) as child:
        if code := child.wait():
            cause = "was killed, perhaps for lack of memory" if code < 0 else "failed, for the reason above"
            raise FpguardError(f"The stage {stage.name} {cause}. The same command resumes.")


def _exit_with_parent() -> None:
    os.read(0, 1)  # the parent never writes, so this returns when its end of the pipe closes
    os._exit(2)


def _summarise(out: Path, outcomes: list[Outcome], finished: bool) -> None:
    write_json(out / SUMMARY, Summary(finished=finished, stages=[one.cost for one in outcomes]).model_dump())
