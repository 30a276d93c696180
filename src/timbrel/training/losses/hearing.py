"""A loss that keeps the words: wav2vec 2.0 must hear the same in two mels.

It hears waveforms, so the clean speech is filtered to each mel. No vocoder is needed.
"""

import torch
from torch import Tensor
from torch.nn import functional

from timbrel.dsp.level import NOMINAL
from timbrel.dsp.melspec import FFT, MelSpec
from timbrel.dsp.projection import fit
from timbrel.dsp.stft import istft, stft
from timbrel.training.engine.hardware import Replica
from timbrel.training.tasks import ssl

LAYERS = 8  # where the features say most of the phone, and little of the speaker
BED = NOMINAL - 5  # a floor under both mels, since wav2vec 2.0 raises any silence to full level


def misheard(
    fake: Tensor, real: Tensor, clean: Tensor, spec: MelSpec, ssl_model: str, replica: Replica
) -> Tensor:
    """The squared error of the features, as a share of their variance.

    fake, real: (batch, frames, bands) at the nominal level. clean: (batch, samples), never silent.
    """
    spectrum = stft(clean)
    bins = 1 + 2 * round(ssl.RATE / spec.rate * FFT / 4)  # dropping the rest resamples

    def heard(log_mel: Tensor) -> Tensor:
        bands = log_mel.exp() + torch.e**BED
        samples = istft(fit(spectrum, bands, spec)[..., :bins])
        with replica.autocast():
            return ssl.hidden_states(samples, ssl_model, LAYERS)

    meant, error = heard(real), fake - real
    for _ in range(2):  # a blur; without it, the restored speech sounds worse
        error = functional.avg_pool2d(error, 3, 1, 1)
    return ((heard(real + error) - meant).square() / meant.var((0, 1))).mean()
