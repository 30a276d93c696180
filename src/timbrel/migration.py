"""Today's spelling of the keys that version 1 of each format stored."""

import copy
from collections.abc import Mapping
from typing import Any

FIRST_VOCODER = 2737494187  # the checksum of the one that every version 1 model was made for

# Each old key by its path, and its new name.
_NETWORK = {"network.fold": "reduction_factor", "network.finisher": "postnet"}
_MANIFEST = _NETWORK | {"context.past": "left_context", "context.future": "lookahead"}
_RECIPE = _NETWORK | {
    "teacher": "ssl_model",
    "data.colour_db": "eq_db",
    "data.faults.colour": "eq",
    "data.faults.thin": "highpass",
    "data.faults.muffle": "lowpass",
    "data.faults.booth": "small_room",
    "losses.words": "phone_kl",
    "losses.sounds": "phones",
    "losses.nearness": "nearest_frame",
    "losses.colour": "ltas",
    "losses.contour": "energy",
    "optimiser.rate": "lr",
    "adversarial.optimiser.rate": "lr",
    "schedule.average": "ema_decay",
}
_VALUES = {"mode": {"imitation": "parallel"}, "network.aligner.kind": {"listener": "recogniser"}}
_CHECKPOINT = {"average": "ema", "critic": "discriminator"}
_LAYERS = {"finisher": "postnet", "colour_table": "ltas_table"}


def _holder(document: Any, path: str) -> tuple[dict[str, Any], str]:
    """The table in which the path ends, or an empty one, and the path's last key."""
    first, dot, rest = path.partition(".")
    if not isinstance(document, dict):
        return {}, path
    return _holder(document.get(first), rest) if dot else (document, first)


def _renamed(document: dict[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
    document = copy.deepcopy(document)
    for path, new in keys.items():
        table, old = _holder(document, path)
        if old in table and new not in table:
            table[new] = table.pop(old)
    for path, values in _VALUES.items():
        table, key = _holder(document, path)
        if isinstance(value := table.get(key), str):
            table[key] = values.get(value, value)
    return document


def manifest(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["format"] > 1:
        return stored
    vocoder = None if stored.get("job") == "vocoder" else FIRST_VOCODER
    return _renamed(stored, _MANIFEST) | {"vocoder": vocoder}


def recipe(stored: dict[str, Any]) -> dict[str, Any]:
    """A recipe file has no version, so either spelling is taken."""
    return _renamed(stored, _RECIPE)


def weights[Value](stored: dict[str, Value]) -> dict[str, Value]:
    parts = ((name.partition("."), value) for name, value in stored.items())
    return {_LAYERS.get(layer, layer) + dot + rest: value for (layer, dot, rest), value in parts}


def graph_output(name: str, job: str) -> str:
    return "log_mel" if (name, job) == ("envelope", "restorer") else name


def checkpoint(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["format"] > 1:
        return stored
    state = {_CHECKPOINT.get(key, key): value for key, value in stored.items()}
    return state | {
        "recipe": recipe(state["recipe"]),
        "ema": weights(state["ema"]),
        "generator": state["generator"] | {"weights": weights(state["generator"]["weights"])},
        "clean": state.get("clean", []),
        "rooms": [],
        "validation": [],
        "version": "0.4.0",
        "vocoder": FIRST_VOCODER,
    }
