"""Recipes: everything that defines a training run, read from TOML."""

from functools import reduce
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PrivateAttr, model_validator

from timbrel import migration
from timbrel.degradations.chain import FaultProbabilities
from timbrel.documents import Settings, read_toml, validate
from timbrel.dsp.conventions import mel_spec
from timbrel.dsp.melspec import FFT, HOP, MelSpec
from timbrel.errors import TimbrelError
from timbrel.models.discriminators import DiscriminatorSettings
from timbrel.models.kinds import NetworkSettings
from timbrel.models.lightvoc import LightVocSettings
from timbrel.models.upsampling import UpsamplingSettings

BUILT_IN = Path(__file__).with_name("configs")


class DataSettings(Settings):
    batch: int = Field(gt=0)  # examples a step, in each process
    echo: int = Field(1, gt=0)  # the steps that use each example; it multiplies `batch`
    frames: int = Field(gt=0)
    balance_speakers: bool = True  # draw them by the square root of their hours
    speed: tuple[float, float] = (1, 1)  # the range of random speed changes, which shift pitch too
    extreme_speeds: float = Field(0, ge=0, le=1)  # the share at 0.5 to 3.5 times instead
    eq_db: float = 0  # the spread of a random equaliser on the clean speech
    presets: dict[str, float] = Field({"vocos": 1}, min_length=1)  # each convention's share
    blur: float = Field(0, ge=0, le=1)  # vocoders: the share of mels blurred like predicted ones
    projection_steps: tuple[int, ...] = (1,)  # vocoders: each batch goes through one of these
    faults: FaultProbabilities = FaultProbabilities()  # restorers
    mild: float = Field(0, ge=0, le=1)  # restorers: the share given `mild_faults` instead
    mild_faults: FaultProbabilities = FaultProbabilities()
    harsh: float = Field(0, ge=0, le=1)  # restorers: the share that runs each risk twice
    single: float = Field(0, ge=0, le=1)  # restorers: the share given just one of `faults`
    declipped: float = Field(0, ge=0, le=1)  # restorers: the share clipped last, and then mended
    dry: bool = False  # restorers: whether targets lose their own noise floor and room
    leading_silence: float = Field(0.8, ge=0, le=1)  # restorers: of examples that open a recording
    noise_only: float = Field(0.015, ge=0, le=1)  # restorers: the share with no speech
    overlap: float = Field(0, ge=0, le=1)  # restorers: the share with two talkers at once
    whisper: float = Field(0, ge=0, le=1)  # restorers, vocoders: the share that is whispered
    false_bass: float = Field(0, ge=0, le=1)  # vocoders: the share with hum, or with no bass
    recorded: int = Field(0, ge=0)  # SelfRemaster's modes: damaged crops a step, if not `batch`
    replay: float = Field(0, ge=0, lt=1)  # dual: the share of clean crops given `faults` instead
    reference_frames: int = Field(0, ge=0)  # AGAIN-VC; 0 is the crop itself, its halves swapped
    self_converted: float = Field(0, ge=0, le=1)  # converters: the share also given another voice
    aligned: float = Field(0, ge=0, le=1)  # AGAIN-VC: the share from aligned clips of two voices
    pool: int = Field(0, ge=0)  # classifiers: scenes that are made once and held; 0 makes each anew
    spelt: float = Field(0, ge=0, le=1)  # Cotatron: the share of known words given as letters


class OptimiserSettings(Settings):
    # Muon leaves all but the hidden matrices to AdamW. Adam and AMSGrad decay through the gradient.
    kind: Literal["muon", "adamw", "adam", "amsgrad"] = "adamw"
    lr: float = Field(gt=0)
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.01
    clip_norm: float | None = None


class ScheduleSettings(Settings):
    steps: int = Field(gt=0)
    warm_up_steps: int = 0
    decay_from: float = Field(0.0, ge=0, lt=1)  # the share of the run after which lr falls
    final: float = Field(0.05, gt=0)  # the share of each lr that is left at the end
    decay: Literal["linear", "exponential"] = "linear"
    ema_decay: float = Field(0.999, ge=0, lt=1)  # decay of the weight average that is exported

    def factor(self, step: int, progress: float) -> float:
        fall = min(1, max(0, progress - self.decay_from) / (1 - self.decay_from))
        left = 1 - fall * (1 - self.final) if self.decay == "linear" else self.final**fall
        return left * min(1, (step + 1) / (self.warm_up_steps + 1))


