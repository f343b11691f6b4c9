"""The options that describe someone else's attributor, shared by every command that loads one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpguard.base.errors import InputError
from fpguard.cli.flags import given, pairs

if TYPE_CHECKING:
    from fpguard.models.external.options import LoadOptions

KINDS = "A bundle, ONNX file, transformers folder or hub id, Python module:name, or URL."

Labels = Annotated[
    str | None,
    typer.Option("--labels", metavar="A,B,...", help="The attributor's labels, in its output order."),
]
_LabelMap = Annotated[
    list[str] | None,
    typer.Option("--label-map", metavar="OLD=NEW", help="Rename labels. Repeat, or use commas."),
]
_Tokenizer = Annotated[Path | None, typer.Option("--tokenizer", help="The tokenizer.json of an ONNX file.")]
_AllowPickle = Annotated[
    bool, typer.Option("--allow-pickle", help="Open a pickled model, which runs its code.")
]
_Load = Annotated[
    list[str] | None,
    typer.Option(
        "--load",
        metavar="KEY=VALUE",
        help="Set outputs (logits or probabilities) or max_tokens; for a URL, batch_size, timeout, retries, "
        "key_env or request_key.",
    ),
]


def load_options(
    labels: Labels = None,
    label_map: _LabelMap = None,
    tokenizer: _Tokenizer = None,
    allow_pickle: _AllowPickle = False,
    load: _Load = None,
) -> "LoadOptions":
    from fpguard.models.external.options import LoadOptions

    renamed = pairs("--label-map", (pair for item in label_map or () for pair in item.split(",")), "OLD=NEW")
    named = given(
        labels=None if labels is None else [label.strip() for label in labels.split(",")],
        label_map=renamed or None,
        tokenizer=tokenizer,
        allow_pickle=allow_pickle or None,
    )
    others = pairs("--load", load or ())
    if twice := named.keys() & others.keys():
        raise InputError(f"`{min(twice)}` is set twice, by --load and by its own flag. Keep one.")
    return LoadOptions.parse(named | others, "Attributor options")
