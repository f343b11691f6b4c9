"""vLLM in this process. benchmarks/vllm_calls.py checks these calls against its source."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from fpguard.base.errors import ModelError
from fpguard.base.files import hash_value
from fpguard.base.progress import step
from fpguard.models import hub
from fpguard.models.generators.adapter import adapter_identity, adapter_rank
from fpguard.models.generators.backend import Finished, check_beams
from fpguard.models.generators.protocol import Conversation, Decoding, Generation
from fpguard.models.generators.settings import GeneratorSettings
from fpguard.models.generators.tokens import Codec, Prompt

os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")  # stdout is for results

LORA_RANKS = (1, 8, 16, 32, 64, 128, 256, 320, 512)  # the only sizes that vLLM reserves

_SAVE_EVERY = 1024  # conversations: enough to keep a large GPU busy
_PROBE_TOKENS = 8


class VllmBackend:
    def __init__(self, settings: GeneratorSettings) -> None:
        self._settings = settings
        weights = hub.checkpoint_identity(settings.model), adapter_identity(settings.adapter)
        self.identity = hash_value(["vllm", weights, settings.fp8, settings.beams, settings.context])

    def stream(self, conversations: Sequence[Conversation], decoding: Decoding) -> Iterator[Finished]:
        check_beams(self._settings.beams, decoding)
        prompts, too_long = self._codec.prompts(conversations, decoding)
        yield too_long
        prompts.sort(key=lambda prompt: prompt.ids)  # so that a prefix is still cached when it recurs
        run = self._search if self._settings.beams > 1 else self._sample
        for start in range(0, len(prompts), _SAVE_EVERY):
            batch = prompts[start : start + _SAVE_EVERY]
            yield dict(zip((prompt.position for prompt in batch), run(batch, decoding), strict=True))

    def _sample(self, prompts: Sequence[Prompt], decoding: Decoding) -> Iterator[Generation]:
        from vllm import SamplingParams

        sampling = [
            SamplingParams(
                max_tokens=decoding.max_tokens,
                temperature=decoding.temperature,
                top_p=decoding.top_p,
                seed=prompt.seed,
                stop=list(decoding.stop),
                stop_token_ids=sorted(self._codec.ends),
            )
            for prompt in prompts
        ]
        outputs = self._engine.generate(_inputs(prompts), sampling, lora_request=self._lora, use_tqdm=False)
        for prompt, output in zip(prompts, outputs, strict=True):
            answer = output.outputs[0]
            if answer.finish_reason not in ("stop", "length"):
                raise ModelError(f"vLLM gave up on a request ({answer.finish_reason}). See its log above.")
            read = self._codec.read(prompt, answer.token_ids, decoding)
            yield Generation(read.text, "stop") if answer.finish_reason == "stop" else read

    def _search(self, prompts: Sequence[Prompt], decoding: Decoding) -> Iterator[Generation]:
        from vllm.sampling_params import BeamSearchParams

        search = BeamSearchParams(beam_width=self._settings.beams, max_tokens=decoding.max_tokens)
        outputs = self._engine.beam_search(_inputs(prompts), search, lora_request=self._lora)
        for prompt, output in zip(prompts, outputs, strict=True):
            yield self._codec.read(prompt, output.sequences[0].tokens[len(prompt.ids) :], decoding)

    @cached_property
    def _codec(self) -> Codec:
        codec = Codec(self._settings.model, self._settings.context)
        if codec.config.is_encoder_decoder:
            raise ModelError(f"{self._settings.model} is an encoder-decoder. Use the transformers back end.")
        return codec

    @cached_property
    def _lora(self) -> Any:
        from vllm.lora.request import LoRARequest

        adapter = self._settings.adapter
        return adapter and LoRARequest(lora_name="adapter", lora_int_id=1, lora_path=str(adapter.resolve()))

    @cached_property
    def _engine(self) -> Any:
        from vllm import LLM

        settings = self._settings
        rank = adapter_rank(settings.adapter) if settings.adapter else 1
        with step(f"Loading {settings.model}"):
            engine = LLM(
                model=settings.model,
                tensor_parallel_size=settings.tensor_parallel,
                quantization="fp8_per_tensor" if settings.fp8 else None,
                max_model_len=self._codec.context,
                max_num_seqs=settings.batch_size,
                enable_prefix_caching=True,
                enable_lora=settings.adapter is not None,
                max_lora_rank=next((size for size in LORA_RANKS if size >= rank), rank),
                generation_config="vllm",  # not the checkpoint's own sampling settings
            )
        if settings.adapter:
            self._check_adapter(engine)
        return engine

    def _check_adapter(self, engine: Any) -> None:
        """vLLM ignores an adapter that matches no module, so see that it moves some probability."""
        from vllm import SamplingParams

        probe = SamplingParams(max_tokens=_PROBE_TOKENS, temperature=0, logprobs=1)
        plain, adapted = (
            engine.generate(["Once"], probe, lora_request=lora, use_tqdm=False)[0].outputs[0]
            for lora in (None, self._lora)
        )
        if plain.cumulative_logprob == adapted.cumulative_logprob:
            raise ModelError(
                f"The adapter {self._settings.adapter} changes nothing in {self._settings.model}. Name the "
                "model that it was trained on."
            )


def _inputs(prompts: Sequence[Prompt]) -> list[dict[str, list[int]]]:
    return [{"prompt_token_ids": prompt.ids} for prompt in prompts]
