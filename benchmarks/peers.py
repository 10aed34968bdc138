"""A bundle beside its own dense model in transformers and in ONNX Runtime, from raw text to verdict.

Usage: python benchmarks/peers.py BUNDLE TEST.csv [BASE_FOLDER]  (needs the bundle's work folder)

The contenders alternate in one run. Each round has texts of its own, so no cache can help. Peers get
batches with no padding at all, and the better of one stream on all cores and one stream a core.
"""

import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

import hedgerow
from hedgerow.cluster.workspace import Workspace, work_folder
from hedgerow.config import DataConfig
from hedgerow.data.labelled import classes_of, read_labelled
from hedgerow.pipeline.packaging import origin_name
from hedgerow.pretrained import load_pretrained
from hedgerow.runtime.version import cores, onnxruntime
from hedgerow.training.families import LOADERS

ROUNDS, SINGLES, BATCH = 5, 24, 32


class Dense(torch.nn.Module):
    """The fine-tuned weights, put back into transformers' own model."""

    def __init__(self, base, tuned):
        super().__init__()
        source = load_pretrained(base, "ForSequenceClassification")[0].requires_grad_(False)
        theirs, loader = list(source.base_model.parameters()), LOADERS[source.config.model_type]
        flat = torch.nn.utils.parameters_to_vector(theirs)
        # Loading a model whose weights are their own positions shows where each one goes.
        torch.nn.utils.vector_to_parameters(torch.arange(len(flat), dtype=torch.float64), theirs)
        places = loader(source).state_dict()
        for name, weight in tuned.state_dict().items():
            if name.startswith(("chain", "norm", "words")):
                flat[places[name].long()] = weight
        torch.nn.utils.vector_to_parameters(flat, theirs)
        assert tuned.pooler is None, "only bases that were not already classifiers are supported"
        self.body, self.classifier, self.decoder = source.base_model, tuned.classifier, tuned.family.decoder
        self.body.config.use_cache = False

    def forward(self, ids):
        return self.classifier(self.body(ids).last_hidden_state[:, -1 if self.decoder else 0])


def int8_file(dense, folder):
    from onnxruntime.quantization import QuantType, quantize_dynamic

    free = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    program = torch.onnx.export(
        dense, (torch.ones(2, 9, dtype=torch.long),), dynamic_shapes=[free], verbose=False
    )
    model = program.model_proto
    del model.graph.value_info[:]
    # Seven-bit weights, as ONNX Runtime advises for CPUs without VNNI. They cost no speed.
    quantize_dynamic(model, folder / "int8.onnx", ["MatMul"], True, True, QuantType.QInt8)
    return folder / "int8.onnx"


def in_onnx_runtime(path, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options)
    return lambda ids: session.run(None, {"ids": ids})[0]


def peer(tokenizer, logits, streams=1):
    pool = ThreadPoolExecutor(streams)

    def predict(texts):
        ids, by_length = [e.ids for e in tokenizer.encode_batch_fast(texts)], defaultdict(list)
        for row, own in enumerate(ids):
            by_length[len(own)].append(row)
        batches = [rows[at : at + BATCH] for rows in by_length.values() for at in range(0, len(rows), BATCH)]
        answers = (pool.map if streams > 1 else map)(
            lambda rows: logits(np.array([ids[r] for r in rows])), batches
        )
        return np.concatenate(list(answers)).argmax(1)[np.argsort(np.concatenate(batches))]

    return predict


def main(bundle, test, base=None):
    classifier, data = hedgerow.load(bundle).loaded(), read_labelled(test, DataConfig())
    origin = Workspace(work_folder(classifier.bundle.path)).load(origin_name(classifier.bundle))
    dense, tokenizer = (
        Dense(base or origin.config.base, origin.dense.model).eval(),
        origin.dense.task.tokenizer,
    )
    with tempfile.TemporaryDirectory() as folder:
        path = int8_file(dense, Path(folder))
        contenders = {
            "transformers fp32": peer(
                tokenizer, torch.no_grad()(lambda ids: dense(torch.tensor(ids)).numpy())
            ),
            "ONNX Runtime int8, threads": peer(tokenizer, in_onnx_runtime(path, cores())),
            "ONNX Runtime int8, streams": peer(tokenizer, in_onnx_runtime(path, 1), cores()),
            "hedgerow": lambda texts: [classifier.labels.index(p.label) for p in classifier.predict(texts)],
        }
    truth, results = classes_of(data.labels, classifier.labels, "no label"), defaultdict(list)
    for predict in contenders.values():
        predict(["w4rm up the wrd l*sts"] * 30)
    for rows in np.array_split(np.random.default_rng(0).permutation(len(truth)), ROUNDS):
        texts = [data.texts[row] for row in rows]
        for name, predict in contenders.items():
            start = time.perf_counter()
            verdicts = [predict([text])[0] for text in texts[:SINGLES]]
            middle = time.perf_counter()
            verdicts += list(predict(texts[SINGLES:]))
            batched = (len(texts) - SINGLES) / (time.perf_counter() - middle)
            results[name].append((SINGLES / (middle - start), batched, np.sum(verdicts == truth[rows])))
    print("| | accuracy | texts/s, one at a time | texts/s, batched |\n|---|---|---|---|")
    for name, rounds in results.items():
        *speeds, right = np.transpose(rounds)
        cells = [f"{np.median(speed):.0f} ({speed.min():.0f}–{speed.max():.0f})" for speed in speeds]
        print(f"| {name} | {right.sum() / len(truth):.3f} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
