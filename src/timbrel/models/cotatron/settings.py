"""Cotatron's sizes. The defaults are the paper's."""

from typing import Literal

from pydantic import Field, model_validator

from timbrel.documents import Settings
from timbrel.models.sequences import Norm

Channels = tuple[int, int, int, int, int, int]


class TacotronSettings(Settings):
    kind: Literal["tacotron"] = "tacotron"
    width: int = Field(default=512, gt=0)  # of the LSTMs and the postnet
    prenet: int = Field(default=256, gt=0)
    attention: int = Field(default=128, gt=0)
    speaker: int = Field(default=256, gt=0)
    speaker_channels: Channels = (32, 32, 64, 64, 128, 128)


class RecogniserSettings(Settings):
    kind: Literal["recogniser"]
    width: int = Field(gt=0)
    blocks: int = Field(gt=0)


class CotatronSettings(Settings):
    kind: Literal["cotatron"]
    aligner: TacotronSettings | RecogniserSettings = Field(TacotronSettings(), discriminator="kind")
    text_width: int = Field(512, gt=0, multiple_of=2)
    text_lstm: bool = True
    text_dropout: float = 0.5
    residual: int = Field(1, ge=0)  # channels that pass by the text; 0 leaves that encoder out
    residual_channels: Channels = (32, 32, 64, 64, 128, 128)
    residual_smoothing: int = Field(21, gt=0)
    voice_width: int = Field(256, gt=0)
    decoder: tuple[int, ...] = Field((512, 384, 256, 192), min_length=2)
    norm: Norm = "batch"
    reduction_factor: Literal[1, 2] = 1  # frames to a step
    source_filter: bool = False  # take the envelope, pitch and voicing apart
    postnet: int = Field(0, ge=0)  # its channels
    voices: dict[str, tuple[float, float]] = Field({}, description="Filled in from the corpora.")

    @model_validator(mode="after")
    def _check(self) -> "CotatronSettings":
        if self.aligner.kind == "tacotron" and (self.reduction_factor > 1 or self.source_filter):
            raise ValueError("the Tacotron aligner takes whole mels, a frame at a time")
        if self.residual_smoothing % 2 == 0:
            raise ValueError("residual_smoothing must be odd")
        return self
