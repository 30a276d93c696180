"""Run Timbrel from a fresh clone. The first use sets up a virtual environment beside this file.

python run.py restore examples/old-tape.mp3 -o restored.flac   # any `timbrel` command; no PyTorch
python run.py test [PYTEST ARGUMENTS]                          # the linters, then the tests
python run.py lint                                             # the linters alone
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VERSION = (ROOT / ".python-version").read_text().strip()


def interpreter() -> list[str]:
    """The command that starts Python VERSION, which need not be the one running this file."""
    check = f"import sys; sys.exit(not sys.version.startswith('{VERSION}.'))"
    on_path = [[str(Path(folder, f"python{VERSION}"))] for folder in os.get_exec_path()]
    for command in ([sys.executable], *on_path, ["py", f"-{VERSION}"]):
        try:
            subprocess.run([*command, "-c", check], cwd=ROOT, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            continue
        return command
    sys.exit(f"error: install Python {VERSION}, with python{VERSION} on the PATH, and try again")


def environment(name: str, extras: str = "") -> Path:
    """The folder of programs of an environment that holds Timbrel, made or updated as needed."""
    folder = ROOT / name
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    stamp = folder / "installed.toml"
    current = f"# Python {VERSION}\n".encode() + (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != current:
        create = [*interpreter(), "-m", "venv", "--clear", folder]
        install = [programs / "python", "-m", "pip", "install", "-q", "-e", f".{extras}"]
        print(f"Setting up {name} ...", file=sys.stderr)
        for command in (create, install):
            if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
                sys.exit(f"error: could not set up {name}; the lines above say why")
        stamp.write_bytes(current)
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