class AdversarialSettings(Settings):
    discriminators: list[DiscriminatorSettings] = Field(min_length=1)
    optimiser: OptimiserSettings
    start: float = Field(0.0, ge=0, le=1)  # the share of the run that comes before it
    weight: float = 1.0
    feature_weight: float = 2.0


class Recipe(Settings):
    seed: int = Field(0, ge=0)
    mode: str | None = None  # which of a model's ways of learning, if it has several
    synthesis: str = "vocoder"  # SelfRemaster's modes: the frozen vocoder, by name or folder
    ssl_model: str = "facebook/wav2vec2-base-960h"  # by hub name or folder
    teacher_model: str = "restorer"  # distillation and the unpaired mode: by name or folder
    network: NetworkSettings
    data: DataSettings
    losses: dict[str, float] = Field(min_length=1)
    optimiser: OptimiserSettings
    schedule: ScheduleSettings
    adversarial: AdversarialSettings | None = None
    convention: MelSpec | None = None  # a corpus's, where that is no preset
    _inherited_losses: set[str] = PrivateAttr(default_factory=set)

    @property
    def inherited_losses(self) -> set[str]:
        """Those that only a recipe which this one extends names."""
        return self._inherited_losses

    @property
    def conventions(self) -> list[MelSpec]:
        return [self.convention] if self.convention else list(map(mel_spec, self.data.presets))

    @property
    def vocodes(self) -> bool:
        return isinstance(self.network, LightVocSettings | UpsamplingSettings)

    def only_for(self, convention: MelSpec) -> "Recipe":
        """This recipe, narrowed to the one convention of a corpus's predicted mels."""
        if not self.vocodes:
            raise TimbrelError("a corpus with predicted mels trains only vocoders")
        data = self.data.model_copy(update={"presets": {convention.name: 1.0}})
        own = convention if convention.name == "custom" else None
        narrowed = validate(dict(self) | {"data": data, "convention": own}, Recipe, "the corpus")
        narrowed.inherited_losses.update(self.inherited_losses)
        return narrowed

    @model_validator(mode="after")
    def _check(self) -> "Recipe":
        paper = self.network.kind == "selfremaster-unet"
        apart = getattr(self.network, "source_filter", False) and not paper
        native = apart or self.network.kind in ("selfremaster", "classifier")
        if paper and self.conventions[0].bands % 16:
            raise ValueError("SelfRemaster's U-Net takes 80 bands")
        frames = [(each.fft, each.hop) for each in self.conventions]
        if frames != [(FFT, HOP)] and getattr(self.network, "head", "") != "excitation":
            raise ValueError(
                "only LightVoc's excitation head takes several presets, or any but an FFT of "
                f"{FFT} and a hop of {HOP}"
            )
        if native and self.conventions[0].name != "vocos":
            raise ValueError(f"this {self.network.kind} network works in the vocos convention")
        for discriminator in self.adversarial.discriminators if self.adversarial else ():
            if discriminator.kind.startswith("mel-") == self.vocodes:
                raise ValueError(
                    f"{discriminator.kind} cannot score what {self.network.kind} makes"
                )
        return self


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict) and key != "presets"
        else value
        for key, value in changes.items()
    }


def _lineage(name: str) -> list[dict[str, Any]]:
    """The recipe's own settings, after those of each that it extends."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(name, Path(name))
    if not path.is_file():
        raise TimbrelError(f"no recipe {name!r}; give a TOML file or one of {', '.join(built_in)}")
    data = migration.recipe(read_toml(path))
    if (base := data.pop("extends", None)) is None:
        return [data]
    if not isinstance(base, str) or base not in built_in:
        raise TimbrelError(f"{path}: extends must be one of {', '.join(built_in)}")
    return [*_lineage(base), data]


def load_recipe(name: str) -> Recipe:
    """A built-in recipe by its name, or a TOML file by its path. A weight of 0 removes a loss."""
    lineage = _lineage(name)
    data = reduce(_merged, lineage)
    if isinstance(losses := data.get("losses"), dict):
        data["losses"] = {loss: weight for loss, weight in losses.items() if weight != 0}
    recipe = validate(data, Recipe, f"recipe {name}")
    recipe.inherited_losses.update(recipe.losses.keys() - lineage[-1].get("losses", {}).keys())
    return recipe
