"""A bundle's dense model as other people would run it: transformers, ONNX Runtime and OpenVINO."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np

from hedgerow.cluster.workspace import work_folder
from hedgerow.config import require
from hedgerow.runtime.tokens import first_windows, packs, pad
from hedgerow.runtime.version import cores

BATCH_TOKENS = (256, 1024)


def peers_folder(bundle):
    """Named as a checkpoint is, by the bundle's id: a rebuild then never reads it, and deletes it."""
    return work_folder(bundle.path) / f"peers-{bundle.manifest.id}"


def peer_file(bundle, name):
    """A model that peers.py exported from this very bundle."""
    path = peers_folder(bundle) / name
    require(
        path.exists(), f"this build of {bundle.path} has no {name} yet: run benchmarks.peers on it first."
    )
    return path


def in_onnx_runtime(path, threads):
    import onnxruntime  # once hedgerow has turned telemetry off

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda ids, mask: session.run(None, {"ids": ids, "mask": mask})[0]


def in_openvino(path, threads):
    """In bfloat16 where the CPU has it, which is OpenVINO's default."""
    sys.modules["openvino_telemetry"] = None  # it then reports to nobody
    import openvino

    settings = {"NUM_STREAMS": cores() // threads, "INFERENCE_NUM_THREADS": cores()}
    model, idle = openvino.Core().compile_model(os.fspath(path), "CPU", settings), []
    idle += [model.create_infer_request() for _ in range(cores())]

    def logits(ids, mask):
        request = idle.pop()
        try:
            return request.infer([ids, mask])[0]
        finally:
            idle.append(request)

    return logits


def peer(tokenizer, logits, streams, tokens):
    """From texts to logits."""
    pool = ThreadPoolExecutor(streams)

    def predict(texts):
        ids = first_windows(tokenizer, texts)
        batches = list(packs(ids, tokens))
        answers = (pool.map if len(batches) > 1 else map)(
            lambda rows: logits(*pad([ids[row] for row in rows])), batches
        )
        return np.concatenate(list(answers))[np.argsort(np.concatenate(batches))]

    return predict


def at_its_best(tokenizer, runtime, texts):
    """The fastest setting for batches, and the fastest for lone texts. `runtime` takes a count of threads."""

    def seconds(predict, groups):
        predict(groups[0][:8])
        start = time.perf_counter()
        for group in groups:
            predict(group)
        return time.perf_counter() - start

    engines = {threads: runtime(threads) for threads in {1, cores()}}
    settings = [peer(tokenizer, engines[t], cores() // t, size) for t, size in product(engines, BATCH_TOKENS)]
    batched = min(settings, key=lambda predict: seconds(predict, [texts]))
    single = min(
        settings[:: len(BATCH_TOKENS)], key=lambda p: seconds(p, [[t] for t in texts[: len(texts) // 6]])
    )
    return lambda some: (batched if len(some) > 1 else single)(some)
