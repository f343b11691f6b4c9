"""`fpguard predict`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpguard.cli import attributor_options, options
from fpguard.cli.flags import with_options

if TYPE_CHECKING:
    from fpguard.models.external.options import LoadOptions

commands = typer.Typer()


@commands.command()
@with_options(load=attributor_options.load_options)
def predict(
    attributor: Annotated[str, typer.Argument(help=attributor_options.KINDS)],
    texts: Annotated[Path, typer.Argument(help="A table with a `text` column.")],
    out: Annotated[Path | None, typer.Option(help="A .jsonl file to write, instead of stdout.")] = None,
    text_column: options.TextColumn = None,
    *,
    load: "LoadOptions",
) -> None:
    """Name the author of each text: one JSON row for each, in order."""
    from fpguard.base.files import refuse_overwriting, write_jsonl
    from fpguard.corpus.writing import require_jsonl
    from fpguard.workflows.predict import predict

    predictions = predict(attributor, texts, columns=options.columns(text_column), options=load)
    rows = (prediction.to_row() for prediction in predictions)
    if out is None:
        results = sys.stdout
        with redirect_stdout(sys.stderr):  # what a user's model prints must not land among the rows
            for row in rows:
                print(json.dumps(row), file=results)
    else:
        require_jsonl(out)
        refuse_overwriting(out, [texts, *Path(attributor).glob("*.json")])
        write_jsonl(out, rows)
