"""One exported model in ONNX Runtime."""

import operator
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

import loky
import numpy as np

from hedgerow.metrics import Floats
from hedgerow.runtime.memory import release_memory
from hedgerow.runtime.tokens import PACK_TOKENS, Windows, packs, pad

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

# Read when ONNX Runtime loads, which most of a server's processes never need it to.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
EMBEDDINGS = "embeddings.bin"
PACKS_A_CORE, SMALLEST_PACK = 3, 256  # packs, and tokens


@cache
def cores() -> int:
    """How many this process may use, under its affinity and any container's CPU quota."""
    return int(loky.cpu_count())


@cache
def _streams(_process: int, _queue: int) -> ThreadPoolExecutor:
    """A stream for each core beats one call spread over all. Threads do not survive a fork."""
    return ThreadPoolExecutor(cores(), "hedgerow")


def side_by_side[T](calls: Sequence[Callable[[], T]], queue: int = 0) -> Iterator[T]:
    """The results, in order, of calls that free the interpreter's lock. Each `queue` has its own threads."""
    shared = len(calls) > 1 and cores() > 1
    return (_streams(os.getpid(), queue).map if shared else map)(operator.call, calls)


def session(model: bytes, embeddings: bytes = b"", provider: str = CPU) -> InferenceSession:
    """A model on one thread, from the contents of its file and of any word table beside it."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # every pack has a new shape
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if embeddings:
        options.add_external_initializers_from_files_in_memory([EMBEDDINGS], [embeddings], [len(embeddings)])
    loaded = onnxruntime.InferenceSession(model, options, providers=[provider])
    release_memory()  # of expanding the sparse weights
    return loaded


@dataclass(frozen=True)
class Job:
    """Windows for one version to score. Each is scored on its own, so a job may be split or merged."""

    ids: Windows
    noise: Floats  # [windows, draws, heads]


class Version:
    """From the contents of its own file and of the one that all versions share. It needs no folder."""

    def __init__(self, model: bytes, embeddings: bytes) -> None:
        from onnxruntime import get_available_providers

        if CUDA in get_available_providers():
            from hedgerow.runtime.floating import with_float_products

            self.session = session(with_float_products(model).SerializeToString(), embeddings, CUDA)
            if CUDA in self.session.get_providers():  # it may be installed where there is no GPU
                return
        self.session = session(model, embeddings)

    def run(self, ids: Windows, noise: Floats) -> Floats:
        """One call of the model."""
        padded, mask = pad(ids)
        feed = {"input_ids": padded, "attention_mask": mask, "noise": noise}
        return np.asarray(self.session.run(None, feed)[0])

    def logits(self, ids: Windows, noise: Floats) -> Floats:
        """[windows, draws, labels], in efficient packs and on every core."""
        return run_all([(self, Job(ids, noise))])[0]


def run_all(jobs: Sequence[tuple[Version, Job]], queue: int = 0) -> list[Floats]:
    """The logits of several versions, whose packs all share the cores."""
    # Little work goes in smaller packs, or one core would be left with the last of them.
    tokens = sum(len(ids) for _, job in jobs for ids in job.ids) // (PACKS_A_CORE * cores())
    layouts = [list(packs(job.ids, min(PACK_TOKENS, max(SMALLEST_PACK, tokens)))) for _, job in jobs]
    calls = [
        partial(version.run, [job.ids[row] for row in rows], job.noise[rows])
        for (version, job), groups in zip(jobs, layouts, strict=True)
        for rows in groups
    ]
    outputs = side_by_side(calls, queue)
    return [
        np.concatenate([next(outputs) for _ in groups])[np.argsort(np.concatenate(groups))]
        for groups in layouts
    ]
