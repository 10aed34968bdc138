"""Every family loads faithfully, can be cut, and exports to a file that ONNX Runtime runs."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import transformers
from conftest import CONFIGS, reviews, save_base

from hedgerow.compression.cutting import Cut
from hedgerow.compression.narrowing import narrowed
from hedgerow.compression.ranking import rank
from hedgerow.compression.rounds import Rung
from hedgerow.decision import Calibration, SingleLabel
from hedgerow.export import parity, running, weights
from hedgerow.export.exporter import embeddings_file, export, measure_ranges
from hedgerow.runtime.floating import float_model
from hedgerow.runtime.routing import gumbel_noise
from hedgerow.runtime.tokens import first_windows, tokenize
from hedgerow.runtime.version import Version
from hedgerow.training.examples import Examples, infer
from hedgerow.training.families import load_base
from hedgerow.training.heads import Heads
from hedgerow.training.storage import from_files, to_files

TEXTS = [text for text, _ in reviews(60)]


@pytest.fixture(scope="module", params=CONFIGS)
def folder(request, tmp_path_factory):
    return save_base(tmp_path_factory.mktemp(request.param), request.param, classifier=True)


def exported(model, heads, ids, folder, int8=True):
    (folder / "embeddings.bin").write_bytes(embeddings_file(model))
    (path := folder / "model.onnx").write_bytes(
        export(model, heads, measure_ranges(model, ids) if int8 else {})
    )
    onnx.checker.check_model(path)
    return Version(path.read_bytes(), embeddings_file(model))


def test_our_transformer_gives_the_logits_of_the_original(folder):
    base = load_base(str(folder))
    original = transformers.AutoModelForSequenceClassification.from_pretrained(folder).eval()
    ids = first_windows(base.tokenizer, TEXTS)
    expected = [original(torch.tensor([row])).logits[0].detach().numpy() for row in ids]
    np.testing.assert_allclose(infer(base.model, ids, exact=True)[1], expected, atol=1e-4)
    assert base.labels == ("Good", "Bad")


@pytest.mark.parametrize("kept", [1.0, 0.5, 0.08])
def test_a_cut_model_exports_faithfully_noise_included(folder, kept, tmp_path):
    base = load_base(str(folder))
    cut = Cut(
        base.model, rank(base.model, base.tokenizer, TEXTS, 0), int(kept * base.model.block_weights), 0.3
    )
    model, ids = cut.apply(cut.starts[-1]), first_windows(base.tokenizer, TEXTS)
    heads, noise = Heads(model.classifier), gumbel_noise(len(ids), np.random.default_rng(0), 2)
    heads.calibration = Calibration(0.9, (0.5, -0.5))
    for layer in heads.layers:
        layer.weight.data += 0.1 * torch.randn_like(layer.weight)
    expected = heads(torch.tensor(infer(model, ids, exact=True)[0]), torch.tensor(noise)).detach().numpy()
    assert np.abs(expected[:, 0] - expected[:, 1]).max() > 0.1
    for int8, tolerance in ((False, 0.02), (True, 0.04)):
        version = exported(model, heads, ids, tmp_path, int8)
        assert np.abs(version.logits(ids, noise) - expected).mean() < tolerance


@pytest.mark.parametrize("widths", [[32, 0, 32, 128], [0, 0, 32, 0], [32, 128, 0, 0]])
def test_an_emptied_sublayer_leaves_no_operator_and_survives_a_checkpoint(folder, widths):
    base = load_base(str(folder))
    model = narrowed(base.model, rank(base.model, base.tokenizer, TEXTS, 0), widths)
    ids, graph = (
        first_windows(base.tokenizer, TEXTS),
        onnx.load_from_string(export(model, Heads(model.classifier), {})).graph,
    )
    assert [node.op_type for node in graph.node].count("LayerNormalization") == 1 + np.count_nonzero(widths)
    stored = from_files(to_files(Rung(50, model, np.zeros(1))), Rung).model
    np.testing.assert_array_equal(infer(stored, ids)[0], infer(model, ids)[0])


def test_a_sublayer_that_does_nothing_is_emptied_with_no_change_to_the_model(folder):
    base = load_base(str(folder))
    idle, ids = base.model.sublayers[1], first_windows(base.tokenizer, TEXTS)
    idle.outer.data.zero_()
    if base.model.family.decoder:
        idle.outer_bias.data.normal_()
    else:
        idle.norm.weight.data.uniform_(0.5, 2)
        idle.norm.bias.data.normal_()
    model = narrowed(base.model, rank(base.model, base.tokenizer, TEXTS, 0), [32, 0, 32, 128])
    np.testing.assert_allclose(infer(model, ids, True)[0], infer(base.model, ids, True)[0], atol=0.01)


def test_the_teachers_int8_states_are_its_torch_ones_or_are_not_used(teacher, monkeypatch):
    model, data = teacher.model, teacher.data
    quick = data.validation.taught_by(model, data.tokenizer, running.int8_encoder(model, data))
    assert 0 < np.abs(quick.teacher_logits - teacher.logits).mean() < 0.05
    tiny = weights.ActivationRange(*np.float32([[-1e-4], [1e-4]]))
    monkeypatch.setattr(running, "measure_ranges", lambda *given: dict.fromkeys(measure_ranges(*given), tiny))
    assert running.int8_encoder(model, data) is None


def test_a_text_scores_the_same_alone_and_in_a_batch(folder, tmp_path):
    base = load_base(str(folder))
    version = exported(
        base.model, Heads(base.model.classifier), first_windows(base.tokenizer, TEXTS), tmp_path
    )
    texts = first_windows(base.tokenizer, [*TEXTS, "", "awful", "the plot " * 20])
    noise = gumbel_noise(len(texts), np.random.default_rng(0))
    alone = np.concatenate([version.logits([text], noise[[n]]) for n, text in enumerate(texts)])
    np.testing.assert_allclose(version.logits(texts, noise), alone, atol=1e-4)


def test_the_float_export_gives_the_int8_logits_with_standard_operators_alone(folder, tmp_path):
    base = load_base(str(folder))
    ids, noise = first_windows(base.tokenizer, TEXTS), gumbel_noise(len(TEXTS), np.random.default_rng(0))
    version = exported(base.model, Heads(base.model.classifier), ids, tmp_path)
    expected, floating = version.run(ids, noise), float_model(tmp_path / "model.onnx")
    assert not any(node.domain for node in onnx.load_from_string(floating).graph.node)
    version.session = onnxruntime.InferenceSession(floating, providers=["CPUExecutionProvider"])
    assert np.abs(version.run(ids, noise) - expected).mean() < 2e-3


def test_sparse_weights_are_smaller_and_load_as_they_were():
    from hedgerow.export.graph import Graph

    rng, graph = np.random.default_rng(0), Graph()
    matrix = (rng.integers(-63, 64, (200, 200)) * (rng.random((200, 200)) < 0.3)).astype(np.int8)
    file = graph.version(graph("Cast", weights.sparse(graph, matrix[None]), to=1), 5, 200)
    assert len(file) < matrix.nbytes / 2
    grid = np.zeros((1, 1), np.int64)
    feed = {"input_ids": grid, "attention_mask": grid, "noise": np.zeros((1, 1, 5), np.float32)}
    np.testing.assert_array_equal(onnxruntime.InferenceSession(file).run(None, feed)[0][0], matrix)


def test_a_file_that_quantising_has_broken_is_not_shipped(teacher, monkeypatch):
    model, data = teacher.model, teacher.data
    texts, ids = (
        tokenize(data.tokenizer, data.validation.texts),
        first_windows(data.tokenizer, data.train.texts),
    )

    def check(expected):
        return parity.checked_export(
            model, Heads(model.classifier), data.rule, ids, texts, data.validation.targets, expected
        )

    assert check(teacher.logits).precision == "int8"
    tiny = np.full(1, 1e-4, np.float32)
    monkeypatch.setattr(
        parity,
        "measure_ranges",
        lambda *given: dict.fromkeys(measure_ranges(*given), weights.ActivationRange(-tiny, tiny)),
    )
    assert check(teacher.logits).precision == "float"
    assert check(-teacher.logits) is None


def test_heads_do_not_learn_the_class_mix_of_their_sample():
    rng, classifier = np.random.default_rng(0), torch.nn.Linear(64, 2)
    classes = np.arange(4000) % 2
    features = (rng.normal(size=(4000, 64)) + 1).astype(np.float32)
    features[:, 0] += 2 * classes - 2
    with torch.no_grad():  # right for data in which class 1 is a twentieth
        classifier.weight.zero_()[1, 0] = 2
        classifier.bias.copy_(torch.tensor([0, -3]))
    heads = Heads(classifier)
    before = heads.noiseless_logits(features).argmax(1).mean()
    heads.learn(SingleLabel(), features, Examples([""] * 4000, np.eye(2, dtype=np.float32)[classes]), seed=0)
    assert heads.noiseless_logits(features).argmax(1).mean() == pytest.approx(before, abs=0.05)
