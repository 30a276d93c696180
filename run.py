"""Run Timbrel from a fresh clone. The first use sets up a virtual environment beside this file.

python run.py restore examples/old-tape.mp3 -o restored.flac   # any `timbrel` command; no PyTorch
python run.py test [PYTEST ARGUMENTS]                          # the linters, then the tests
python run.py lint                                             # the linters alone
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def environment(name: str, extras: str = "") -> Path:
    """The folder of programs of an environment that holds Timbrel, made or updated as needed."""
    folder = ROOT / name
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    installed, wanted = folder / "installed.toml", (ROOT / "pyproject.toml").read_bytes()
    if not installed.exists() or installed.read_bytes() != wanted:
        print(f"Setting up {name} ...", file=sys.stderr)
        venv.create(folder, with_pip=True)
        install = [programs / "python", "-m", "pip", "install", "-q", "-e", f".{extras}"]
        subprocess.run(install, cwd=ROOT, stdout=sys.stderr, check=True)
        installed.write_bytes(wanted)
    return programs


def main(arguments: list[str]) -> int:
    if arguments[:1] not in (["test"], ["lint"]):
        return subprocess.call([environment(".venv") / "timbrel", *arguments])
    programs = environment(".venv-dev", "[dev]")
    linters = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
    tests = [["pytest", *arguments[1:]]] if arguments[0] == "test" else []
    for program, *options in linters + tests:
        if code := subprocess.call([programs / program, *options], cwd=ROOT):
            return code
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
