"""Test files, written without Timbrel."""

import io
from fractions import Fraction

import av
import numpy as np


def _encode(container, stream, planes, start=0):
    frame = av.AudioFrame.from_ndarray(
        planes.T.reshape(1, -1).copy(), "flt", stream.codec_context.layout.name
    )
    frame.rate, frame.pts, frame.time_base = (
        stream.codec_context.rate,
        start,
        Fraction(1, stream.codec_context.rate),
    )
    container.mux([*stream.encode(frame), *stream.encode(None)])


def encoded(
    samples, rate, kind, codec, options=None, tags=None, chapters=(), cover=False, layout=None
):
    planes, file = np.atleast_2d(samples).astype(np.float32), io.BytesIO()
    with av.open(file, "w", kind, container_options=options or {}) as container:
        container.metadata.update(tags or {})
        container.set_chapters(list(chapters))
        stream = container.add_stream(
            codec, rate, layout=layout or ["mono", "stereo"][len(planes) - 1]
        )
        if cover:
            picture = container.add_stream("png", width=8, height=8, pix_fmt="rgb24")
            picture.disposition = av.stream.Disposition.attached_pic
            container.mux(picture.encode(av.VideoFrame(8, 8, "rgb24")))
        _encode(container, stream, planes)
    return file.getvalue()


def write_video(path, samples, rate, delay_s=0.0):
    with av.open(str(path), "w") as container:
        picture = container.add_stream("libx264", 10, width=32, height=32)
        sound = None if samples is None else container.add_stream("aac", rate, layout="mono")
        for shade in range(20):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), shade * 9, np.uint8), "rgb24")
            container.mux(picture.encode(frame))
        container.mux(picture.encode(None))
        if sound:
            _encode(container, sound, samples[None], round(delay_s * rate))


def write_film(path, samples, codec="aac", start_s=0, stamps=None, extras=False):
    """48 kHz sound in frames of 20 ms, each at its stamp or else left out, beside a picture.

    `extras` adds a second sound track, subtitles and a timecode.
    """
    with av.open(str(path), "w") as container:
        picture = container.add_stream("libx264", 10, width=32, height=32)
        sound = container.add_stream(codec, 48000, layout="mono")
        sound.metadata["language"] = "kor"
        if extras:
            picture.metadata["timecode"] = "10:00:00:00"
            second = container.add_stream("aac", 48000, layout="mono")
            second.metadata["language"] = "fin"
            second.disposition = av.stream.Disposition.comment
            if str(path).endswith(".mkv"):
                with av.open(io.BytesIO(b"1\n00:00:00,200 --> 00:00:01,000\nHello\n")) as words:
                    subtitles = container.add_stream_from_template(words.streams[0])
                    (line, _) = words.demux()
                    line.stream = subtitles
                    container.mux(line)
            _encode(container, second, samples[None, ::-1])
        for number in range(len(samples) // 4800):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), number, np.uint8), "rgb24")
            frame.pts = number + round(10 * start_s)
            container.mux(picture.encode(frame))
        container.mux(picture.encode(None))
        for number, piece in enumerate(samples[: len(samples) // 960 * 960].reshape(-1, 1, 960)):
            if (stamp := stamps(number) if stamps else 960 * number) is not None:
                frame = av.AudioFrame.from_ndarray(piece.copy(), "flt", "mono")
                frame.rate, frame.time_base = 48000, Fraction(1, 48000)
                frame.pts = stamp + round(48000 * start_s)
                container.mux(sound.encode(frame))
        container.mux(sound.encode(None))
