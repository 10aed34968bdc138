"""One exported model in ONNX Runtime."""

import operator
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

from hedgerow.metrics import Floats
from hedgerow.runtime.memory import release_memory
from hedgerow.runtime.tokens import Windows, packs, pad, per_text

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library loads

import onnxruntime  # noqa: E402

CUDA = "CUDAExecutionProvider"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _streams(_process: int) -> ThreadPoolExecutor:
    """A stream for each core beats one call spread over all. Threads do not survive a fork."""
    return ThreadPoolExecutor(cores(), "hedgerow")


def _session(model: Path | bytes, provider: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # every pack has a new shape
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options, providers=[provider])
    release_memory()  # of expanding the sparse weights
    return session


class Version:
    def __init__(self, path: Path) -> None:
        if CUDA in onnxruntime.get_available_providers():
            from hedgerow.runtime.floating import float_model

            self.session = _session(float_model(path), CUDA)
            if CUDA in self.session.get_providers():  # it may be installed where there is no GPU
                return
        self.session = _session(path, "CPUExecutionProvider")

    def run(self, ids: Sequence[Sequence[int]], noise: Floats) -> Floats:
        padded, mask = pad(ids)
        feed = {"input_ids": padded, "attention_mask": mask, "noise": noise}
        return np.asarray(self.session.run(None, feed)[0])

    def logits(self, texts: Sequence[Windows], noise: Floats, flagged: Sequence[int] = ()) -> Floats:
        """[texts, draws, classes], from noise [texts, draws, heads]."""
        return run_all([(self, texts, noise)], flagged)[0]


def run_all(
    jobs: Sequence[tuple[Version, Sequence[Windows], Floats]], flagged: Sequence[int]
) -> list[Floats]:
    """The logits of several versions, with all their packs sharing the cores."""
    calls, layouts = [], []
    for version, texts, noise in jobs:
        ids = [window for windows in texts for window in windows]
        noise = noise if len(ids) == len(texts) else noise.repeat(list(map(len, texts)), 0)
        layouts.append(groups := list(packs(ids)))
        calls += [partial(version.run, [ids[row] for row in rows], noise[rows]) for rows in groups]
    outputs = iter((_streams(os.getpid()).map if len(calls) > 1 else map)(operator.call, calls))
    return [
        per_text(
            np.concatenate([next(outputs) for _ in groups])[np.argsort(np.concatenate(groups))],
            texts,
            flagged,
        )
        for groups, (_, texts, _) in zip(layouts, jobs, strict=True)
    ]
