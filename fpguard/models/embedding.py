"""Sentence embeddings from a mean-pooled encoder, such as all-MiniLM-L6-v2."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fpguard.base.errors import require_extra
from fpguard.base.progress import step
from fpguard.models import hub
from fpguard.models.encoding import well_formed

_MAX_TOKENS = 256  # as sentence-transformers reads MiniLM; a text's opening is enough to find its like


class Embedder(Protocol):
    @property
    def identity(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector for each of one or more texts."""
        ...


class MeanPooledEmbedder:
    """Loads its weights on first use, and embeds each text once."""

    def __init__(self, model: str) -> None:
        self._name = model
        self._known: dict[str, NDArray[np.float32]] = {}

    @cached_property
    def identity(self) -> str:
        require_extra("attack", "torch", "transformers")
        return hub.checkpoint_identity(self._name)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            with step("Embedding texts", len(new)) as advance:
                for text in new:  # one at a time, so that no vector depends on its neighbours' padding
                    self._known[text] = self._embed(text)
                    advance(1)
        return np.stack([self._known[text] for text in texts])

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        require_extra("attack", "torch", "transformers")
        from transformers import AutoModel

        from fpguard.models.hardware import best_dtype, device

        model = hub.load_model(AutoModel, self._name, dtype=best_dtype())
        return hub.load_tokenizer(self._name), model.to(device())

    def _embed(self, text: str) -> NDArray[np.float32]:
        tokenizer, model = self._parts
        import torch

        inputs = tokenizer(well_formed(text), truncation=True, max_length=_MAX_TOKENS, return_tensors="pt")
        with torch.inference_mode():
            mean = model(**inputs.to(model.device)).last_hidden_state[0].float().mean(dim=0)
        return torch.nn.functional.normalize(mean, dim=0).cpu().numpy()
