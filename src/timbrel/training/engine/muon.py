"""Muon (Jordan et al., 2024): momentum whose update for each weight matrix is orthogonalised."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of (count, rows, columns) towards 1, by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Unlike PyTorch's own, it takes convolution kernels. Steps are as large as AdamW's."""

    def __init__(
        self, weights: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            alike: dict[torch.Size, list[Tensor]] = {}
            for weight in group["params"]:
                if weight.grad is not None:
                    alike.setdefault(weight.shape, []).append(weight)
            for weights in alike.values():
                self._update(weights, group)

    def _update(self, weights: list[Tensor], group: dict[str, Any]) -> None:
        """Weights of one shape, all at once. The lr may be a tensor."""
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["velocity"] = torch.zeros_like(weight)
        gradients = [each.grad for each in weights if each.grad is not None]
        velocities = [self.state[each]["velocity"] for each in weights]
        torch._foreach_lerp_(velocities, gradients, 1 - group["momentum"])
        ahead = torch.stack(torch._foreach_lerp(gradients, velocities, group["momentum"]))
        updates = orthogonalise(ahead.flatten(2).to(self.dtype))
        size = 0.2 * max(updates.shape[1:]) ** 0.5
        changes = (group["weight_decay"] * torch.stack(weights)).add_(
            updates.reshape(ahead.shape), alpha=size
        )
        torch._foreach_sub_(weights, changes.mul_(group["lr"]).unbind())
