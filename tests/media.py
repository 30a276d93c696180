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


def encoded(samples, rate, kind, codec, options=None, tags=None, chapters=(), cover=False):
    planes, file = np.atleast_2d(samples).astype(np.float32), io.BytesIO()
    with av.open(file, "w", kind, container_options=options or {}) as container:
        container.metadata.update(tags or {})
        container.set_chapters(list(chapters))
        stream = container.add_stream(codec, rate, layout=["mono", "stereo"][len(planes) - 1])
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
