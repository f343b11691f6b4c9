"""What a user may choose about the Student. Defaults are the paper's where it gives one."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from fpguard.base.settings import Settings

GROUP = 4  # samples that are compared with one another

# rank: by tier, then margin. margin-rank: by margin alone. The other two are the RL baselines' raw rewards.
Reward = Literal["rank", "margin-rank", "margin", "authormist"]


class StudentSettings(Settings):
    max_tokens: PositiveInt = 256


class LoraSettings(Settings):
    """The shape of a new adapter. Later stages inherit it."""

    rank: int = Field(default=16, ge=1, le=256)
    frozen_layers: float = Field(default=0, ge=0, lt=1)  # the lowest share, which backpropagation then skips


class TrainingSettings(Settings):
    learning_rate: float = Field(gt=0, lt=1)
    max_steps: PositiveInt | None = None
    batch_size: PositiveInt = 16  # rows an update, over all processes
    micro_batch: PositiveInt = 1  # rows a pass
    save_every: PositiveInt = 25  # updates
    candidates: PositiveInt = 4  # checkpoints, evenly spread, that compete on the dev texts
    dev_texts: PositiveInt = 48


class ImitationSettings(TrainingSettings):
    epochs: PositiveInt = 1

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.max_steps and self.epochs != 1:
            raise ValueError("`max_steps` replaces `epochs`, so remove one of them")
        return self


class SftSettings(ImitationSettings):
    learning_rate: float = Field(default=2e-4, gt=0, lt=1)
    # Of each token at which an answer stops copying. At 1 it does nothing, so it outdates no finished job.
    edit_weight: float = Field(default=1, ge=1, le=100, exclude_if=lambda weight: weight == 1)


class DpoSettings(ImitationSettings):
    learning_rate: float = Field(default=5e-5, gt=0, lt=1)
    beta: PositiveFloat = 0.1
    sft_weight: float = Field(default=0, ge=0)  # keeps the chosen answers likely, which DPO alone does not


class GrpoSettings(TrainingSettings):
    learning_rate: float = Field(default=5e-6, gt=0, lt=1)
    max_steps: PositiveInt = 50
    batch_size: PositiveInt = 4  # prompts an update, over all processes
    micro_batch: Literal[1, 2, 4] = 4  # samples a pass
    reward: Reward = "rank"
    kl: float = Field(default=0.05, ge=0)
    temperature: PositiveFloat = 0.8
    top_p: float = Field(default=0.9, gt=0, le=1)
    max_tokens: PositiveInt = 384
    bertscore_model: str = "FacebookAI/roberta-large"  # for the authormist reward

    @property
    def samples(self) -> int:
        """For each prompt. A ranking has a second group to fall back on."""
        return 2 * GROUP if self.reward.endswith("rank") else GROUP


STAGES: dict[str, type[TrainingSettings]] = {"sft": SftSettings, "dpo": DpoSettings, "grpo": GrpoSettings}
