"""SFT and DPO: learning from answers that someone else wrote."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import torch
from datasets import Dataset
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

from fpguard.attack.student.examples import Example
from fpguard.attack.student.fitting import fit, on_one_device, passes_per_update, prompt_ids
from fpguard.attack.student.job import Job, Training
from fpguard.attack.student.policy import IGNORED
from fpguard.attack.student.settings import DpoSettings, ImitationSettings, SftSettings
from fpguard.models.generators.tokens import Codec

_WARMUP = 0.05  # of the updates


def train_sft(job: Job, examples: Sequence[Example], settings: SftSettings | None = None) -> Training:
    """The loss is on each chosen answer and its end token, and never on the prompt."""
    settings = settings or SftSettings()
    schedule = _schedule(settings, len(examples))

    def build(policy: Any, codec: Codec, arguments: dict[str, Any]) -> Any:
        rows = []
        for example in examples:
            answer = codec.answer(example.chosen)
            prompt = prompt_ids(codec, example, len(answer))
            weights = [1.0] * (len(prompt) + len(answer))
            if settings.edit_weight != 1:
                for place in departures(codec.answer(example.request.text), answer):
                    weights[len(prompt) + place] = settings.edit_weight
            labels = [IGNORED] * len(prompt) + answer
            rows.append({"input_ids": prompt + answer, "labels": labels, "weights": weights})
        # Passes of one row have no padding to save, and keep the better mix of a random order.
        order = "group_by_length" if settings.micro_batch > 1 else "random"
        config = SFTConfig(
            **arguments, **schedule, train_sampling_strategy=order, remove_unused_columns=False
        )
        return _WeightedSftTrainer(
            policy,
            on_one_device(config),
            train_dataset=Dataset.from_list(rows),
            processing_class=codec.tokenizer,
        )

    return fit("SFT", job, examples, settings, build)


def train_dpo(job: Job, examples: Sequence[Example], settings: DpoSettings | None = None) -> Training:
    """The reference is `job.start`, frozen."""
    settings = settings or DpoSettings()
    schedule = _schedule(settings, len(examples))

    def build(policy: Any, codec: Codec, arguments: dict[str, Any]) -> Any:
        rows = []
        for example in examples:
            chosen, rejected = codec.answer(example.chosen), codec.answer(example.rejected)
            prompt = prompt_ids(codec, example, max(len(chosen), len(rejected)))
            rows.append({"prompt_ids": prompt, "chosen_ids": chosen, "rejected_ids": rejected})
        losses = {"loss_type": ["sigmoid", "sft"], "loss_weights": [1.0, settings.sft_weight]}
        config = on_one_device(DPOConfig(**arguments, **schedule, **losses, beta=settings.beta))
        return _TokenDpoTrainer(
            policy, args=config, train_dataset=Dataset.from_list(rows), processing_class=codec.tokenizer
        )

    return fit("DPO", job, examples, settings, build)


def departures(original: Sequence[int], answer: Sequence[int]) -> list[int]:
    """The places in `answer` where it stops copying `original`. Both end with the same token."""
    blocks = SequenceMatcher(None, original, answer, autojunk=False).get_opcodes()
    return [start for kind, _, _, start, _ in blocks if kind != "equal"]


def _schedule(settings: ImitationSettings, rows: int) -> dict[str, Any]:
    updates = settings.max_steps or settings.epochs * rows / settings.batch_size
    return {
        "num_train_epochs": settings.epochs,
        "gradient_accumulation_steps": passes_per_update(settings.batch_size, settings.micro_batch),
        "warmup_steps": int(_WARMUP * updates),  # rounded down, or a lone update would have a rate of 0
        "max_length": None,  # TRL's default drops long rows in silence
    }


class _WeightedSftTrainer(SFTTrainer):  # type: ignore[misc]
    """Multiplies each token's loss by its entry in the row's `weights`."""

    data_collator: Any

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        collate = self.data_collator

        def with_weights(rows: list[dict[str, Any]]) -> Any:
            batch = collate(rows)
            batch["weights"] = torch.zeros(batch["labels"].shape)
            for line, row in zip(batch["weights"], rows, strict=True):
                line[: len(row["weights"])] = torch.tensor(row["weights"])
            return batch

        self.data_collator = with_weights

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **options: Any) -> Any:
        weights = inputs.pop("weights")[:, 1:]  # nothing predicts the first token

        def weighted(**tokens: Any) -> Any:
            outputs = model(**tokens)
            outputs.log_probs = outputs.log_probs * weights
            return outputs

        return super().compute_loss(weighted, inputs, *args, **options)


class _TokenDpoTrainer(DPOTrainer):  # type: ignore[misc]
    """Takes tokens. TRL's own tokenising would obey a control token that a text spells out."""

    def _prepare_dataset(self, dataset: Any, *_: Any, **__: Any) -> Any:
        return dataset
