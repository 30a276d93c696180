"""A module together with its optimisers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from timbrel.training.engine.hardware import Replica
from timbrel.training.engine.muon import Muon
from timbrel.training.engine.precision import set_precision
from timbrel.training.recipe import OptimiserSettings


def _is_hidden_matrix(name: str, weight: Tensor) -> bool:
    wide = weight.ndim > 1 and min(len(weight), weight[0].numel()) >= 32
    return wide and not any(part in name for part in ("head", "bias", "table"))


@contextmanager
def frozen(module: nn.Module) -> Iterator[None]:
    """Gradients reach the module's inputs, but not its weights."""
    module.requires_grad_(False)
    try:
        yield
    finally:
        module.requires_grad_(True)


class Learner:
    def __init__(self, module: nn.Module, settings: OptimiserSettings, replica: Replica) -> None:
        self.module, self.settings, self.replica = module.to(replica.device), settings, replica
        set_precision(module, replica)
        # Tensors, so that a replayed step reads and writes them. `norm` is the last gradient's.
        self.lr, self.norm = (torch.zeros((), device=replica.device) for _ in range(2))
        hidden: list[Tensor] = []
        others: list[Tensor] = []
        for name, weight in module.named_parameters():
            for_muon = settings.kind == "muon" and _is_hidden_matrix(name, weight)
            (hidden if for_muon else others).append(weight)
        decay = settings.weight_decay
        adam = torch.optim.AdamW if settings.kind in ("muon", "adamw") else torch.optim.Adam
        amsgrad = settings.kind == "amsgrad"
        self.optimisers: list[torch.optim.Optimizer] = [
            adam(others, settings.lr, settings.betas, 1e-8, decay, amsgrad, fused=True)
        ]
        if hidden:
            self.optimisers.append(Muon(hidden, settings.lr, decay, replica.dtype))

    def update(self, loss: Tensor) -> None:
        loss.backward()
        if self.replica.world_size > 1:
            self._share_gradients()
        limit = self.settings.clip_norm or 1e30
        self.norm.copy_(nn.utils.clip_grad_norm_(self.module.parameters(), limit))
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:  # a loaded state brings its own
                group |= {"lr": self.lr, "capturable": self.lr.is_cuda}
            optimiser.step()
            optimiser.zero_grad()

    def _share_gradients(self) -> None:
        """Average them over the processes. Unlike DDP, this lets a step call any parts it likes."""
        gradients = [each.grad for each in self.module.parameters() if each.grad is not None]
        mean = self.replica.mean(torch.cat([each.reshape(-1) for each in gradients]))
        for own, shared in zip(gradients, mean.split([g.numel() for g in gradients]), strict=True):
            own.copy_(shared.reshape(own.shape))

    def state_dict(self) -> dict[str, Any]:
        optimisers = [optimiser.state_dict() for optimiser in self.optimisers]
        return {"weights": self.module.state_dict(), "optimisers": optimisers}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """A run that was packed has no optimisers' state, and they start afresh."""
        self.module.load_state_dict(state["weights"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=False):
            optimiser.load_state_dict(saved)
