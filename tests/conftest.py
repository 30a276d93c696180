import os
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from helpers import EXAMPLES

import timbrel
from timbrel.cli import main

# httpcore2 2.19 overflows on a timeout of over 24 days, which some machines set for the hub.
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 10)), 86400))


@dataclass
class Ran:
    code: int
    out: str
    err: str

    def failed_with(self, *words):
        """A non-zero exit, and one line that holds each of the words."""
        return self.code != 0 and self.err.count("\n") == 1 and all(w in self.err for w in words)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in a scratch folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *arguments: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["timbrel", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def speech():
    return timbrel.load(EXAMPLES / "clean.flac")


@pytest.fixture(scope="session")
def phrase(speech):
    """A second and a half of it."""
    return timbrel.Audio(speech.samples[:36000], speech.rate)


@pytest.fixture(scope="session")
def restorer():
    return timbrel.Restorer(threads=2)


@pytest.fixture(scope="session")
def vocoder():
    return timbrel.Vocoder(threads=2)


@pytest.fixture(scope="session")
def corpus(speech, tmp_path_factory):
    from timbrel.training.data.prepare import prepare_corpus

    folder = tmp_path_factory.mktemp("corpus")
    for number, piece in enumerate(np.array_split(speech.samples, 3)):
        timbrel.Audio(piece, speech.rate).save(folder / f"audio/{number}.wav")
    prepare_corpus([folder / "audio"], folder / "corpus")
    return folder / "corpus"
