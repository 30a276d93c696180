"""A bundle's network in ONNX Runtime. This is the one place that imports it."""

from functools import partial

import numpy as np
import onnxruntime

from timbrel import migration
from timbrel.bundle import GRAPH, STREAM, WEIGHTS, Bundle, Job
from timbrel.errors import TimbrelError
from timbrel.runtime.engine.stages import Frames, Overlapped, Stage, Stepped, cut
from timbrel.runtime.engine.workers import Device, Workers, per_process

onnxruntime.disable_telemetry_events()  # Windows needs this beside the variable that Timbrel sets

LONG_CONTEXT, LEAST_BLOCK = 64, 512  # in frames
PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class _Graph:
    def __init__(
        self, graph: bytes, weights: bytes, job: Job, device: Device, threads: int
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # between calls
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it holds memory for every block length
        options.add_external_initializers_from_files_in_memory([WEIGHTS], [weights], [len(weights)])
        self._session = onnxruntime.InferenceSession(graph, options, providers=[PROVIDERS[device]])
        self._session.disable_fallback()  # or a failure of CUDA in a run would move it to the CPU
        if PROVIDERS[device] not in self._session.get_providers():  # it falls back to the CPU
            raise TimbrelError("ONNX Runtime cannot start CUDA: it finds no GPU, driver or cuDNN")
        self.widths = {each.name: each.shape[-1] for each in self._session.get_inputs()}
        self._outputs = [migration.graph_output(o.name, job) for o in self._session.get_outputs()]

    def __call__(self, inputs: Frames) -> Frames:
        features = inputs["features"][:, : self.widths["features"]]  # it need not take them all
        inputs = inputs | {"features": features.astype(np.float32, copy=False)}
        outputs = self._session.run(None, {name: each[None] for name, each in inputs.items()})
        return {name: each[0] for name, each in zip(self._outputs, outputs, strict=True)}


class Session:
    """Any number of callers may share it. Each operation is spread over `threads`."""

    def __init__(
        self, bundle: Bundle, graph: str = GRAPH, device: Device = "cpu", threads: int = 1
    ) -> None:
        if device not in PROVIDERS:
            raise TimbrelError(f"no device {device!r}; choose from {', '.join(PROVIDERS)}")
        if PROVIDERS[device] not in onnxruntime.get_available_providers():
            raise TimbrelError("the device cuda needs onnxruntime-gpu in the place of onnxruntime")
        self.manifest, self._device, self._threads = bundle.manifest, device, threads
        names = {WEIGHTS, graph, *({STREAM} & self.manifest.checksums.keys())}
        self._files = {name: bundle.read(name) for name in names}
        self._whole, self._stepping = (per_process(partial(self._load, n)) for n in (graph, STREAM))

    def _load(self, name: str) -> _Graph:
        graph, weights = self._files[name], self._files[WEIGHTS]
        return _Graph(graph, weights, self.manifest.job, self._device, self._threads)

    def stage(self, workers: Workers, live: bool) -> Stage:
        """A new stream that replaces `features` with the network's outputs.

        A cache saves going over the left context again, but then workers cannot each take a block,
        and attention costs more. So files use it only where that context is long.
        """
        context = self.manifest.context
        worth_it = workers.count == self._threads and context.left_context > LONG_CONTEXT
        if STREAM in self._files and (live or worth_it):
            return self.stepped({})
        self._whole()  # loaded now, and not by several workers at once
        return Overlapped(self.run_frames, ["features"], context, workers, LEAST_BLOCK)

    def stepped(self, given: Frames) -> Stepped:
        """A new stream through the cache. `given` are the graph's other inputs."""
        graph = self._stepping()
        state = np.zeros(graph.widths["state"], "f4")
        return Stepped(lambda inputs: graph(inputs | given), state, self.manifest.context)

    def run(self, inputs: Frames) -> Frames:
        """The graph's outputs for one item. Neither they nor the inputs have a batch axis."""
        return self._whole()(inputs)

    def padded(self, rows: np.ndarray) -> np.ndarray:
        """The rows, with the last repeated up to a length that the network takes."""
        spare = -len(rows) % self.manifest.context.multiple
        return np.concatenate([rows, rows[-1:].repeat(spare, axis=0)], dtype=np.float32)

    def run_frames(self, inputs: Frames) -> Frames:
        """Like `run`, for `features` of any length."""
        features = inputs["features"]
        return cut(self.run(inputs | {"features": self.padded(features)}), 0, len(features))
