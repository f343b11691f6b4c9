"""The processes that train one model together, as started by `torchrun` or `accelerate launch`."""

import atexit
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from typing import TYPE_CHECKING

from fpguard.models import hardware

if TYPE_CHECKING:
    import torch


def is_leader() -> bool:
    """Whether this is the one process that writes and reports."""
    return os.environ.get("RANK", "0") == "0" or os.environ.get("WORLD_SIZE", "1") == "1"


class Team:
    """Without a launcher it is a team of one, which needs no torch."""

    def __init__(self) -> None:
        self._size, self.leads = int(os.environ.get("WORLD_SIZE", 1)), is_leader()
        self._rank = 0 if self.leads else int(os.environ["RANK"])
        if self._size > 1:
            _join()

    def share[T](self, items: Sequence[T]) -> Sequence[T]:
        return items[self._rank :: self._size]

    def add_up(self, tensors: Iterable["torch.Tensor"]) -> None:
        """Replace each tensor by its sum over the team."""
        if self._size > 1:
            from torch import distributed

            for pending in [distributed.all_reduce(tensor, async_op=True) for tensor in tensors]:
                pending.wait()

    def agrees(self, opinion: bool) -> bool:
        """Whether every process holds `opinion`. Each waits here for the others."""
        if self._size == 1:
            return opinion
        import torch

        against = torch.tensor([not opinion], dtype=torch.int32, device=hardware.device())
        self.add_up([against])
        return not against.item()

    @contextmanager
    def holding(self, resource: AbstractContextManager[object]) -> Iterator[None]:
        """The leader holds `resource` for all. None enters before it has it, or leaves before it is done."""
        with resource if self.leads else nullcontext():
            self.agrees(True)
            yield
        self.agrees(True)


def _join() -> None:
    import torch

    if torch.distributed.is_initialized():
        return
    if hardware.device().type != "cpu":
        torch.accelerator.set_device_index(int(os.environ["LOCAL_RANK"]))
    # The others wait while the leader exports, which can take longer than the default allows.
    torch.distributed.init_process_group(timeout=timedelta(hours=2))
    atexit.register(torch.distributed.destroy_process_group)
