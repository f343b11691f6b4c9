"""Strict loading of transformers checkpoints, from a folder or by their Hugging Face name.

No code from a checkpoint is run, and a weight that it lacks is an error instead of a random number.
Call `require_extra` first.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fpguard.base.errors import FpguardError, ModelError
from fpguard.base.files import StrPath, hash_file, hash_value

# Or transformers asks a service, in the user's name, to convert any .bin checkpoint that it downloads.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

_FEWEST_TOKENS = 10


def load_config(name: StrPath) -> Any:
    from transformers import AutoConfig

    with _loading(name):
        return AutoConfig.from_pretrained(name, trust_remote_code=False)


def load_generation_config(name: StrPath) -> Any:
    from transformers import GenerationConfig

    with _loading(name):
        try:
            return GenerationConfig.from_pretrained(name)
        except OSError:  # the file is optional
            return GenerationConfig.from_model_config(load_config(name))


def load_tokenizer(name: StrPath, **options: Any) -> Any:
    from transformers import AutoTokenizer

    with _loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, **options)
    # Given no files, transformers builds a tokenizer that knows little more than its special tokens.
    if len(tokenizer) < len(tokenizer.added_tokens_decoder) + _FEWEST_TOKENS:
        raise ModelError(f"{name} has no tokenizer files. Save the tokenizer beside the model.")
    return tokenizer


def load_model(model_class: Any, name: StrPath, *, new_head: bool = False, **options: Any) -> Any:
    """`model_class.from_pretrained`, in evaluation mode.

    With `new_head`, the weights on top of the base model may be missing, since they are about to be trained.
    """
    options.setdefault("attn_implementation", None)  # a config's own may name code to download and run
    with _loading(name):
        model, report = model_class.from_pretrained(
            name, trust_remote_code=False, output_loading_info=True, ignore_mismatched_sizes=True, **options
        )
    unfilled = {*report["missing_keys"], *(key for key, *_shapes in report["mismatched_keys"])}
    if new_head:
        base = f"{model.base_model_prefix}."
        unfilled = {key for key in unfilled if key.startswith(base) and ".pooler." not in key}
    if unfilled:
        raise ModelError(
            f"{name} lacks {len(unfilled)} of the weights that a {type(model).__name__} needs, such as "
            f"{min(unfilled)}. Name a complete checkpoint of that kind."
        )
    return model.eval()


def fetch_file(name: StrPath, filename: str) -> Path:
    """One file of a checkpoint, downloaded unless `name` is a folder."""
    if Path(name).is_dir():
        if not Path(name, filename).is_file():
            raise ModelError(f"{name} has no {filename}. Name the folder that holds the model's files.")
        return Path(name, filename)
    from huggingface_hub import hf_hub_download

    with _reported(name):
        return Path(hf_hub_download(str(name), filename))


def checkpoint_identity(name: StrPath) -> str:
    """A hash that changes with the checkpoint: of a folder's files, or of a name and its commit."""
    if Path(name).is_dir():
        return hash_value({file.name: hash_file(file) for file in Path(name).iterdir() if file.is_file()})
    return hash_value([str(name), fetch_file(name, "config.json").parent.name])


@contextmanager
def _loading(name: StrPath) -> Iterator[None]:
    """Silence transformers' own bars and load report, which fpguard's progress and errors replace."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with _reported(name):
            yield
    finally:
        logging.set_verbosity(verbosity)


@contextmanager
def _reported(name: StrPath) -> Iterator[None]:
    try:
        yield
    except FpguardError:
        raise
    except Exception as error:  # each of the hub, safetensors, tokenizers and torch raises its own kinds
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        fix = (
            "Check that the folder holds a whole transformers checkpoint"
            if Path(name).is_dir()
            else "It is not a folder here, so check the name, the network and, for a gated model, HF_TOKEN"
        )
        raise ModelError(f"Cannot load {name}: {cause}. {fix}.") from error
