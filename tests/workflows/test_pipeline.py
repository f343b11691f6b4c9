import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from fpguard.attack.student.examples import read_pairs
from fpguard.base.errors import InputError
from fpguard.base.files import own_folder
from fpguard.corpus.reading import read_rewrites, read_texts
from fpguard.models.generators.protocol import Message
from fpguard.workflows.pipeline import running
from fpguard.workflows.pipeline.costs import read_costs
from fpguard.workflows.pipeline.data import some_documents
from fpguard.workflows.pipeline.plan import Plan
from fpguard.workflows.pipeline.recipe import Recipe
from fpguard.workflows.pipeline.running import run_pipeline
from tests.chat_server import chat_server, completion
from tests.student_fakes import save_backbone
from tests.synthetic import AUTHORS, make_corpus, save
from tests.teacher_fakes import large_model

RECIPE = """
sft = {{ max_steps = 2, batch_size = 2, dev_texts = 1, learning_rate = 0.01 }}
dpo = {{ max_steps = 1, batch_size = 2, dev_texts = 1 }}
grpo = {{ max_steps = 1, batch_size = 2, dev_texts = 1, max_tokens = 8 }}
student = {{ model = "{model}", max_tokens = 8 }}
teacher = {{ method = "edits", documents = 3 }}
evaluators.archs = ["tfidf"]

[data]
attacker = "attacker.jsonl"
defender = "defender.jsonl"
test = "test.jsonl"
test_documents = 2
"""
STUDENTS = ["rewrite-student", "rewrite-student-sft", "rewrite-student-dpo"]
STAGES = ["split", "teacher", "pairs", "sft", "dpo", "grpo", *STUDENTS, "evaluators", "audit"]


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    for seed, (part, count) in enumerate({"attacker": 20, "defender": 20, "test": 4}.items()):
        texts = make_corpus(count, seed)
        save(folder / f"{part}.jsonl", texts)
        new = [replace(t, author="delta", text=f"In short: {t.text}") for t in texts if t.author == "alpha"]
        save(folder / f"delta-{part}.jsonl", new)
    (folder / "recipe.toml").write_text(RECIPE.format(model=save_backbone(folder / "model")))
    return folder / "recipe.toml"


def in_this_process(patch):
    """Each process would spend ten seconds on imports."""
    patch.setattr(running, "_run", lambda stage, _processes: stage.perform())


@pytest.fixture(scope="module")
def finished(recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished") / "run"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FPGUARD_CACHE", str(out.with_name("cache")))
        in_this_process(patch)
        run_pipeline(recipe, out)
    return out


@pytest.fixture
def copy(finished, tmp_path, monkeypatch):
    in_this_process(monkeypatch)
    return shutil.copytree(finished, tmp_path / "moved")


def those(outcomes, state):
    return [one.cost.name for one in outcomes if one.state == state]


def attacks_of(run):
    return set(json.loads((run / "summary.json").read_text())["attacks"])


def test_a_finished_pipeline_is_skipped_and_keeps_its_costs(recipe, copy, cli):
    assert attacks_of(copy / "audit") == {"student", "student-sft", "student-dpo"}
    costs = read_costs(copy)
    assert [cost.name for cost in costs] == STAGES and all(cost.wall_seconds > 0 for cost in costs)
    assert {cost.name: cost.items for cost in costs if cost.items} == {
        "teacher": 18,
        **dict.fromkeys(STUDENTS, 12),
    }
    again = cli("attack", "pipeline", recipe, "--out", copy)
    assert again.code == 0 and again.out.count("up to date") == len(STAGES) and "student-dpo" in again.out
    assert read_costs(copy) == costs


def test_a_stage_that_finds_its_adapter_still_good_keeps_the_cost_of_training_it(recipe, copy):
    costs = read_costs(copy)
    with (copy / "split" / "dev.jsonl").open("a") as texts:
        texts.write("\n")  # another file, of the same texts
    assert those(run_pipeline(recipe, copy), "ran") == ["sft", "dpo", "grpo"]
    assert read_costs(copy) == costs

    run_pipeline(recipe, copy, changes={"sft": {"max_steps": 1}}, stop_after="sft")
    assert read_costs(copy)[-1] != costs[STAGES.index("sft")]


def test_an_edit_is_set_against_the_same_texts_edit_for_another_target(finished):
    edits = {(r.original, r.target): r.text for r in read_rewrites(finished / "teacher" / "rewrites.jsonl")}
    pairs = read_pairs(finished / "pairs", "dpo")
    assert len(pairs) > 6
    for pair in pairs:
        [other] = set(AUTHORS) - {pair.request.source, pair.request.target}
        assert [pair.chosen, pair.rejected] == [
            edits[pair.request.text, t] for t in (pair.request.target, other)
        ]


