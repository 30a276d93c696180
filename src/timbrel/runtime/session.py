"""A bundle's network in ONNX Runtime. This is the one place that imports it."""

import numpy as np
import onnxruntime

from timbrel.bundle import GRAPH, WEIGHTS, Bundle
from timbrel.runtime.stages import Frames, Overlapped, Stage
from timbrel.runtime.workers import Workers

onnxruntime.disable_telemetry_events()  # Windows needs this beside the variable that Timbrel sets


class Session:
    """Runs on the calling thread. Any number of threads may share it."""

    def __init__(self, bundle: Bundle) -> None:
        self.manifest = bundle.manifest
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it holds memory for every block length
        weights = bundle.read(WEIGHTS)
        options.add_external_initializers_from_files_in_memory([WEIGHTS], [weights], [len(weights)])
        self._session = onnxruntime.InferenceSession(
            bundle.read(GRAPH), options, providers=["CPUExecutionProvider"]
        )
        self._width = self._session.get_inputs()[0].shape[2]

    def stage(self, workers: Workers) -> Stage:
        """A new stream that replaces `features` with the network's outputs."""
        return Overlapped(self._run, ["features"], self.manifest.context, workers)

    def _run(self, frames: Frames) -> Frames:
        features = frames["features"][:, : self._width]  # a network need not take them all
        spare = -len(features) % self.manifest.context.multiple
        padded = np.concatenate([features, features[-1:].repeat(spare, axis=0)], dtype=np.float32)
        names = self.manifest.outputs
        outputs = self._session.run(names, {"features": padded[None]})
        return {name: rows[0, : len(features)] for name, rows in zip(names, outputs, strict=True)}
