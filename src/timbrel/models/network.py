"""What the trainer and the exporter need to know of any network."""

from torch import Tensor, nn

from timbrel.bundle import Job
from timbrel.context import Context


class Network(nn.Module):
    """Maps one (batch, frames, features) tensor to named (batch, frames, ...) tensors."""

    job: Job = "vocoder"
    features: int
    context: Context
    exported: tuple[str, ...]  # the outputs that inference uses
    additions: tuple[str, ...] = ()  # how the names start of weights that --init need not hold

    def fits(self, weights: dict[str, Tensor]) -> bool:
        shapes = {name: tensor.shape for name, tensor in weights.items()}
        return shapes == {name: tensor.shape for name, tensor in self.state_dict().items()}