@pytest.mark.parametrize(
    ("changes", "runs"),
    [
        ({"dpo": {"beta": 0.2}}, ["dpo"]),
        ({"lora": {"rank": 2}}, ["sft"]),
        ({"sft": {"edit_weight": 2}}, ["sft"]),
        ({"teacher": {"documents": 4}}, ["teacher"]),
        ({"student": {"generator": {"beams": 2}}}, STUDENTS),
        ({"evaluators": {"archs": ["stylo"]}}, ["evaluators"]),
        ({"processes": 2}, []),
    ],
)
def test_a_dry_run_names_what_a_setting_changes(recipe, finished, changes, runs):
    before = {path: path.stat().st_mtime_ns for path in finished.rglob("*")}
    assert those(run_pipeline(recipe, finished, changes=changes, dry_run=True), "runs") == runs
    assert before == {path: path.stat().st_mtime_ns for path in finished.rglob("*")}


def test_only_what_depends_on_a_change_is_run_again(recipe, copy, tmp_path):
    changes = {"dpo": {"learning_rate": 0.01}, "grpo": {"reward": "margin"}}
    ran = those(run_pipeline(recipe, copy, changes=changes, stop_after="rewrite-student-dpo"), "ran")
    assert ran == ["dpo", "grpo", "rewrite-student", "rewrite-student-dpo"]
    assert not json.loads((copy / "pipeline.json").read_text())["finished"]

    data = shutil.copytree(recipe.parent, tmp_path / "data")
    save(data / "test.jsonl", make_corpus(2, seed=9))
    assert those(run_pipeline(recipe, copy, data=data, changes=changes), "ran") == [
        "split",
        *STUDENTS,
        "audit",
    ]

    shutil.rmtree(copy / "pairs")
    assert those(run_pipeline(recipe, copy, data=data, changes=changes), "ran") == ["pairs"]


def test_the_teacher_the_ablations_and_a_new_source(recipe, copy, tmp_path):
    def answer(body):
        return completion(large_model([Message(**message) for message in body["messages"]]))

    with chat_server(answer) as server:
        calls = {"calls": "packed", "examples": 0, "building": {"wording": "statistics", "dev_texts": 0}}
        teacher = {
            "method": "teacher",
            "model": "big",
            "generator": {"base_url": server.url},
            "teacher": calls,
        }
        files = {part: f"delta-{part}.jsonl" for part in ("attacker", "defender", "test")}
        changes = {
            "teacher": teacher,
            "surrogate": {"arch": "tfidf"},
            "evaluators": {"archs": ["tfidf", "stylo"]},
            "ablations": ["margin-only", "native-sft", "style-reward-rl"],
            "attacks": {"teacher-first": {"method": "teacher", "teacher": {"selection": "first"}}},
            "adapt": {**files, "mix": 0.5, "dpo": {"max_steps": 1, "batch_size": 2, "dev_texts": 1}},
        }
        run_pipeline(recipe, copy, changes=changes)
    ablations = {"student-margin-only", "student-native-sft", "style-reward-rl", "teacher-first"}
    assert attacks_of(copy / "audit") == {
        "student",
        "student-sft",
        "student-dpo",
        "student-adapted",
        *ablations,
    }
    assert attacks_of(copy / "adapt-audit") == {"student", "student-adapted"}
    student = json.loads((copy / "audit" / "summary.json").read_text())["attacks"]["student"]
    assert student["asr_without_surrogate_arch"]["value"] == student["evaluators"]["stylo"]["asr"]["value"]
    first = read_rewrites(copy / "rewrite-teacher-first" / "rewrites.jsonl")
    assert all(" wrote " in row.text for row in first)

    for stage in ("adapt-teacher", "adapt-rewrite-student-adapted"):
        rows = read_rewrites(copy / stage / "rewrites.jsonl")
        assert {(row.source, row.target) for row in rows} == {("delta", target) for target in AUTHORS}
    labels = [
        json.loads((copy / b / "manifest.json").read_text())["labels"]
        for b in ("surrogate", "adapt-evaluators/tfidf")
    ]
    assert ["delta" in own for own in labels] == [False, True]
    new = len((copy / "adapt-pairs" / "dpo-train.jsonl").read_text().splitlines())
    assert json.loads((copy / "adapt" / "training.json").read_text())["rows"] == new + round(new / 2)


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("sft.rate=1", "`sft.rate` is not a known key"),
        ("student.model=/no/such/model", "Cannot load /no/such/model"),
        ("student.generator.fp8=true", "needs the vllm back end"),
        ("data.test=attacker.jsonl", "the attacker"),
        ("data.defender=attacker.jsonl", "The attacker and the defender share texts"),
        ("data.dev=attacker.jsonl", "in both `attacker` and `dev`"),
        ("data.test=delta-test.jsonl", "no usable text by delta"),
        ("data.test=missing.jsonl", "--data"),
        ("data.sample=true", "or else `sample`"),
        ("processes=3", "a multiple of 3"),
        ("teacher.bank_domain=news", "builds no bank"),
        ("attacks.zero-shot.prompted.max_tokens=0", "needs a chat model"),
        ('attacks."../up".method=edits', "attacks"),
        ("evaluators.neural.epochs=1", "no effect on linear models"),
        ("judge.faithfulness=judge", "exactly one language model"),
    ],
)
def test_a_dry_run_refuses_a_faulty_recipe(recipe, tmp_path, cli, setting, problem):
    result = cli("attack", "pipeline", recipe, "--out", tmp_path / "out", "--dry-run", "--set", setting)
    assert result.code == 2 and problem in result.err and "Traceback" not in result.err
    assert not (tmp_path / "out").exists()


