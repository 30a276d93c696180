"""Lossy codecs."""

from functools import cache

import numpy as np
from numpy.random import Generator
from scipy import fft
from scipy.ndimage import uniform_filter1d

from timbrel.degradations.filters import log_uniform
from timbrel.dsp.resample import resample
from timbrel.dsp.stft import istft, stft

# Encoder, its fastest settings, decoder, sample format, and the range of bit rates.
_CODECS = (
    ("libmp3lame", {"compression_level": "7"}, "mp3float", "fltp", (8_000, 48_000)),
    ("libopus", {"compression_level": "1"}, "libopus", "flt", (6_000, 24_000)),
    ("aac", {"aac_coder": "fast"}, "aac", "fltp", (12_000, 40_000)),
)


@cache
def has_codecs() -> bool:
    """Whether PyAV is there. A GPU machine may lack it."""
    try:
        import av  # noqa: F401
    except ImportError:
        return False
    return True


def _round_trip(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    import av

    encoder_name, options, decoder_name, sample_format, bit_rates = _CODECS[rng.integers(3)]
    encoder = av.CodecContext.create(encoder_name, "w")
    decoder = av.CodecContext.create(decoder_name, "r")
    assert isinstance(encoder, av.AudioCodecContext) and isinstance(decoder, av.AudioCodecContext)
    encoder.sample_rate = int(rng.choice([8000, 16000, 24000], p=[0.25, 0.35, 0.4]))
    encoder.format = av.AudioFormat(sample_format)
    encoder.layout = decoder.layout = av.AudioLayout("mono")
    encoder.bit_rate = 2000 * round(log_uniform(rng, *bit_rates) / 2000)
    encoder.options = dict(options)
    peak = 2 * float(abs(samples).max()) + 1e-9
    narrow = resample(samples / peak, rate, encoder.sample_rate)
    frame = av.AudioFrame.from_ndarray(narrow[None], sample_format, "mono")
    frame.sample_rate = encoder.sample_rate
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    if encoder_name == "aac":
        decoder.extradata = encoder.extradata
    to_float = av.AudioResampler("flt", rate=rate)
    decoded = [
        converted.to_ndarray()[0]
        for packet in packets
        for piece in decoder.decode(packet)
        for converted in to_float.resample(piece)
    ]
    late = np.concatenate([*decoded, np.zeros(rate // 4, np.float32)]) * peak
    size = fft.next_fast_len(len(late), real=True)
    correlation = fft.irfft(fft.rfft(late, size) * fft.rfft(samples, size).conj(), size)
    return late[correlation[: rate // 5].argmax() :][: len(samples)]


def quantised_spectrum(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """What a transform codec does: steps that follow the spectrum, so that weak bins drop out."""
    size = int(rng.choice([512, 1024]))
    spectrum = stft(np.pad(samples, size), size)
    magnitudes = abs(spectrum)
    mask = uniform_filter1d(magnitudes, size // 32, axis=1) + 0.02 * magnitudes.mean() + 1e-12
    steps = mask * log_uniform(rng, 0.7, 3)
    return istft(np.round(spectrum / steps) * steps)[size:][: len(samples)]


def codec(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """One or two trips through MP3, Opus or AAC at a low bit rate, lined up with the input."""
    if not has_codecs():
        return quantised_spectrum(samples, rate, rng)
    for _ in range(1 + (rng.random() < 0.15)):
        samples = _round_trip(samples, rate, rng)
    return samples
