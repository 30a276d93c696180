"""Make the two example files. Both are synthetic: Piper's LJSpeech voice, and simulated faults.

Usage: python examples/make.py en_US-ljspeech-medium.onnx

The voice and its .onnx.json are in rhasspy/piper-voices on huggingface.co. Needs espeak-ng.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import soxr

import timbrel
from timbrel.audio.source import Details
from timbrel.degradations import filters, noises
from timbrel.runtime.engine.session import onnxruntime

RATE = 24000
SENTENCES = (
    "This voice is synthetic and so is the damage",
    "Six boxes of tapes sat in the cellar for fifty years",
)


def speak(voice: str, sentence: str) -> np.ndarray:
    config = json.loads(Path(f"{voice}.json").read_bytes())
    command = ["espeak-ng", "-q", "--ipa", "-v", config["espeak"]["voice"], sentence]
    phonemes = subprocess.check_output(command, text=True).strip()
    ids = [config["phoneme_id_map"][each][0] for each in "_".join(f"^{phonemes}.$")]
    inputs = {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([0.667, 1, 0.8], np.float32),
    }
    samples = onnxruntime.InferenceSession(voice).run(None, inputs)[0].ravel()
    return np.pad(soxr.resample(samples, config["audio"]["sample_rate"], RATE), RATE // 8)


def age(speech: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(0)
    for noise, snr_db in ((noises.hiss, 17), (noises.crackle, 20), (noises.hum, 22)):
        sound = noise(len(speech), RATE, rng)
        speech = speech + sound * filters.rms(speech) / filters.rms(sound) * 10 ** (-snr_db / 20)
    return filters.shape(speech, RATE, lambda hz: 1 / (1 + (hz / 4500) ** 10 + (120 / hz) ** 3))


if __name__ == "__main__":
    clean = np.concatenate([speak(sys.argv[1], sentence) for sentence in SENTENCES])
    clean *= 0.6 / abs(clean).max()
    for name, samples, comment in (
        ("clean.flac", clean, "Synthetic speech"),
        ("old-tape.mp3", age(clean), "Synthetic speech with simulated faults"),
    ):
        audio = timbrel.Audio(samples, RATE, Details(tags={"comment": comment}))
        audio.save(Path(__file__).with_name(name), overwrite=True)
