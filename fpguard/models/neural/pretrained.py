"""A transformers classifier, from a folder or by its Hugging Face name, run in torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fpguard.base.errors import ModelError
from fpguard.base.files import StrPath
from fpguard.models import hardware
from fpguard.models.attributor import Profile, Scores, finite, softmax
from fpguard.models.encoding import TextEncoder, well_formed
from fpguard.models.hub import checkpoint_identity, load_tokenizer
from fpguard.models.manifest import Manifest, Reading
from fpguard.models.neural.checkpoint import arch_of, checkpoint_manifest, tokenizer_json
from fpguard.models.neural.classifier import Classifier

_TEXTS_AT_ONCE = 1024  # bounds the memory that token ids take

_Read = tuple[NDArray[np.float64], list[bool], list[float]]  # logits, abstentions and unread shares


class PretrainedAttributor:
    """Someone else's model reads as its own tokenizer does, and truncates. Ours reads as its bundle does."""

    def __init__(self, name: StrPath) -> None:
        # Eager attention is as fast on a CPU, and converts to the smallest ONNX graph.
        self.classifier = Classifier(name, attn_implementation="eager")
        self.tokenizer = load_tokenizer(name)
        config = self.classifier.model.config
        if config.num_labels < 2 or config.problem_type == "regression":
            raise ModelError(f"{name} gives a score, not a label. Name a classifier with two labels or more.")
        labels = tuple(str(config.id2label[i]) for i in range(config.num_labels))
        if len(set(labels)) < len(labels):
            raise ModelError(
                f"Two outputs of {name} have the same label. Mend `id2label` in its config.json."
            )
        own = checkpoint_manifest(name)
        reading = own.reading if own else self._tokenizers_reading()
        self.manifest = own or Manifest(arch=arch_of(config.model_type), labels=labels, reading=reading)
        self._encoder = TextEncoder(tokenizer_json(self.tokenizer, reading), reading) if own else None
        self.profile = Profile(
            name=Path(name).resolve().name,
            labels=labels,
            identity=checkpoint_identity(name),
            arch=self.manifest.arch,
            training=self.manifest.training,
            domains=self.manifest.domains,
            only_domain=self.manifest.only_domain,
            attacks_trained_on=self.manifest.attacks_trained_on,
        )

    def score(self, texts: Sequence[str]) -> Scores:
        self.classifier.to(hardware.device())
        logits = np.zeros((len(texts), len(self.profile.labels)))
        abstained, unread = np.zeros(len(texts), dtype=bool), np.zeros(len(texts))
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            logits[part], abstained[part], unread[part] = self._read(texts[part])
        reading = self.manifest.reading
        truncates = reading.max_tokens is not None and reading.long_texts == "truncate"
        probabilities = finite(softmax(logits), self.profile.name)
        return Scores(self.profile.labels, probabilities, abstained, unread if truncates else None)

    def _tokenizers_reading(self) -> Reading:
        return Reading(
            max_tokens=self.classifier.token_limit(self.tokenizer),
            special_tokens_as_text=self.tokenizer.split_special_tokens,
        )

    def _read(self, texts: Sequence[str]) -> _Read:
        if self._encoder is None:
            return self._read_as_transformers([well_formed(text) for text in texts])
        encoded = self._encoder.encode(texts)
        logits = self.classifier.read([text.windows for text in encoded])
        return logits, [text.too_short for text in encoded], [text.unread for text in encoded]

    def _read_as_transformers(self, texts: list[str]) -> _Read:
        """The model gets all that its tokenizer gives, so that this is a fair standard for an export."""
        limit, special = self.manifest.reading.max_tokens, self.tokenizer.num_special_tokens_to_add()
        whole = self.tokenizer(texts, verbose=False)
        read = self.tokenizer(texts, truncation=True, max_length=limit) if limit else whole
        unread = [
            (len(ids) - len(kept)) / max(1, len(ids) - special)
            for kept, ids in zip(read.input_ids, whole.input_ids, strict=True)
        ]
        return self.classifier.run(read), [not ids for ids in read.input_ids], unread
