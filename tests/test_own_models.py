"""Bases and modules that users bring."""

import json

import numpy as np
import onnx
import pytest
import torch
import transformers
from conftest import ENCODER, FILLER, SIZES, reviews, save_base, write_csv
from torch import nn

import hedgerow
from hedgerow.compression.rounds import Round, compress_round
from hedgerow.config import BuildConfig
from hedgerow.pipeline.origin import find_origin
from hedgerow.pipeline.preparing import prepare
from hedgerow.swarm.search import SwarmConfig, in_process
from hedgerow.training.examples import infer
from hedgerow.training.families import load_base
from hedgerow.training.teacher import TeacherPlan, train_teacher
from hedgerow.tune.trial import Trial, run_trial


def other_base(folder, config, kind=transformers.AutoModel):
    save_base(folder, "bert")  # for its tokenizer
    kind.from_config(config).save_pretrained(folder)
    return str(folder)


def teacher_from(tmp_path, base, rows, steps=60):
    prepared = prepare(write_csv(tmp_path / "data.csv", rows), BuildConfig(str(base)))
    return train_teacher(prepared.model, prepared.data, TeacherPlan(steps, steps - 5, 600))


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [
        transformers.ElectraConfig(embedding_size=16, **ENCODER, **SIZES),
        transformers.LlamaConfig(**ENCODER, **SIZES),
    ],
    ids=["electra", "llama"],
)
def test_an_unknown_architecture_is_zeroed_and_exported_and_says_so(config, tmp_path, capsys):
    base = other_base(tmp_path / "base", config, transformers.AutoModelForSequenceClassification)
    original, ids = (
        transformers.AutoModelForSequenceClassification.from_pretrained(base).eval(),
        [[2, 5, 9, 3], [2, 7]],
    )
    expected = [original(torch.tensor([row])).logits[0].detach().numpy() for row in ids]
    np.testing.assert_allclose(infer(load_base(base).model, ids, exact=True)[1], expected, atol=1e-5)
    assert "zeroed, not cut" in capsys.readouterr().err

    teacher = teacher_from(tmp_path, base, reviews(300), steps=120)
    rung = compress_round(teacher.model, teacher.data, Round(50, 0, 0, SwarmConfig(2, 1, 1), 25), in_process)
    candidate = run_trial(rung.model, teacher.data, [], Trial(50, 0, 4, learning_rate=6e-4))
    assert candidate.zeros == pytest.approx(0.5, abs=0.03)
    assert (candidate.verdicts == teacher.data.validation.truth).all(1).mean() > 0.9
    assert b"site-packages" not in candidate.exported.file
    assert {i.name for i in onnx.load_from_string(candidate.exported.file).graph.input} >= {
        "input_ids",
        "noise",
    }


def test_code_that_comes_with_a_model_is_never_run(tmp_path, data):
    folder = save_base(tmp_path / "base", "bert")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "custom.Config", "AutoModelForSequenceClassification": "custom.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": classes}))
    with pytest.raises(hedgerow.UserError, match="cannot load the model"):
        hedgerow.build(data, out=tmp_path / "out", base=folder)
    assert not (tmp_path / "ran").exists()


def test_a_multilingual_family_learns_another_language(tmp_path):
    base = other_base(tmp_path / "base", transformers.XLMRobertaConfig(**ENCODER, **SIZES))
    russian = dict(zip(["awful", "lovely", "film"], ["ужасный", "прекрасный", "фильм"], strict=True))
    tokenizer = tmp_path / "base/tokenizer.json"
    rows = reviews(300)
    for english, word in russian.items():
        tokenizer.write_text(tokenizer.read_text("utf-8").replace(f'"{english}"', f'"{word}"'), "utf-8")
        rows = [(text.replace(english, word), label) for text, label in rows]
    teacher = teacher_from(tmp_path, base, rows)
    own = [n for n, text in enumerate(teacher.data.validation.texts) if "ый" in text]
    assert len(own) > 4 and (teacher.logits.argmax(1) == teacher.data.validation.classes)[own].all()


