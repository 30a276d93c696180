"""A bundle's network in ONNX Runtime. This is the one place that imports it."""

import os

import numpy as np

from timbrel.bundle import GRAPH, WEIGHTS, Bundle
from timbrel.runtime.stages import Frames, Overlapped, Stage
from timbrel.runtime.workers import Workers

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read when the library loads.

import onnxruntime

onnxruntime.disable_telemetry_events()


class Session:
    """Runs on the calling thread. Any number of threads may share it."""

    def __init__(self, bundle: Bundle) -> None:
        self.manifest = bundle.manifest
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        weights = bundle.read(WEIGHTS)
        options.add_external_initializers_from_files_in_memory([WEIGHTS], [weights], [len(weights)])
        self._session = onnxruntime.InferenceSession(
            bundle.read(GRAPH), options, providers=["CPUExecutionProvider"]
        )

    def stage(self, workers: Workers) -> Stage:
        """A new stream that replaces `features` with the network's outputs."""
        return Overlapped(self._run, ["features"], self.manifest.context, workers)

    def _run(self, frames: Frames) -> Frames:
        features = frames["features"]
        spare = -len(features) % self.manifest.context.multiple
        padded = np.concatenate([features, features[-1:].repeat(spare, axis=0)], dtype=np.float32)
        names = self.manifest.outputs
        outputs = self._session.run(names, {"features": padded[None]})
        return {name: rows[0, : len(features)] for name, rows in zip(names, outputs, strict=True)}
