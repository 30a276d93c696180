import re
import shutil

from helpers import EXAMPLES

import timbrel

ROOT = EXAMPLES.parent


def test_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLES, "examples")
    page, names = (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert timbrel.load("again.wav").duration == names["restored"].duration
