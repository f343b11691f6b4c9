import json
import math
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, TrainingArguments

from fpguard.attack.rewriter import Request
from fpguard.attack.student import fitting, job
from fpguard.attack.student.examples import Example, native_pairs
from fpguard.attack.student.grpo import _Sampler
from fpguard.attack.student.imitation import departures
from fpguard.attack.student.job import Job
from fpguard.attack.student.reward import Critic
from fpguard.attack.student.rewriter import conversation
from fpguard.attack.student.settings import DpoSettings, GrpoSettings, LoraSettings, SftSettings
from fpguard.base.errors import InputError, ModelError
from fpguard.corpus.records import Text
from fpguard.models.generators.loading import GeneratorSettings, load_generator
from fpguard.models.generators.local.weights import with_adapter
from fpguard.models.generators.protocol import Decoding, Generation
from fpguard.models.generators.tokens import Codec
from fpguard.workflows.student import train_student
from tests.student_fakes import LengthSurrogate, Lenient, examples, save_backbone
from tests.tiny_models import ScriptedGenerator

CRITIC = Critic(LengthSurrogate(), Lenient())
QUICK = {"learning_rate": 0.01, "batch_size": 2, "max_steps": 4, "save_every": 2}
SETTINGS = {
    "sft": SftSettings(**QUICK),
    "dpo": DpoSettings(**QUICK),
    "grpo": GrpoSettings(**QUICK, max_tokens=12),
}


@pytest.fixture(scope="module", autouse=True)
def exact_arithmetic():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fpguard.models.hardware.best_dtype", lambda: torch.float32)
        patch.setattr("fpguard.models.hardware.device", lambda: torch.device("cpu"))
        yield


def train_all(model, folder):
    jobs, records, start = {}, {}, LoraSettings(rank=4)
    for stage, settings in SETTINGS.items():
        jobs[stage] = Job(model, folder / stage, start, CRITIC)
        records[stage] = train_student(jobs[stage], examples(), settings)
        start = folder / stage / "adapter"
    return jobs, records


@pytest.fixture(scope="module")
def trained(tmp_path_factory, exact_arithmetic):
    folder = tmp_path_factory.mktemp("student")
    return train_all(save_backbone(folder / "model"), folder)


def weights(one):
    return load_file(one.out / "adapter" / "adapter_model.safetensors")


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[key], other[key]) for key in one)


def answer_log_probs(model, adapter, example, text):
    """Worked out with plain transformers."""
    codec, network = Codec(model), AutoModelForCausalLM.from_pretrained(model)
    network = with_adapter(network, adapter) if adapter else network
    [prompt], _ = codec.prompts([conversation(example.request)], Decoding())
    answer = codec.tokenizer(text + "<|end|>")["input_ids"]
    with torch.no_grad():
        logits = network(torch.tensor([prompt.ids + answer])).logits[0, len(prompt.ids) - 1 : -1]
    return logits.log_softmax(-1)[range(len(answer)), answer]


@pytest.mark.parametrize("kind", ["gemma3", "qwen3_5"])
def test_each_stage_changes_the_language_model_of_the_real_classes(kind, tmp_path):
    model = save_backbone(tmp_path / "model", kind)
    jobs, _ = train_all(model, tmp_path)
    sft, dpo, grpo = map(weights, jobs.values())
    assert all(value.any() for value in sft.values())
    assert not same(sft, dpo) and not same(dpo, grpo)
    assert not any("vis" in key for key in grpo)
    assert any({"gemma3": "language_model", "qwen3_5": "in_proj_qkv"}[kind] in key for key in grpo)

    talks = [conversation(example.request) for example in examples()]
    bare, adapted = (
        load_generator(GeneratorSettings(model=model, adapter=adapter, beams=2)).generate(talks, Decoding(8))
        for adapter in (None, tmp_path / "grpo" / "adapter")
    )
    assert bare != adapted


@pytest.mark.parametrize("head", ["fpguard's", "TRL's"])
def test_the_sft_loss_is_on_every_answer_and_on_no_prompt(trained, tmp_path, monkeypatch, head):
    if head == "TRL's":  # as on a GPU
        monkeypatch.setattr(fitting, "score_answers_only", lambda *_: None)
    start = replace(trained[0]["sft"], out=tmp_path)
    rows = [*examples(3), Example("long", Request("word " * 220, "alpha", "beta"), "Past TRL's usual limit.")]
    record = train_student(start, rows, SftSettings(batch_size=4, micro_batch=2))
    expected = -torch.cat([answer_log_probs(start.model, None, row, row.chosen) for row in rows]).mean()
    assert [row["loss"] for row in record.log] == pytest.approx([expected.item()], rel=1e-3)


