"""The repository's own scripts: run.py and recipes/."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import EXAMPLES
from tiny import tiny

from timbrel.bundle import open_bundle
from timbrel.training.checkpoints.checkpoint import load_checkpoint

ROOT = EXAMPLES.parent


def test_run_says_in_one_line_which_python_to_install(tmp_path):
    shutil.copy(ROOT / "run.py", tmp_path)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / ".python-version").write_text("3.99\n")
    command = [sys.executable, tmp_path / "run.py", "--version"]
    ran = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": ""})
    assert ran.returncode == 1 and ran.stderr.count("\n") == 1 and "Python 3.99" in ran.stderr


def test_workshop_makes_nothing_twice(speech, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from recipes.workshop import Workshop

    shop, calls = Workshop(tmp_path, tmp_path / "copies", 1), []

    def readers(shop):
        calls.append("corpus")
        pieces = enumerate(np.array_split(speech.samples, 3))
        return [shop.entry(piece, "ann", number) for number, piece in pieces]

    def measure():
        calls.append("scores")
        return {"clean": {"parameters": open_bundle(shop.export("try")).manifest.parameters}}

    recipe, results = tiny("vocoder", tmp_path), []
    for _ in range(2):
        run = shop.train("try", recipe, 2, None, [shop.corpus(readers)])
        results.append(shop.scores("try", measure))
    assert calls == ["corpus", "scores"] and results[0] == results[1]
    assert load_checkpoint(tmp_path / run)["step"] == 2
    with pytest.raises(ValueError, match="other settings"):
        shop.train("try", recipe, 3, None, [shop.corpus(readers)])
