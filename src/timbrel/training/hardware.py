"""Where and in what precision a run computes."""

import os
from dataclasses import dataclass
from typing import Literal

import torch
from lightning.fabric import Fabric
from lightning.fabric.plugins.environments import LightningEnvironment, TorchElasticEnvironment

from timbrel.errors import TimbrelError
from timbrel.runtime.workers import core_count

MOST_LOADERS = 8


def _processes_here() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


@dataclass(frozen=True)
class Hardware:
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "bf16", "fp32"] = "auto"  # bf16 is mixed: the weights stay in fp32
    threads: int | None = None
    loaders: int | None = None  # processes that make batches; 0 makes them in line
    compiled: bool = False

    def launch(self) -> Fabric:
        """Join the other processes, if `torchrun` started several."""
        if self.device == "cuda" and not torch.cuda.is_available():
            raise TimbrelError("--device cuda: PyTorch finds no CUDA device")
        if self.threads:
            torch.set_num_threads(self.threads)
        torch.set_flush_denormal(True)  # denormal numbers slow a CPU a hundredfold
        here, everywhere = _processes_here(), int(os.environ.get("WORLD_SIZE", 1))
        fabric = Fabric(
            accelerator="cuda" if self.device != "cpu" and torch.cuda.is_available() else "cpu",
            devices=here,
            num_nodes=everywhere // here,
            strategy="ddp" if everywhere > 1 else "auto",
            plugins=TorchElasticEnvironment() if everywhere > 1 else LightningEnvironment(),
        )
        fabric.launch()
        return fabric

    def loader_count(self, device: torch.device) -> int:
        """By default, none beside a CPU, whose cores are busy, and the spare cores beside a GPU."""
        if self.loaders is not None:
            return self.loaders
        spare = core_count() // _processes_here() - 1
        return min(max(spare, 0), MOST_LOADERS) if device.type == "cuda" else 0

    def dtype(self, fabric: Fabric) -> torch.dtype:
        """What the networks multiply in: bf16 by default only where the hardware has it."""
        if fabric.device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = torch.cpu._is_avx512_bf16_supported()
        mixed = self.precision == "bf16" or (self.precision == "auto" and native)
        return torch.bfloat16 if mixed else torch.float32
