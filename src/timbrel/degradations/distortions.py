"""Non-linear faults: clipping, companding, lossy codecs and careless processing."""

import numpy as np
import soxr
from numpy.random import Generator
from scipy import fft

from timbrel.degradations.filters import log_uniform, resonate, rms, shape
from timbrel.dsp.stft import istft, stft

# Encoder, decoder, sample format, sample rates, and the range of bit rates.
_CODECS = (
    ("libmp3lame", "mp3float", "fltp", (8000, 16000, 24000), (8_000, 40_000)),
    ("libopus", "libopus", "flt", (8000, 16000, 24000), (6_000, 20_000)),
)


def clip(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Hard clipping, or the soft saturation of tape and valves."""
    limit = log_uniform(rng, 0.04, 0.6) * float(abs(samples).max()) + 1e-9
    driven = samples / limit
    clipped = driven.clip(-1, 1) if rng.random() < 0.65 else np.tanh(driven)
    return clipped * (rms(samples) / rms(clipped))


def mu_law(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Coarse µ-law steps at a low rate; now and then never expanded, as in SelfRemaster."""
    low_rate = int(rng.choice([8000, 8000, 11025, 12000, 16000]))
    mu = round(log_uniform(rng, 32, 512)) - 1
    narrow = soxr.resample(samples, rate, low_rate)
    narrow /= abs(narrow).max() + 1e-9
    steps = np.rint(np.log1p(mu * abs(narrow)) / np.log1p(mu) * mu / 2) * 2 / mu
    coded = np.sign(narrow) * (steps if rng.random() < 0.2 else np.expm1(steps * np.log1p(mu)))
    wide = np.resize(soxr.resample(coded.astype("f4"), low_rate, rate), len(samples))
    return wide * (rms(samples) / rms(wide))


def codec(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """A round trip through MP3 or Opus at a low bit rate, lined up with the input."""
    import av  # here, so that training without this fault needs no codecs

    encoder_name, decoder_name, sample_format, rates, bit_rates = _CODECS[rng.integers(2)]
    encoder = av.CodecContext.create(encoder_name, "w")
    decoder = av.CodecContext.create(decoder_name, "r")
    assert isinstance(encoder, av.AudioCodecContext) and isinstance(decoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.format = int(rng.choice(rates)), av.AudioFormat(sample_format)
    encoder.layout = decoder.layout = av.AudioLayout("mono")
    encoder.bit_rate = 2000 * round(log_uniform(rng, *bit_rates) / 2000)
    encoder.options = {"compression_level": "7" if encoder_name == "libmp3lame" else "1"}
    peak = 2 * float(abs(samples).max()) + 1e-9
    narrow = soxr.resample(samples / peak, rate, encoder.sample_rate)
    frame = av.AudioFrame.from_ndarray(narrow[None], sample_format, "mono")
    frame.sample_rate = encoder.sample_rate
    to_float = av.AudioResampler("flt", rate=rate)
    decoded = [
        converted.to_ndarray()[0]
        for packet in [*encoder.encode(frame), *encoder.encode(None)]
        for piece in decoder.decode(packet)
        for converted in to_float.resample(piece)
    ]
    late = np.concatenate([*decoded, np.zeros(rate // 4, np.float32)]) * peak
    size = fft.next_fast_len(len(late), real=True)
    likeness = fft.irfft(fft.rfft(late, size) * fft.rfft(samples, size).conj(), size)
    return late[likeness[: rate // 5].argmax() :][: len(samples)]


def horn(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Acoustic recording: a resonant horn, then a diaphragm that gives more one way."""
    driven = resonate(samples, rate, rng) / (2 * rms(samples))
    bent = np.where(driven > 0, np.tanh(driven), 2.5 * np.tanh(driven / 2.5))
    bent = shape(bent, rate, lambda hz: hz > 40)
    return bent * (rms(samples) / rms(bent))


def gate(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Crude noise suppression, which leaves holes in the speech and tinkling in the pauses."""
    size = int(rng.choice([256, 512, 1024]))
    spectrum = stft(np.pad(samples, size), size)
    sizes = abs(spectrum) + 1e-12
    floor = np.quantile(sizes[::3], rng.uniform(0.2, 0.5), axis=0) * log_uniform(rng, 1, 3.5)
    gains = (1 - floor / sizes).clip(min=log_uniform(rng, 0.01, 0.2))
    return istft(spectrum * gains)[size:][: len(samples)]


def glitch(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Short stretches lost or repeated, as when a buffer runs dry."""
    damaged, typical_s = samples.copy(), log_uniform(rng, 0.0005, 0.02)
    count = 1 + rng.poisson(rng.uniform(0.02, 0.1) / max(typical_s, 0.003) * len(samples) / rate)
    repeats = rng.random() < 0.5
    for start in rng.integers(len(samples), size=count):
        span = min(1 + int(rate * typical_s * rng.uniform(0.5, 1.5)), start, len(samples) - start)
        damaged[start : start + span] = samples[start - span : start] * repeats
    return damaged


def grain(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Noise that rises and falls with the signal, as on tape."""
    width_hz = log_uniform(rng, 100, 8000)
    noise = shape(rng.standard_normal(len(samples), np.float32), rate, lambda hz: hz < width_hz)
    return samples * (1 + noise * (log_uniform(rng, 0.04, 0.35) / rms(noise)))


def alias(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """A trip to a low sample rate and back by a careless resampler."""
    low_rate, times = int(rng.choice([8000, 11025, 16000, 16000])), np.arange(len(samples))
    coarse = np.arange(0, len(samples), rate / low_rate)
    if rng.random() < 0.6:
        samples = shape(samples, rate, lambda hz: hz < 0.48 * low_rate)
    return np.interp(times, coarse, np.interp(coarse, times, samples))
