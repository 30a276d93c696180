"""A module together with its optimisers."""

from typing import Any

import torch
from lightning.fabric import Fabric
from torch import Tensor, nn

from timbrel.errors import TimbrelError
from timbrel.training.muon import Muon
from timbrel.training.recipe import OptimiserSettings


def _is_hidden_matrix(name: str, weight: Tensor) -> bool:
    wide = weight.ndim > 1 and min(len(weight), weight[0].numel()) >= 32
    return wide and "head" not in name and "bias" not in name


class Learner:
    def __init__(
        self,
        module: nn.Module,
        settings: OptimiserSettings,
        fabric: Fabric,
        dtype: torch.dtype,
        compiled: bool,
    ) -> None:
        self.module, self.settings, self.fabric, self.dtype = module, settings, fabric, dtype
        if compiled:
            module.compile(dynamic=False)
        self._replicated = fabric.setup_module(module)
        hidden: list[Tensor] = []
        others: list[Tensor] = []
        for name, weight in module.named_parameters():
            for_muon = settings.kind == "muon" and _is_hidden_matrix(name, weight)
            (hidden if for_muon else others).append(weight)
        decay = settings.weight_decay
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(others, settings.rate, settings.betas, weight_decay=decay, fused=True)
        ]
        if hidden:
            self.optimisers.append(Muon(hidden, settings.rate, decay, dtype))

    def autocast(self) -> torch.autocast:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.fabric.device.type, self.dtype if mixed else None, mixed)

    def __call__(self, inputs: Any) -> Any:
        """Run the module in order to learn from the result."""
        with self.autocast():
            return self._replicated(inputs)

    def frozen(self, inputs: Any) -> Any:
        """Run the module so that gradients reach its inputs but not its weights."""
        self.module.requires_grad_(False)
        with self.autocast():
            outputs = self.module(inputs)
        self.module.requires_grad_(True)
        return outputs

    def learn(self, loss: Tensor, rate_factor: float) -> None:
        self.fabric.backward(loss)
        # Replicas share their gradients, so they all stop here together.
        norm = nn.utils.clip_grad_norm_(self.module.parameters(), self.settings.clip_norm or 1e30)
        if not norm.isfinite():
            raise TimbrelError(
                "training stopped: the loss or its gradient is not finite. The last checkpoint is "
                "unharmed; try a lower rate, or --precision fp32"
            )
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self.settings.rate * rate_factor
            optimiser.step()
            optimiser.zero_grad()

    def state_dict(self) -> dict[str, Any]:
        optimisers = [optimiser.state_dict() for optimiser in self.optimisers]
        return {"weights": self.module.state_dict(), "optimisers": optimisers}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.module.load_state_dict(state["weights"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