@pytest.mark.parametrize(
    ("answer", "places"),
    [("abcd.", []), ("XYabcd.", [0]), ("abXYd.", [2]), ("abd.", [2]), ("ab.", [2]), ("XbcdY.", [0, 4])],
)
def test_an_answer_departs_once_for_each_insertion_replacement_and_deletion(answer, places):
    assert departures([*b"abcd."], [*answer.encode()]) == places


@pytest.mark.parametrize("head", ["fpguard's", "TRL's"])
def test_the_edit_weight_multiplies_the_loss_where_copying_stops(trained, tmp_path, monkeypatch, head):
    if head == "TRL's":
        monkeypatch.setattr(fitting, "score_answers_only", lambda *_: None)
    start = replace(trained[0]["sft"], out=tmp_path)
    rows = [
        Example("a", Request("one, two", "alpha", "beta"), "one; two"),
        Example("b", Request("a longer text", "alpha", "beta"), "a longer text!"),
    ]
    [update] = train_student(start, rows, SftSettings(batch_size=2, micro_batch=2, edit_weight=9)).log
    one, other = (-answer_log_probs(start.model, None, row, row.chosen) for row in rows)
    total = one.sum() + other.sum() + 8 * (one[len("one")] + other[len("a longer text")])
    assert update["loss"] == pytest.approx(total.item() / (len(one) + len(other)), rel=1e-3)


@pytest.mark.parametrize("stage", SETTINGS)
def test_a_row_that_does_not_fit_is_an_error(stage, tmp_path):
    model = save_backbone(tmp_path / "model", max_position_embeddings=200)
    rows = [*examples(3), Example("long", Request("word " * 40, "alpha", "beta"), "a", "b")]
    with pytest.raises(InputError, match="on long and its answer exceed the model's 200 tokens"):
        train_student(Job(model, tmp_path / "out", LoraSettings(), CRITIC), rows, SETTINGS[stage])


def test_dpo_holds_the_sft_adapter_as_its_reference(trained, tmp_path):
    start, row = replace(trained[0]["dpo"], out=tmp_path), examples()[0]
    log = train_student(start, [row], DpoSettings(learning_rate=0.01, batch_size=1, epochs=4)).log
    assert log[0]["loss"] == pytest.approx(math.log(2), abs=1e-3) and log[-1]["loss"] < 0.6
    under_sft, bare = (
        answer_log_probs(start.model, a, row, row.chosen).sum().item() for a in (start.start, None)
    )
    references = [step["logps/chosen"] - step["rewards/chosen"] / 0.1 for step in log]
    assert references == pytest.approx([under_sft] * 4, abs=0.01) and abs(under_sft - bare) > 1


def test_dpo_can_add_the_sft_loss(trained, tmp_path):
    start, row = replace(trained[0]["dpo"], out=tmp_path), examples()[0]
    [update] = train_student(start, [row], DpoSettings(batch_size=1, sft_weight=2)).log
    sft_loss = -answer_log_probs(start.model, start.start, row, row.chosen).mean().item()
    assert update["loss"] == pytest.approx(math.log(2) + 2 * sft_loss, rel=1e-3)


def test_grpo_holds_the_dpo_adapter_as_its_reference(trained, tmp_path, monkeypatch):
    jobs, records = trained
    first, *later = [step["kl"] for step in records["grpo"].log]
    assert first == pytest.approx(0, abs=1e-6) and min(later) > 1e-4

    seen, sample = [], _Sampler.__call__

    def spy(self, numbers, trainer):
        frozen = {
            n.replace(".ref", ""): p.clone() for n, p in trainer.model.named_parameters() if ".ref." in n
        }
        seen.append((numbers, frozen, trainer.args))
        return sample(self, numbers, trainer)

    monkeypatch.setattr(_Sampler, "__call__", spy)
    train_student(replace(jobs["grpo"], out=tmp_path), examples(), SETTINGS["grpo"])
    assert len(seen) == 4  # one batch of samples for each update
    for numbers, frozen, args in seen:
        assert numbers == [numbers[0]] * 8 + [numbers[8]] * 8
        assert same(frozen, weights(jobs["dpo"]))
        assert (args.beta, args.scale_rewards, args.loss_type) == (0.05, "none", "grpo")


def test_an_rl_baseline_learns_its_reward_from_the_bare_backbone(trained, tmp_path):
    settings = GrpoSettings(
        reward="margin", learning_rate=0.02, max_steps=16, max_tokens=40, top_p=1, kl=0.001
    )
    log = train_student(replace(trained[0]["sft"], out=tmp_path), examples(), settings).log
    rewards = [step["reward"] for step in log]
    assert sum(rewards[-4:]) / 4 > sum(rewards[:4]) / 4 + 0.1


