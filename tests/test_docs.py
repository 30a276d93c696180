"""The manual's examples. Indented commands are run; those in `console` blocks are parsed."""

import re
import shlex
import shutil

import pytest
import typer
from helpers import EXAMPLES

import timbrel
from timbrel.cli import app

ROOT = EXAMPLES.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_links_lead_somewhere(cli, page):
    shutil.copytree(EXAMPLES, "examples")
    text = page.read_text(encoding="utf-8")
    for line in re.findall(r"^    timbrel (.*)", text, re.MULTILINE):
        ran = cli(*shlex.split(line))
        assert ran.code == 0, (line, ran.err)
    for line in re.findall(r"^timbrel (\w+ .*)", text, re.MULTILINE):
        name, *words = shlex.split(line)
        assert COMMANDS[name].make_context(name, words).params
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, {})
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists()


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_that_parses(name):
    own, *words = shlex.split(re.search(r"Example: timbrel (.*)", COMMANDS[name].help)[1])
    assert own == name and not COMMANDS[name].make_context(name, words).args


def test_version_is_the_packages(cli):
    assert cli("--version").out == f"timbrel {timbrel.__version__}\n"
