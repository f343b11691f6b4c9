"""One step of a pipeline, and the record that says whether it is up to date."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from fpguard.base.errors import InputError
from fpguard.base.files import files_in, hash_file, hash_value, write_json
from fpguard.base.settings import Settings
from fpguard.models import hardware
from fpguard.models.neural.team import is_leader
from fpguard.workflows.pipeline.costs import StageCost, metered


class Record(Settings):
    format_version: Literal[1] = 1
    key: str
    finished: bool = False
    cost: StageCost


@dataclass(frozen=True)
class Stage:
    """It is up to date while its settings, its models and the contents of its inputs stay the same."""

    folder: Path
    outputs: Sequence[str]  # within the folder
    work: Callable[[], int | None]  # resumes by itself, and gives the number of rewrites made
    settings: Any
    inputs: Sequence[Path]
    models: Sequence[str] = ()  # the checkpoints that it loads
    loads_scorer: bool = False  # a neural one, which knows its own checkpoint
    trains: bool = False  # whether several processes can share the work
    devices: int = 1  # that one process uses

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def output(self) -> Path:
        return self.folder / self.outputs[0]

    @property
    def needs_process(self) -> bool:
        """Only the end of a process is sure to free a GPU's memory."""
        return bool(self.models) or self.loads_scorer

    def key(self, identities: Mapping[str, str]) -> str:
        contents = [
            sorted(
                hash_file(file)
                for file in files_in(path)
                if file.is_file() and file.parent.name != ".fpguard"
            )
            for path in self.inputs
        ]
        return hash_value([to_jsonable_python(self.settings), contents, [identities[m] for m in self.models]])

    def is_done(self, key: str) -> bool:
        record = self.read()
        is_there = all((self.folder / name).exists() for name in self.outputs)
        return record is not None and record.key == key and record.finished and is_there

    @contextmanager
    def attempt(self, key: str) -> Iterator[None]:
        """One that resumes another adds to its cost. One that finds its output still good keeps that cost."""
        earlier, written = self.read(), self._written
        if earlier is None or earlier.key != key or earlier.finished:
            self._write(Record(key=key, cost=StageCost(name=self.name)))
        yield
        if earlier and earlier.finished and written == self._written:
            self._write(Record(key=key, finished=True, cost=earlier.cost))

    def perform(self, processes: int = 1) -> None:
        """Do the work in this process, within an `attempt`. The leader of several keeps the record."""
        if not is_leader():
            self.work()
            return
        begun = self.read()
        assert begun
        with metered(begun.cost, lambda cost: self._write(Record(key=begun.key, cost=cost))):
            facts = {"items": self.work(), **self._hardware(processes)}
        self._write(Record(key=begun.key, finished=True, cost=self.cost.model_copy(update=facts)))

    @property
    def cost(self) -> StageCost:
        record = self.read()
        return record.cost if record else StageCost(name=self.name)

    def read(self) -> Record | None:
        try:
            return Record.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise InputError(
                f"{self._path} is damaged, or from a newer fpguard. Delete it, or upgrade."
            ) from None

    def _write(self, record: Record) -> None:
        write_json(self._path, record.model_dump())

    @property
    def _written(self) -> int | None:
        return self.output.stat().st_mtime_ns if self.output.exists() else None

    @property
    def _path(self) -> Path:
        return self.folder.parent / "stages" / f"{self.name}.json"

    def _hardware(self, processes: int) -> dict[str, Any]:
        if not self.needs_process or hardware.device().type == "cpu":
            return {}
        import torch

        kind = hardware.device().type
        return {
            "device": torch.cuda.get_device_name() if kind == "cuda" else kind,
            "gpus": processes * self.devices,
        }