@pytest.mark.slow
def test_77_unequal_classes_one_of_two_rows(tmp_path, base):
    rng, pairs = np.random.default_rng(0), [(a, b) for a in FILLER[:7] for b in FILLER[7:] + ["awful"]]
    sizes = [2, 200, *[16] * 75]
    noise = ["lovely", "superb", "boring", "stupid", "charming"]
    rows = [
        (" ".join([*pair, *rng.choice(noise, 3)]), f"intent {n}")
        for n, (pair, size) in enumerate(zip(pairs, sizes, strict=True))
        for _ in range(size)
    ]
    teacher = teacher_from(tmp_path, base, rows, steps=400)
    candidate = run_trial(teacher.model, teacher.data, [], Trial(0, 0, 2, learning_rate=6e-4))
    assert len(set(teacher.data.train.classes)) == 77
    assert (candidate.verdicts == teacher.data.validation.truth).all(1).mean() > 0.8


def test_a_base_that_padding_would_mislead_is_refused_in_one_sentence(tmp_path, data):
    base = other_base(
        tmp_path / "base", transformers.XLNetConfig(d_model=32, n_layer=1, n_head=2, d_inner=32, **SIZES)
    )
    assert load_base(base).longest == 512  # its own limit is -1
    with pytest.raises(hedgerow.UserError, match="padded on the right"):
        hedgerow.build(data, out=tmp_path / "out", base=base)


@pytest.mark.slow
def test_a_hot_fix_leaves_the_base_frozen_and_here_it_has_no_structured_support(tmp_path, data, base):
    with pytest.raises(hedgerow.UserError, match="already a classifier"):
        hedgerow.build(data, out=tmp_path / "out", base=base, hot_fix=True)
    config = transformers.ElectraConfig(id2label={0: "GOOD", 1: "BAD"}, **ENCODER, **SIZES)
    tuned = other_base(tmp_path / "base", config, transformers.AutoModelForSequenceClassification)
    model = teacher_from(tmp_path, tuned, reviews(300)).model
    model.source.get_input_embeddings().weight = nn.Parameter(model.token_embeddings)
    model.source.get_submodule(model.last).load_state_dict(model.classifier.state_dict())
    model.source.save_pretrained(tuned)

    [shipped] = find_origin(hedgerow.build(data, out=tmp_path / "out", base=tuned, hot_fix=True)).versions
    assert all(map(torch.equal, shipped.matrices, load_base(tuned).model.matrices, strict=True))
    assert hedgerow.load(tmp_path / "out").predict(["the film was t3rrible"])[0].label == "BAD"
    (tmp_path / "out/settings.json").write_text('{"screen": false}')  # only the heads draw noise
    predictions = hedgerow.load(tmp_path / "out").predict(
        ["the film was t3rrible" + " " * n for n in range(8)]
    )
    assert {p.label for p in predictions} == {"BAD"} and len({p.scores["BAD"] for p in predictions}) > 1


class Lstm(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.out = nn.LSTM(4, 24, batch_first=True), nn.Linear(24, 2)

    def forward(self, x):
        return self.out(self.cell(x)[0][:, -1])


def cnn():
    return nn.Sequential(nn.Conv1d(6, 24, 3), nn.ReLU(), nn.Flatten(), nn.Linear(48, 2))


@pytest.mark.parametrize("make", [cnn, Lstm])
def test_compress_takes_any_module(make):
    torch.manual_seed(0)
    module, batches = make(), [(x, (x.sum((1, 2)) > 0).long()) for x in torch.randn(30, 64, 6, 4)]

    def loss(module, batch):
        return nn.functional.cross_entropy(module(batch[0]), batch[1])

    optimiser = torch.optim.Adam(module.parameters(), 0.01)
    for batch in batches * 4:
        optimiser.zero_grad()
        loss(module, batch).backward()
        optimiser.step()
    result = hedgerow.compress(module, loss, batches, sparsity=0.6, learning_rate=0.01)
    x = torch.randn(500, 6, 4)
    assert result.sparsity == pytest.approx(0.6, abs=0.04)
    assert (result.module(x).argmax(1) == (x.sum((1, 2)) > 0)).float().mean() > 0.92
    assert all(parameter.all() for parameter in module.parameters())
    rolled_back = hedgerow.compress(module, loss, batches, sparsity=0.999, rounds=1, steps=1)
    assert rolled_back.sparsity == 0 and rolled_back.loss == rolled_back.original_loss
