"""The options that name a table's columns, and those of a faithfulness scorer."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from fpguard.corpus.columns import Columns


def _column(name: str, holds: str) -> object:
    return typer.Option(f"--{name}-column", metavar="NAME", help=f"The column that holds {holds}.")


TextColumn = Annotated[str | None, _column("text", "the texts")]
AuthorColumn = Annotated[str | None, _column("author", "each text's author")]
IdColumn = Annotated[str | None, _column("id", "the id of each text's document")]
DomainColumn = Annotated[str | None, _column("domain", "each text's domain")]
DocumentColumn = Annotated[str | None, _column("document", "each text's document")]

FaithfulnessModel = Annotated[
    str | None, typer.Option("--faithfulness-model", help="The scorer's weights, or the judge's model.")
]
Judge = Annotated[
    list[str] | None,
    typer.Option(
        "--judge",
        metavar="KEY=VALUE",
        help="What runs the judge, such as base_url=URL, api_key_env=NAME or backend=vllm. Repeatable.",
    ),
]


def columns(
    text_column: TextColumn = None,
    author_column: AuthorColumn = None,
    id_column: IdColumn = None,
    domain_column: DomainColumn = None,
    document_column: DocumentColumn = None,
) -> "Columns":
    from fpguard.corpus.columns import Columns

    return Columns(
        text=text_column,
        author=author_column,
        doc_id=id_column,
        domain=domain_column,
        document=document_column,
    )
