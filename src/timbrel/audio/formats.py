"""The formats that Timbrel writes, and what each can hold."""

from dataclasses import dataclass
from typing import cast, get_args

import av

from timbrel.audio.source import Depth
from timbrel.errors import TimbrelError

_DEPTHS = {"flac": ("16", "24"), "aiff": ("16", "24", "32")}  # where they are not all
_USUAL_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")
# Those that come back from a lossy codec with each channel in its place.
_LAYOUTS = {
    "libopus": _USUAL_LAYOUTS,
    "aac": ("2.1", "3.0", "3.1", "4.0", "quad", "5.0", "5.1", "7.0", "7.1", "7.1(wide)"),
}


@dataclass(frozen=True)
class Format:
    container: str
    codec: str  # for PCM, a pattern that takes the sample type
    most_channels: int
    kbps_per_channel: int = 0  # 0 for a lossless format
    video: bool = False  # whether the input's picture is copied into it

    def ceiling(self, depth: Depth = "16") -> float | None:
        """The highest peak to give it, if any. A lossy codec needs 1 dB for what it adds."""
        if self.kbps_per_channel:
            return 0.89
        return None if self.encoding(depth)[1] == "flt" else 1.0

    def checked_depth(self, bits: str) -> Depth:
        held = _DEPTHS.get(self.container if self.codec != "flac" else "flac", get_args(Depth))
        if self.kbps_per_channel or bits not in held:
            choice = "has none" if self.kbps_per_channel else f"takes {', '.join(held)}"
            raise TimbrelError(f"no depth of {bits} bits; this format {choice}")
        return cast(Depth, bits)

    def encoding(self, depth: Depth) -> tuple[str, str | None]:
        """The encoder, and the sample format to give it where there is a choice."""
        if self.kbps_per_channel:
            return self.codec, None
        if self.container == "aiff" and depth == "float":
            depth = "32"
        kind = "f32" if depth == "float" else f"s{depth}"
        sample_format = {"16": "s16", "float": "s32" if self.codec == "flac" else "flt"}
        return self.codec.format(kind), sample_format.get(depth, "s32")

    def layout(self, given: str | None, channels: int) -> str:
        """The loudspeakers to name. Channels that have none are never given the LFE's filter."""
        unnamed = f"{channels} channels"
        if channels <= 2:
            return _USUAL_LAYOUTS[channels - 1]
        if not self.kbps_per_channel:
            return given or unnamed
        # These codecs have one pair of surround speakers, whether at the sides or behind.
        layout = given.removesuffix("(side)") if given else _USUAL_LAYOUTS[channels - 1]
        if not given and channels > 5:
            layout = unnamed
        if layout not in _LAYOUTS[self.codec]:
            what = f"the layout {given}" if given else f"{unnamed} that have no layout"
            raise TimbrelError(f"this format cannot hold {what}; use wav, flac or mkv")
        return layout

    def nearest_rate(self, rate: int) -> int:
        """The lowest rate that the codec has at or above `rate`, else its highest."""
        rates = av.Codec(self.encoding("16")[0], "w").audio_rates or [rate]
        return min((each for each in rates if each >= rate), default=max(rates))


FORMATS = {
    "wav": Format("wav", "pcm_{}le", 32),
    "flac": Format("flac", "flac", 8),
    "aiff": Format("aiff", "pcm_{}be", 32),
    "mp3": Format("mp3", "libmp3lame", 2, 96),
    "ogg": Format("ogg", "libopus", 8, 80),
    "opus": Format("opus", "libopus", 8, 80),
    "m4a": Format("mp4", "aac", 8, 96),
    "mp4": Format("mp4", "aac", 8, 96, video=True),
    "mov": Format("mov", "aac", 8, 96, video=True),
    "mkv": Format("matroska", "flac", 8, video=True),
    "webm": Format("webm", "libopus", 8, 80, video=True),
}


def format_named(name: str, channels: int = 1) -> Format:
    name = name.lower().lstrip(".")
    if name not in FORMATS:
        raise TimbrelError(f"cannot write {name!r} audio; choose from {', '.join(FORMATS)}")
    if channels > (most := FORMATS[name].most_channels):
        raise TimbrelError(f"{name} holds up to {most} channels, not {channels}; use wav")
    return FORMATS[name]
