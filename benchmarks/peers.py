"""A bundle beside its own dense model in other runtimes, from raw text to verdict.

Usage: python -m benchmarks.peers BUNDLE TEST.csv [--only int8,linear] [--harmless 0.95] [--open]
    [--tokens 500] [--record TITLE]

It needs the bundle's work folder, and leaves the peers' files there. Each peer's threads, streams and batch
size are the fastest on training texts. --harmless drops texts until that share is harmless, --open keeps only
those that the screen leaves to the versions, and --tokens joins texts of one label into long ones. --record
replaces the rows with that title in the docs.
"""

import argparse
from functools import partial

import numpy as np
import torch

import hedgerow
from benchmarks.linear import linear_model
from benchmarks.report.pages import record, recorded, result
from benchmarks.report.tables import INT8, LINEAR, markdown
from benchmarks.stock import at_its_best, in_onnx_runtime, in_openvino, peer, peers_folder
from hedgerow.config import DataConfig, require
from hedgerow.data.labelled import classes_of, read_labelled
from hedgerow.export.running import in_onnx_runtime as in_our_graph
from hedgerow.pipeline.benching import as_served, verdicts_of
from hedgerow.pipeline.origin import find_origin
from hedgerow.pretrained import load_pretrained
from hedgerow.runtime.benchmark import benchmark
from hedgerow.runtime.routing import SCREEN
from hedgerow.training.families import LOADERS


class StockModel(torch.nn.Module):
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
            if name.startswith(("chain", "norm", "token_embeddings")):
                flat[places[name].long()] = weight
        torch.nn.utils.vector_to_parameters(flat, theirs)
        assert tuned.pooler is None, "only bases that were not already classifiers are supported"
        self.body, self.classifier, self.decoder = source.base_model, tuned.classifier, tuned.family.decoder
        self.body.config.use_cache = False

    def forward(self, ids, mask):
        states = self.body(ids, attention_mask=mask).last_hidden_state
        return self.classifier(states[torch.arange(ids.shape[0]), (mask.sum(1) - 1) * self.decoder])


def exported(dense, folder):
    """The model's int8 file in this folder, with its fp32 one beside it. They are made only once."""
    from onnxruntime.quantization import QuantType, quantize_dynamic  # once hedgerow has turned telemetry off

    if (file := folder / "int8.onnx").exists():
        return file
    folder.mkdir(exist_ok=True)
    free = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    example = torch.ones(2, 9, dtype=torch.long), (torch.arange(9) < torch.tensor([[9], [5]])).long()
    program = torch.onnx.export(dense, example, dynamic_shapes=[free, free], opset_version=23, verbose=False)
    model = program.model_proto
    del model.graph.value_info[:]
    (folder / "fp32.onnx").write_bytes(model.SerializeToString())
    # Seven-bit weights, as ONNX Runtime advises for CPUs without VNNI. They cost no speed.
    quantize_dynamic(model, file, ["MatMul"], True, True, QuantType.QInt8)
    return file


def long_texts(tokenizer, texts, truth, tokens):
    joined, labels, growing = [], [], dict.fromkeys(truth, "")
    for text, label in zip(texts, truth, strict=True):
        growing[label] += f" {text}"
        if len(tokenizer.encode(growing[label])) >= tokens:
            joined.append(growing[label][1 : tokenizer.encode(growing[label]).offsets[tokens - 2][1]])
            labels.append(label)
            growing[label] = ""
    return joined, np.array(labels)


def resampled(classifier, texts, truth, harmless, left_open):
    rows, flagged = np.arange(len(texts)), np.isin(truth, classifier.bundle.rule.flagged)
    if harmless:
        rows = np.concatenate([rows[~flagged], rows[flagged][: round((~flagged).sum() * (1 / harmless - 1))]])
    if left_open:  # asked of a second classifier, so that the one that is timed has read none of them
        rows = rows[hedgerow.Classifier(classifier.bundle).verdicts(texts).versions[rows] != SCREEN]
    return [texts[row] for row in rows], truth[rows]


def main(bundle, test, only, harmless, left_open, tokens, title):
    classifier, rows = hedgerow.load(bundle).loaded(), read_labelled(test, DataConfig())
    origin, folder = find_origin(classifier.bundle), peers_folder(classifier.bundle)
    require(
        origin is not None, f"{bundle} has lost its work folder, which held its dense model: build it again."
    )
    dense = StockModel(origin.config.base, origin.teacher.model).eval()
    tokenizer, int8 = classifier.bundle.tokenizer(), exported(dense, folder)
    tokenizer.enable_truncation(512)  # the peers read a long text whole
    texts, truth = rows.texts, classes_of(rows.labels, classifier.labels, "no label")
    texts, truth = resampled(classifier, texts, truth, harmless, left_open)
    practice = origin.teacher.data.train.sample(120, np.random.default_rng(0)).texts
    if tokens:
        texts, truth = long_texts(tokenizer, texts, truth, tokens)
        practice = long_texts(tokenizer, practice * 8, [0] * 960, tokens)[0][:12]
    eager = torch.no_grad()(lambda ids, mask: dense(torch.tensor(ids), torch.tensor(mask)).numpy())

    def tuned(runtime, file):
        return at_its_best(tokenizer, partial(runtime, file), practice)

    peers = {
        "transformers fp32": partial(peer, tokenizer, eager, 1, 1024),
        "ONNX Runtime fp32": partial(tuned, in_onnx_runtime, folder / "fp32.onnx"),
        "OpenVINO": partial(tuned, in_openvino, folder / "fp32.onnx"),
        INT8: partial(tuned, in_onnx_runtime, int8),
        "dense, in our graph": partial(in_our_graph, origin.teacher.model, origin.teacher.data),
        LINEAR: partial(linear_model, origin.corpus.train),
    }
    wanted = [INT8, *only.split(",")]
    models = {name: make() for name, make in peers.items() if any(word in name for word in wanted)}
    contenders = {name: verdicts_of(origin.teacher, logits) for name, logits in models.items()}
    contenders["hedgerow"] = as_served(classifier)
    truth = np.eye(len(classifier.labels), dtype=bool)[truth]
    figures = {title or classifier.bundle.path.name: benchmark(contenders, texts, truth)}
    print(markdown("peers", figures))
    if title:
        record("peers", result({}, recorded()["peers"] | figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("test")
    parser.add_argument("--only", default="")
    parser.add_argument("--harmless", type=float)
    parser.add_argument("--open", dest="left_open", action="store_true")
    parser.add_argument("--tokens", type=int)
    parser.add_argument("--record", dest="title")
    main(**vars(parser.parse_args()))
