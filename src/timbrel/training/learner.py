"""A module together with its optimisers."""

from typing import Any

import torch
from lightning.fabric import Fabric
from torch import Tensor, nn

from timbrel.errors import TimbrelError
from timbrel.models.network import Network
from timbrel.training.muon import Muon
from timbrel.training.recipe import OptimiserSettings


def _is_hidden_matrix(name: str, weight: Tensor) -> bool:
    wide = weight.ndim > 1 and min(len(weight), weight[0].numel()) >= 32
    return wide and not any(part in name for part in ("head", "bias", "table"))


class Learner:
    def __init__(
        self,
        module: nn.Module,
        settings: OptimiserSettings,
        fabric: Fabric,
        dtype: torch.dtype,
        compiled: bool,
    ) -> None:
        self.module, self.settings, self.fabric = module, settings, fabric
        module.to(fabric.device)
        mixed = dtype != torch.float32
        for part in module.parts() if isinstance(module, Network) else [module]:
            autocast = torch.autocast(fabric.device.type, dtype if mixed else None, mixed)
            forward = torch.compile(part.forward, dynamic=False) if compiled else part.forward
            part.forward = autocast(forward)  # so the networks alone are mixed, and not the losses
        hidden: list[Tensor] = []
        others: list[Tensor] = []
        for name, weight in module.named_parameters():
            for_muon = settings.kind == "muon" and _is_hidden_matrix(name, weight)
            (hidden if for_muon else others).append(weight)
        decay = settings.weight_decay
        adam = torch.optim.AdamW if settings.kind in ("muon", "adamw") else torch.optim.Adam
        amsgrad = settings.kind == "amsgrad"
        self.optimisers: list[torch.optim.Optimizer] = [
            adam(others, settings.rate, settings.betas, 1e-8, decay, amsgrad, fused=True)
        ]
        if hidden:
            self.optimisers.append(Muon(hidden, settings.rate, decay, dtype))

    def frozen(self, inputs: Any) -> Any:
        """Run the module so that gradients reach its inputs but not its weights."""
        self.module.requires_grad_(False)
        outputs = self.module(inputs)
        self.module.requires_grad_(True)
        return outputs

    def learn(self, loss: Tensor, rate_factor: float) -> None:
        loss.backward()
        if self.fabric.world_size > 1:
            self._share_gradients()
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

    def _share_gradients(self) -> None:
        """Average them over the processes. Unlike DDP, this lets a step call any parts it likes."""
        gradients = [each.grad for each in self.module.parameters() if each.grad is not None]
        mean = self.fabric.all_reduce(torch.cat([each.reshape(-1) for each in gradients]))
        assert isinstance(mean, Tensor)
        for own, shared in zip(gradients, mean.split([g.numel() for g in gradients]), strict=True):
            own.copy_(shared.reshape(own.shape))

    def state_dict(self) -> dict[str, Any]:
        optimisers = [optimiser.state_dict() for optimiser in self.optimisers]
        return {"weights": self.module.state_dict(), "optimisers": optimisers}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.module.load_state_dict(state["weights"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