def test_the_audits_judge_can_be_served(recipe, copy):
    with chat_server(lambda _body: completion("no verdict")) as server:
        audit = {"faithfulness": "judge", "faithfulness_model": "big", "judge": {"base_url": server.url}}
        assert those(run_pipeline(recipe, copy, changes={"audit": audit}), "ran") == ["audit"]
    assert "judge" in json.loads((copy / "audit" / "run.json").read_text())["scorer"]["name"]


def test_models_that_are_bare_files_of_weights_pass_the_check(recipe, tmp_path, monkeypatch):
    def fetch(name, filename):
        assert (name, filename) == ("tinystyler/tinystyler", "tinystyler_model_weights.pt")
        return recipe

    monkeypatch.setattr(running.hub, "fetch_file", fetch)
    monkeypatch.setattr(running.AlignScore, "__init__", lambda self, size: setattr(self, "identity", size))
    changes = {
        "attacks": {"tinystyler": {}},
        "judge": {"faithfulness": "alignscore", "model": "base"},
        "audit": {"faithfulness": "alignscore", "faithfulness_model": "large"},
    }
    assert "rewrite-tinystyler" in those(
        run_pipeline(recipe, tmp_path, changes=changes, dry_run=True), "runs"
    )


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_foreign_folder_is_left_alone(recipe, tmp_path, dry_run):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not a pipeline folder"):
        run_pipeline(recipe, tmp_path, dry_run=dry_run)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(("table", "can_steer"), [({}, True), ({"examples": 3}, False)])
def test_a_bank_is_filtered_by_steering_only_if_its_teacher_may_steer(tmp_path, table, can_steer):
    teacher = {"model": "m", "teacher": table}
    recipe = Recipe.parse({"data": {"sample": True}, "teacher": teacher, "student": {"model": "m"}})
    [bank] = [stage for stage in Plan(recipe, tmp_path, tmp_path).stages if stage.name == "bank"]
    assert bank.settings[0].table("teacher").can_steer == can_steer


def test_samples_of_documents_nest_and_cover_each_domain():
    texts = make_corpus(9)[1:] + make_corpus(9, seed=1, domain="wiki")
    few, more = some_documents(texts, 2), some_documents(texts, 8)
    assert len(few) == 12 and len(more) == 48 and set(few) < set(more)
    assert some_documents(texts, None) == texts


@pytest.mark.parametrize("name", ["cpu", "smoke"])
def test_the_shipped_recipes_are_valid(name):
    assert "SmolLM2" in Recipe.from_toml(Path(__file__).parents[2] / "attack" / f"{name}.toml").student.model


def wait_for(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.1)
    raise TimeoutError


def is_free(folder):
    try:
        with own_folder(folder, "student"):
            return True
    except InputError:
        return False


def test_a_killed_pipeline_takes_its_two_trainers_along_and_resumes(recipe, copy):
    options = [
        "--out",
        copy,
        "--set",
        "processes=2",
        "--set",
        "sft.max_steps=25",
        "--set",
        "sft.save_every=5",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "fpguard", "attack", "pipeline", recipe, *options]
    ) as parent:
        wait_for(lambda: parent.poll() is not None or any(copy.glob("sft/checkpoints/*/*/whole")))
        parent.send_signal(signal.SIGKILL)
    wait_for(lambda: is_free(copy / "sft"))
    assert not (copy / "sft" / "training.json").exists(), "a trainer outlived the pipeline"
    assert len({path.name for path in copy.glob("sft/checkpoints/*/checkpoint-5/rng_state_*")}) == 2
    spent = json.loads((copy / "stages" / "sft.json").read_text())["cost"]["wall_seconds"]

    changes = {"sft": {"max_steps": 25, "save_every": 5}}
    outcomes = run_pipeline(recipe, copy, changes=changes, stop_after="sft")
    assert those(outcomes, "ran") == ["sft"] and outcomes[-1].cost.wall_seconds > spent
    assert [row["step"] for row in json.loads((copy / "sft" / "training.json").read_text())["log"]] == [
        *range(1, 26)
    ]


