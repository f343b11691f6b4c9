"""The Teacher's stages as jobs on files: build a bank, select again, and make the Student's data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from fpguard.attack.bank.file import Bank, write_bank
from fpguard.attack.builders import load_surrogate
from fpguard.attack.methods import AttackSettings, build_rewriters
from fpguard.attack.runner import check_corpus
from fpguard.attack.surrogate import train_surrogate
from fpguard.attack.teacher import Teacher, select_again, training_data, write_training_data
from fpguard.attack.teacher.data import TrainingData
from fpguard.attack.teacher.settings import Rule
from fpguard.base.errors import InputError
from fpguard.base.files import StrPath, files_in, own_folder, refuse_overwriting
from fpguard.base.settings import Settings
from fpguard.corpus.quality import usable
from fpguard.corpus.reading import Columns, TextSource, read_rewrites, read_texts
from fpguard.corpus.records import Rewrite
from fpguard.corpus.writing import require_jsonl, write_rewrites
from fpguard.models.attributor import Attributor
from fpguard.models.faithfulness.protocol import Faithfulness
from fpguard.workflows.scorer import load_scorer


class Rescoring(Settings):
    """How saved candidates are weighed. With no surrogate and no corpus, their saved margins stand."""

    surrogate: str | None = None
    corpus: tuple[Path, ...] = ()  # to train the default surrogate on
    columns: Columns | None = None
    faithfulness: str | None = None  # the scorer that drops unfaithful candidates
    faithfulness_model: str | None = None
    judge: dict[str, Any] = Field(default_factory=dict)  # the judge's generator settings
    seed: int = 0


def make_bank(
    corpus: TextSource, out: StrPath, settings: AttackSettings, *, columns: Columns | None = None
) -> Bank:
    """Build the bank that the Teacher of these settings would, and write it to `out`."""
    if settings.method != ("teacher",):
        raise InputError("A bank belongs to the Teacher, so the method must be teacher.")
    idle = [f"teacher.{key}" for key in settings.teacher if key not in ("building", "calls")]
    if idle := idle + ["rounds"] * (settings.rounds != 1):
        raise InputError(f"`{idle[0]}` has no effect on building a bank. Give it to `attack run` instead.")
    if Path(out).is_dir():
        raise InputError(f"{out} is a folder. Name a file to write.")
    refuse_overwriting(out, files_in([corpus, settings.surrogate, settings.model]))
    known, _dropped = usable(read_texts(corpus, columns))
    check_corpus(known, ())
    [teacher] = build_rewriters(settings, known)
    assert isinstance(teacher, Teacher) and teacher.bank
    write_bank(out, teacher.bank)
    return teacher.bank


def reselect(
    rewrites: StrPath,
    out: StrPath,
    rule: Rule = "best",
    rescoring: Rescoring | None = None,
    name: str | None = None,
) -> list[Rewrite]:
    """Choose anew among the Teacher's saved candidates, and write the rows to `out` as the attack `name`."""
    rescoring = rescoring or Rescoring()
    if rescoring.seed and rule != "random":
        raise InputError("--seed has no effect unless the rule is random.")
    require_jsonl(out)
    refuse_overwriting(out, files_in([rewrites, rescoring.corpus, rescoring.surrogate]))
    rows = read_rewrites(rewrites)
    surrogate, scorer = _judges(rescoring, rows)
    chosen = select_again(rows, rule, surrogate=surrogate, scorer=scorer, seed=rescoring.seed)
    chosen = [replace(row, attack=name or row.attack) for row in chosen]
    write_rewrites(out, chosen)
    return chosen


def make_pairs(rewrites: Sequence[StrPath], out: StrPath, rescoring: Rescoring | None = None) -> TrainingData:
    """Write SFT and DPO data to the folder `out`, from the rewrites files of any attacks."""
    rescoring = rescoring or Rescoring()
    rows = [row for path in rewrites for row in read_rewrites(path)]
    with own_folder(out, "pairs"):
        surrogate, scorer = _judges(rescoring, rows)
        data = training_data(rows, surrogate=surrogate, scorer=scorer, seed=rescoring.seed)
        write_training_data(out, data)
    return data


def _judges(rescoring: Rescoring, rows: Sequence[Rewrite]) -> tuple[Attributor | None, Faithfulness | None]:
    if rescoring.surrogate and rescoring.corpus:
        raise InputError("--corpus only trains a surrogate, so give either it or --surrogate.")
    if (rescoring.faithfulness_model or rescoring.judge) and not rescoring.faithfulness:
        raise InputError("--faithfulness-model or --judge needs a scorer. Name one with --faithfulness.")
    if rescoring.columns not in (None, Columns()) and not rescoring.corpus:
        raise InputError("The column options describe --corpus, so give it or drop them.")
    surrogate: Attributor | None = None
    if rescoring.surrogate:
        surrogate = load_surrogate(rescoring.surrogate, sorted({row.target for row in rows if row.target}))
    elif rescoring.corpus:
        surrogate = train_surrogate(usable(read_texts(rescoring.corpus, rescoring.columns))[0])
    name = rescoring.faithfulness
    return surrogate, load_scorer(name, rescoring.faithfulness_model, rescoring.judge) if name else None
