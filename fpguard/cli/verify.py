"""`fpguard verify`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpguard.cli import attributor_options, options
from fpguard.cli.flags import with_options

if TYPE_CHECKING:
    from fpguard.audit.provenance.verdict import BatchVerdict, Verification
    from fpguard.models.external.options import LoadOptions

commands = typer.Typer()

_STYLES = {"consistent": "bold green", "contradicted": "bold red", "inconclusive": "bold yellow"}
_MOST_DESCRIBED = 5


@commands.command()
@with_options(load=attributor_options.load_options)
def verify(
    attributor: Annotated[str, typer.Argument(help="A bundle. With --reference, any attributor.")],
    texts: Annotated[
        Path, typer.Argument(help="A table with a `text` column, and if possible `doc_id` and `document`.")
    ],
    claim: Annotated[str, typer.Option(metavar="LABEL", help="The model that is said to have written them.")],
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Give a verdict for each value of this column.")
    ] = None,
    reference: Annotated[
        list[Path] | None,
        typer.Option(metavar="CORPUS", help="Texts of known authors, in place of the bundle's. Repeatable."),
    ] = None,
    audit: Annotated[
        Path | None, typer.Option(metavar="RUN", help="An audit that shows how forgeable the claim is.")
    ] = None,
    alpha: Annotated[float, typer.Option(help="The chance of any false accusation that you accept.")] = 0.01,
    out: Annotated[
        Path | None, typer.Option(help="A folder, or an .html file, for the evidence as HTML and JSON.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    document_column: options.DocumentColumn = None,
    *,
    load: "LoadOptions",
) -> None:
    """Test a provenance claim. Exits 0 if consistent, 1 if contradicted, 2 on an error, 3 if inconclusive."""
    from fpguard.workflows.verify import verify

    result = verify(
        attributor,
        texts,
        claim,
        by=by,
        reference=reference or None,
        audit=audit,
        alpha=alpha,
        out=out,
        columns=options.columns(text_column, id_column=id_column, document_column=document_column),
        options=load,
        command=["fpguard", *sys.argv[1:]],
    )
    if as_json:
        print(json.dumps(result.model_dump(mode="json")))
    else:
        _show(result, out)
    raise typer.Exit(result.exit_code)


def _show(result: "Verification", out: Path | None) -> None:
    from fpguard.audit.provenance.evidence_files import evidence_files
    from fpguard.audit.provenance.wording import p_text
    from fpguard.cli.terminal import say, show_table

    described = result.batches
    if len(described) > 1:
        rows = [
            (
                b.batch,
                b.verdict,
                b.verdict_alone,
                p_text(b.p_value),
                b.independent_texts,
                b.likeliest_author or "",
            )
            for b in result.batches
        ]
        show_table(("Batch", "Verdict", "Alone", "p-value", "Tested", "Likeliest author"), rows)
        say()
    if len(described) > _MOST_DESCRIBED:
        doubtful = (batch for batch in described if batch.verdict != "consistent")
        described = sorted(doubtful, key=lambda batch: batch.p_value)[:_MOST_DESCRIBED]
    for batch in described:
        _show_batch(batch, result.claim)
    if len(described) < len(result.batches):
        say("For every batch in full, give --json or --out.")
    say(result.forgeability.words)
    if out is not None:
        say("Wrote {} and {}.".format(*evidence_files(out)))


def _show_batch(batch: "BatchVerdict", claim: str) -> None:
    from fpguard.audit.provenance.wording import describe
    from fpguard.cli.terminal import say, show_table

    say(batch.verdict.upper() + ("" if batch.batch is None else f": {batch.batch}"), _STYLES[batch.verdict])
    for line in describe(batch):
        say(line)
    if batch.verdict == "contradicted":
        rows = [(s.row, f"{s.suspicion:.0%} of {claim}'s", s.excerpt[:80]) for s in batch.suspects[:5]]
        show_table(("Row", "More foreign than", "Opening"), rows, "The most suspect texts")
    say()