TWO_STAGES = """
import json, sys, torch
from fpguard.cli.app import app
from fpguard.models import hardware
hardware.best_dtype = lambda: torch.float32
for command in json.loads(sys.argv[1]):
    app(command, standalone_mode=False)
"""


def test_two_processes_train_as_one_does(finished, tmp_path, cli, monkeypatch):
    def commands(out):
        shared = ["--adapter", finished / "sft/adapter", "--set", "batch_size=2", "--set", "max_steps=2"]
        reward = [
            "--corpus",
            finished / "split/attacker.jsonl",
            "--set",
            "reward=margin",
            "--set",
            "max_tokens=8",
        ]
        stages = {"dpo": [finished / "pairs"], "grpo": reward}
        return [
            [*map(str, ["attack", name, *own, *shared, "--out", out / name])] for name, own in stages.items()
        ]

    (tmp_path / "script.py").write_text(TWO_STAGES)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    script = [tmp_path / "script.py", json.dumps(commands(tmp_path / "two"))]
    subprocess.run([*launcher, *script], check=True, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    monkeypatch.setattr("fpguard.models.hardware.best_dtype", lambda: torch.float32)
    assert [cli(*command).code for command in commands(tmp_path / "one")] == [0, 0]

    def vector(folder):
        tensors = load_file(folder / "adapter" / "adapter_model.safetensors")
        return torch.cat([tensors[name].flatten() for name in sorted(tensors)])

    for stage in ("dpo", "grpo"):
        one, two = (vector(tmp_path / count / stage) - vector(finished / "sft") for count in ("one", "two"))
        assert (one - two).norm() < 0.02 * one.norm()


def test_a_student_needs_only_its_adapter(recipe, finished, tmp_path, cli):
    def attack(*options, corpus="attacker.jsonl"):
        texts = finished / "split" / "test.jsonl"
        known = [part for name in corpus.split() for part in ("--corpus", recipe.with_name(name))]
        return cli(
            "attack", "run", texts, *known, "--out", tmp_path / "out.jsonl", "--method", "student", *options
        )

    adapter = shutil.copytree(finished / "grpo" / "adapter", tmp_path / "adapter")
    assert attack("--adapter", adapter, "--set", "student.max_tokens=8").code == 0
    assert read_rewrites(tmp_path / "out.jsonl") == read_rewrites(
        finished / "rewrite-student" / "rewrites.jsonl"
    )

    assert "needs its adapter" in attack().err
    assert "has no effect on student" in attack("--adapter", adapter, "--surrogate", "x").err
    assert "has no student.json" in attack("--adapter", finished / "grpo").err
    assert (
        "never learnt to write like delta"
        in attack("--adapter", adapter, corpus="attacker.jsonl delta-attacker.jsonl").err
    )
    (adapter / "adapter_model.safetensors").write_bytes(b"broken")
    assert "is damaged" in attack("--adapter", adapter).err


def test_the_stage_commands_ignore_nothing(finished, tmp_path, cli):
    pairs = shutil.copytree(finished / "pairs", tmp_path / "pairs")
    start = ["--adapter", finished / "sft" / "adapter", "--out", tmp_path / "out"]
    dev = ["--dev", finished / "split" / "dev.jsonl"]
    for arguments, problem in [
        (["sft", pairs, "--out", tmp_path / "out"], "name the backbone"),
        (["sft", pairs, *start, "--set", "beta=1"], "`beta` is not a known key"),
        (["sft", pairs, *start, "--set", "lora.rank=2"], "keeps its shape"),
        (["dpo", pairs, *start, "--surrogate", "x"], "only serves to choose a checkpoint"),
        (["dpo", pairs, *start, *dev], "Name one with --surrogate or --corpus"),
        (["dpo", *start], "nothing to learn from"),
        (["dpo", tmp_path, *start], "not a whole folder of pairs"),
        (["grpo", pairs, *start], "takes no pairs"),
    ]:
        result = cli("attack", *arguments)
        assert result.code == 2 and problem in result.err, arguments

    known = ["--corpus", finished / "split" / "attacker.jsonl"]
    quick = ["--set", "max_steps=1", "--set", "batch_size=2", "--set", "student.max_tokens=4"]
    assert "Faithful hits" in cli("attack", "sft", *known, *start, *dev, *quick).out  # Native-SFT
    native = json.loads((tmp_path / "out" / "training.json").read_text())["rows"]
    assert native == 2 * len(read_texts(known[1]))

    with (pairs / "dpo-train.jsonl").open("a") as file:
        file.write("{}\n")
    assert "has changed since it was written" in cli("attack", "dpo", pairs, *start).err
