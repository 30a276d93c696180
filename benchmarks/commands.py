"""Time whole commands, start-up included.

python benchmarks/commands.py SPEECH [--files 1000]

SPEECH is a few seconds of English with a .txt beside it. It is repeated to a minute.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import timbrel

COMMANDS = [
    "mel long.wav -o long.npz",
    "vocode long.npz -o vocoded.wav",
    "inspect long.wav",
    "restore long.wav -o restored.wav",
    "restore long.mp3 -o restored.mp3",
    "restore long.wav --loudness -16 --level -o finished.mp3",
    "transfer long.wav --like long.mp3 -o aged.wav",
    "convert long.wav --voice george -o converted.wav",
    "convert long.wav --voice george --model cotatron -o named.wav",
    "corpus long.wav -o corpus",
    "eval restored.wav --reference long.wav",
    "restore short -o short-restored",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path)
    parser.add_argument("--files", type=int, default=1000, help="of one second, in `short`")
    options = parser.parse_args()
    speech = timbrel.load(options.speech)
    repeats = round(60 / speech.duration)
    with tempfile.TemporaryDirectory() as name:
        folder, long = Path(name), timbrel.Audio(np.tile(speech.samples, repeats), speech.rate)
        long.save(folder / "long.wav")
        long.save(folder / "long.mp3")
        said = options.speech.with_suffix(".txt").read_text(encoding="utf-8")
        (folder / "long.txt").write_text(f"{said} " * repeats, encoding="utf-8")
        second = timbrel.Audio(speech.samples[..., : speech.rate], speech.rate)
        for number in range(options.files):
            second.save(folder / "short" / f"{number}.wav")
        print(f"`long` lasts {long.duration:.0f} s")
        for command in COMMANDS:
            began = time.perf_counter()
            words = [sys.executable, "-m", "timbrel", *command.split()]
            subprocess.run(words, cwd=folder, check=True, capture_output=True)
            print(f"{time.perf_counter() - began:7.2f} s  timbrel {command}", flush=True)


if __name__ == "__main__":
    main()
