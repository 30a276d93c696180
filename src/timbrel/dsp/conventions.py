"""Finding a mel convention by its name, or in a user's files."""

import dataclasses
import re
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, create_model

from timbrel.documents import Settings, read_toml, validate
from timbrel.dsp.melspec import PRESETS, MelSpec, filter_bank
from timbrel.errors import TimbrelError, about
from timbrel.files import PathLike, open_regular

type Preset = PathLike | MelSpec  # a name, a TOML file, or the convention itself

ALIASES = {
    "matcha-tts": "hifigan",
    "avocodo": "hifigan",
    "bigvgan-22k": "hifigan",
    "glow-tts": "tacotron2",
    "selfremaster": "tacotron2",
    "f5-tts-bigvgan": "bigvgan",
    "bigvgan-22k-full": "bigvgan-80",
    "chatterbox": "cosyvoice2",
}
SYSTEMS = {
    "vocos": "Vocos",
    "f5-tts": "F5-TTS",
    "zipvoice": "ZipVoice",
    "zipvoice-raw": "ZipVoice's own output, not yet scaled",
    "hifigan": "HiFi-GAN, Matcha-TTS, Grad-TTS, CosyVoice 1, Avocodo",
    "tacotron2": "Tacotron 2, Glow-TTS, SelfRemaster",
    "fastpitch": "NeMo FastPitch",
    "fastpitch-44k": "NeMo FastPitch at 44 kHz",
    "cosyvoice2": "CosyVoice 2, Chatterbox",
    "cosyvoice3": "CosyVoice 3",
    "bigvgan": "BigVGAN at 24 kHz, F5-TTS with BigVGAN",
    "bigvgan-80": "IndexTTS 2, Seed-VC",
    "bigvgan-44k": "BigVGAN v2 at 44 kHz, Seed-VC for singing",
    "bigvgan-44k-256": "BigVGAN v2 at 44 kHz and a hop of 256",
    "diffsinger": "DiffSinger",
    "speecht5": "SpeechT5",
    "espnet": "ESPnet and ParallelWaveGAN on LJSpeech",
    "espnet-24k": "ESPnet and ParallelWaveGAN on LibriTTS and JSUT",
    "coqui": "Coqui's defaults",
    "coqui-ln": "Coqui's LJSpeech FastPitch and Tacotron 2 DDC",
    "styletts2": "StyleTTS 2's reference mel",
    "melgan": "MelGAN",
    "again-vc": "AGAIN-VC",
    "cotatron": "Cotatron",
}


def names_of(name: str) -> list[str]:
    """A preset's own name, and its others."""
    return [name, *(alias for alias, own in ALIASES.items() if own == name)]


def numbers_of(spec: MelSpec) -> str:
    """Under the keys of a convention's file: the main ones, and any that are unusual."""
    main = ("rate", "fft", "hop", "bands", "low_hz", "high_hz", "pad", "scale", "log", "floor")
    unusual = (f.name for f in dataclasses.fields(spec) if getattr(spec, f.name) != f.default)
    return " ".join(
        f"{key}={getattr(spec, key)}".lower() for key in dict.fromkeys([*main, *unusual])
    )


def _letters(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


_BY_LETTERS = {_letters(each): PRESETS[ALIASES.get(each, each)] for each in [*PRESETS, *ALIASES]}


def _named(name: str) -> MelSpec | None:
    """Letter case and punctuation do not count, so `CosyVoice 2` will do."""
    return _BY_LETTERS.get(_letters(name))


def mel_spec(preset: Preset) -> MelSpec:
    if isinstance(preset, MelSpec):
        return preset
    if isinstance(preset, str) and (spec := _named(preset)):
        return spec
    if Path(preset).is_file():
        return _described(read_toml(Path(preset)), preset)
    raise TimbrelError(
        f"unknown preset {str(preset)!r}; give a TOML file or one of {', '.join(PRESETS)}"
    )


@cache
def _schema() -> type[BaseModel]:
    """A convention's keys, of which an unknown one is an error."""
    fields: dict[str, Any] = {
        each.name: (each.type, ... if each.default is dataclasses.MISSING else each.default)
        for each in dataclasses.fields(MelSpec)
    }
    return create_model("Convention", __base__=Settings, **fields)


def _described(keys: dict[str, Any], origin: object, base: MelSpec | None = None) -> MelSpec:
    """Unless `pad` is given, frames are centred, or else placed as those of `base` are."""
    if "extends" in keys and not (base := _named(str(name := keys.pop("extends")))):
        raise TimbrelError(f"{origin}: extends: unknown preset {name!r}")
    usual = {0: "centred", base.hop // 2: "hifigan"}.get(base.centre, base.pad) if base else None
    padding = keys.pop("pad", "centred" if usual is None else usual)
    keys = (dataclasses.asdict(base) if base else {"low_hz": 0}) | keys
    keys |= {key: [keys[key]] for key in ("mean", "deviation") if np.isscalar(keys.get(key))}
    named = padding in ("centred", "hifigan")
    checked = validate(keys | {"pad": 0 if named else padding}, _schema(), origin).model_dump()
    if named:
        checked["pad"] = (checked["fft"] - checked["hop"] * (padding == "hifigan")) // 2
    with about(origin):
        filter_bank(spec := MelSpec(**checked))
    return spec


def _statistics(stats: PathLike) -> np.ndarray:
    """(2, 1 or bands): the mean and the deviation."""
    if not Path(stats).exists():
        try:
            return np.array(re.split(r"[,;\s]+", str(stats).strip()), float).reshape(2, 1)
        except ValueError:
            raise TimbrelError("no such file, and not two numbers: MEAN,DEVIATION") from None
    try:
        with open_regular(Path(stats)) as file:
            stored = np.load(file, allow_pickle=False)
            if isinstance(stored, np.ndarray):
                return np.array(stored.T if stored.shape[-1:] == (2,) else stored, float).reshape(
                    2, -1
                )
            mean = stored["sum"] / stored["count"]
            return np.stack([mean, np.sqrt(stored["sum_square"] / stored["count"] - mean**2)])
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise TimbrelError(
            "statistics must be a .npy of a mean and a deviation, or ESPnet's feats_stats.npz"
        ) from None


def convention(preset: Preset, stats: PathLike | None = None, **changes: Any) -> MelSpec:
    """A preset with some of its numbers changed, or standardised by the file `stats`."""
    if stats is not None:
        with about(stats):
            changes = (
                dict(zip(("mean", "deviation"), _statistics(stats).tolist(), strict=True)) | changes
            )
    return _described(changes, stats or "the convention", mel_spec(preset))
