"""Where and in what precision a run computes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, distributed

from timbrel.errors import TimbrelError
from timbrel.runtime.engine.workers import core_count

MOST_LOADERS = 16


@dataclass(frozen=True)
class Replica:
    """This process, as one of those that train together."""

    device: torch.device
    dtype: torch.dtype  # what the networks multiply in
    compiled: bool = False
    rank: int = 0
    world_size: int = 1

    def autocast(self) -> torch.autocast:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if mixed else None, mixed)

    def mean(self, values: Tensor) -> Tensor:
        """Over all the processes."""
        if self.world_size == 1:
            return values
        total = values.to(self.device, copy=True)
        distributed.all_reduce(total)
        return total / self.world_size

    def to_device(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return {key: rows.to(self.device) for key, rows in batch.items()}


@dataclass(frozen=True)
class Hardware:
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "bf16", "fp32"] = "auto"  # bf16 is mixed: the weights stay in fp32
    threads: int | None = None
    loaders: int | None = None  # processes that make batches; 0 makes them in line
    compiled: bool = False

    @contextmanager
    def launch(self) -> Iterator[Replica]:
        """Join the other processes, if `torchrun` started several."""
        if self.device == "cuda" and not torch.cuda.is_available():
            raise TimbrelError("--device cuda: PyTorch finds no CUDA device")
        if self.threads:
            torch.set_num_threads(self.threads)
        torch.set_flush_denormal(True)  # denormal numbers slow a CPU a hundredfold
        device = torch.device("cpu")
        if self.device != "cpu" and torch.cuda.is_available():
            device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(device)
            torch.backends.cudnn.benchmark = True
        rank, size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        if size > 1:
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        try:
            yield Replica(device, self._dtype(device), self.compiled, rank, size)
        finally:
            if size > 1:
                distributed.destroy_process_group()

    def loader_count(self, device: torch.device) -> int:
        """By default, none beside a CPU, whose cores are busy, and the spare cores beside a GPU."""
        if self.loaders is not None:
            return self.loaders
        spare = core_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1
        return min(max(spare, 0), MOST_LOADERS) if device.type == "cuda" else 0

    def _dtype(self, device: torch.device) -> torch.dtype:
        """bf16 by default only where the hardware has it."""
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = torch.cpu._is_avx512_bf16_supported()
        mixed = self.precision == "bf16" or (self.precision == "auto" and native)
        return torch.bfloat16 if mixed else torch.float32