@pytest.mark.parametrize("stage", SETTINGS)
def test_a_resumed_stage_ends_with_the_same_adapter(stage, trained, tmp_path, monkeypatch):
    again, save, saved = replace(trained[0][stage], out=tmp_path), fitting._Watcher.on_save, []

    def die_in_the_second_save(self, args, state, *rest, **more):
        saved.append(state.global_step)
        if saved == [2, 4]:
            Path(args.output_dir, "checkpoint-4", "optimizer.pt").write_bytes(b"half")
            raise KeyboardInterrupt
        save(self, args, state, *rest, **more)

    monkeypatch.setattr(fitting._Watcher, "on_save", die_in_the_second_save)
    with pytest.raises(KeyboardInterrupt):
        train_student(again, examples(), SETTINGS[stage])
    assert not (tmp_path / "adapter").exists()
    for _ in range(2):  # the second call has nothing to do
        train_student(again, examples(), SETTINGS[stage])
    assert saved == [2, 4, 4]
    assert same(weights(again), weights(trained[0][stage]))

    train_student(again, examples(7), SETTINGS[stage])
    assert saved == [2, 4, 4, 2, 4] and not same(weights(again), weights(trained[0][stage]))


@pytest.mark.parametrize("stage", SETTINGS)
def test_a_process_that_sees_several_gpus_trains_on_one(stage, trained, tmp_path, monkeypatch):
    set_up = TrainingArguments.__post_init__

    def with_four_gpus(self):
        set_up(self)
        self._n_gpu = 4

    monkeypatch.setattr(TrainingArguments, "__post_init__", with_four_gpus)
    again = replace(trained[0][stage], out=tmp_path)
    train_student(again, examples(), SETTINGS[stage])
    assert same(weights(again), weights(trained[0][stage]))


def test_a_kill_after_the_last_update_adds_no_other(trained, tmp_path, monkeypatch):
    again = replace(trained[0]["sft"], out=tmp_path)
    settings = SftSettings(**QUICK | {"max_steps": 3})  # which ends within an epoch
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(job, "_publish", lambda *_: 1 / 0)
        train_student(again, examples(), settings)
    record = train_student(again, examples(), settings)
    assert record.steps == len(record.log) == 3


def test_the_checkpoint_with_most_faithful_hits_on_dev_wins(trained, tmp_path, monkeypatch):
    answers = {2: Generation("Cut short", "cut_off"), 4: "A hit.", 6: "A hit, but unfaithful!", 8: "No."}
    kept = {}

    def scripted(settings):
        step = int(settings.adapter.name.split("-")[1])
        kept[step] = load_file(settings.adapter / "adapter_model.safetensors")
        return ScriptedGenerator(lambda _: answers[step])

    monkeypatch.setattr(job, "load_generator", scripted)
    start = replace(trained[0]["sft"], out=tmp_path, dev=[Text("dev", "alpha", "Held out.")])
    record = train_student(start, examples(), SftSettings(**QUICK | {"max_steps": 8}))
    assert [(s.step, s.faithful_hits, s.passes) for s in record.dev] == [
        (2, 0, 0),
        (4, 1, 1),
        (6, 0, 0),
        (8, 0, 1),
    ]
    assert record.chosen_step == 4 and same(weights(start), kept[4])
    assert json.loads((tmp_path / "training.json").read_text())["chosen_step"] == 4


def test_refusals(trained, tmp_path):
    jobs, _ = trained
    dpo = replace(jobs["dpo"], out=tmp_path / "out")
    for changes, rows, problem in [
        ({}, [], "no rows"),
        ({"out": jobs["sft"].out}, examples(), "holds the adapter to continue"),
        ({"dev": [Text("d1", "alpha", "Seen.")]}, examples(), "both the training and dev"),
        ({"model": save_backbone(tmp_path / "other", "gemma3")}, examples(), "does not fit"),
    ]:
        with pytest.raises((InputError, ModelError), match=problem):
            train_student(replace(dpo, **changes), rows, SETTINGS["dpo"])


def test_a_control_token_in_an_answer_stays_text(trained):
    codec = Codec(trained[0]["sft"].model)
    assert codec.answer("a<|end|>b").count(codec.tokenizer.eos_token_id) == 1


def test_native_pairs_are_the_targets_own_texts():
    corpus = [Text("1", "a", "one by a"), Text("1", "b", "one by b"), Text("2", "a", "alone")]
    assert [(e.request, e.chosen) for e in native_pairs(corpus)] == [
        (Request("one by a", "a", "b"), "one by b"),
        (Request("one by b", "b", "a"), "one by a"),
    ]
