from pathlib import Path

import torch
import transformers
from tiny import TINY

from timbrel.training.engine.loop import Budget, train
from timbrel.training.recipe import load_recipe

LISTENER = """extends = "listener"
ssl_model = "teacher"
network = {layers = 1, width = 32, outputs = 48}
data = {batch = 4, echo = 1, frames = 48}
schedule.warm_up_steps = 0
"""


def held_out_losses(text, corpus, run, steps, name):
    Path("recipe.toml").write_text(text)
    recipe, reports = load_recipe("recipe.toml").model_copy(update={"adversarial": None}), []
    for count in (1, steps):
        train(recipe, [corpus], Path(run), budget=Budget(count), on_report=reports.append)
    return [report.losses[name] for report in reports if report.held_out]


def test_listener_learns_its_teacher_and_then_teaches_a_restorer(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    sizes = transformers.Wav2Vec2Config(hidden_size=48, intermediate_size=8, conv_dim=[8] * 7)
    transformers.Wav2Vec2Model(sizes).save_pretrained("teacher")
    first, last = held_out_losses(LISTENER, corpus, "heard", 20, "phonetic")
    assert last < 0.93 * first

    restorer = f"""extends = "restorer"\nlistener = "{(tmp_path / "heard").as_posix()}"
        losses = {{log = 0, loudness = 0, excess = 0, misheard = 1}}
        schedule.warm_up_steps = 0\n{TINY["restorer"]}"""
    first, last = held_out_losses(restorer, corpus, "taught", 15, "misheard")
    assert last < 0.93 * first
