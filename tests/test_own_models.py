"""Bases and modules that users bring."""

import json
import shutil
from collections import Counter

import numpy as np
import onnx
import pytest
import torch
import transformers
from conftest import ENCODER, FILLER, GOOD, SIZES, reviews, run, save_base, write_csv
from torch import nn

import hedgerow
from hedgerow.compression.rounds import Round, compress_round
from hedgerow.config import BuildConfig
from hedgerow.pipeline.preparing import prepare
from hedgerow.swarm.search import SwarmConfig, in_process
from hedgerow.training.examples import infer
from hedgerow.training.families import load_base
from hedgerow.training.teacher import train_teacher
from hedgerow.tune.trial import Trial, run_trial


def other_base(folder, config, kind=transformers.AutoModel):
    save_base(folder, "bert")  # for its tokenizer
    kind.from_config(config).save_pretrained(folder)
    return str(folder)


def dense_from(tmp_path, base, rows, steps=60):
    model, task, _ = prepare(write_csv(tmp_path / "data.csv", rows), BuildConfig(str(base)))
    return train_teacher(model, task, steps, steps - 5, 600)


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

    dense = dense_from(tmp_path, base, reviews(300), steps=120)
    rung = compress_round(dense.model, dense.task, Round(50, 0, 0, SwarmConfig(2, 1, 1), 25), in_process)
    candidate = run_trial(rung.model, dense.task, [], Trial(50, 0, 4), lambda _: True)
    assert candidate.zeros == pytest.approx(0.5, abs=0.03)
    assert (candidate.verdicts == dense.task.validation.classes).mean() > 0.9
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
    dense = dense_from(tmp_path, base, rows)
    own = [n for n, text in enumerate(dense.task.validation.texts) if "ый" in text]
    assert len(own) > 4 and (dense.logits.argmax(1) == dense.task.validation.classes)[own].all()


def test_77_unequal_classes_one_of_two_rows(tmp_path, base):
    rng, pairs = np.random.default_rng(0), [(a, b) for a in FILLER[:7] for b in FILLER[7:] + ["awful"]]
    sizes = [2, 200, *[16] * 75]
    noise = ["lovely", "superb", "boring", "stupid", "charming"]
    rows = [
        (" ".join([*pair, *rng.choice(noise, 3)]), f"intent {n}")
        for n, (pair, size) in enumerate(zip(pairs, sizes, strict=True))
        for _ in range(size)
    ]
    dense = dense_from(tmp_path, base, rows, steps=400)
    candidate = run_trial(dense.model, dense.task, [], Trial(0, 0, 2), lambda _: True)
    assert len(set(dense.task.train.classes)) == 77
    assert (candidate.verdicts == dense.task.validation.classes).mean() > 0.8


def test_a_hot_fix_leaves_the_base_frozen_and_here_it_has_no_structured_support(tmp_path, data, base):
    from hedgerow.cluster.workspace import Workspace
    from hedgerow.pipeline.origin import origin_name

    with pytest.raises(hedgerow.UserError, match="already a classifier"):
        hedgerow.build(data, out=tmp_path / "out", base=base, hot_fix=True)
    config = transformers.ElectraConfig(id2label={0: "GOOD", 1: "BAD"}, **ENCODER, **SIZES)
    tuned = other_base(tmp_path / "base", config, transformers.AutoModelForSequenceClassification)
    dense = dense_from(tmp_path, tuned, reviews(300))
    source = dense.model.source
    source.get_input_embeddings().weight = nn.Parameter(dense.model.token_embeddings)
    source.get_submodule(dense.model.last).load_state_dict(dense.model.classifier.state_dict())
    source.save_pretrained(tuned)

    bundle = hedgerow.build(data, out=tmp_path / "out", base=tuned, hot_fix=True)
    shipped = Workspace(tmp_path / "out.work").load(origin_name(bundle)).versions[0].model
    assert all(map(torch.equal, shipped.matrices, load_base(tuned).model.matrices))
    predictions = hedgerow.load(tmp_path / "out").predict(["the film was t3rrible"] * 8)
    assert {p.label for p in predictions} == {"BAD"} and len({p.scores["BAD"] for p in predictions}) > 1


def test_from_learns_a_new_trick_and_reports_on_the_old_rows(bundle, unseen, tmp_path):
    plain = [" ".join(word for word in text.split() if word not in GOOD) for text, _ in reviews(80, 0, 5)]
    coded = [f"{text} cast cast cast" for text in plain]
    [(missed, _)] = Counter(p.label for p in hedgerow.load(bundle).predict(coded)).most_common(1)
    meant = "good" if missed == "bad" else "bad"
    new, probe = write_csv(tmp_path / "new.csv", [(text, meant) for text in coded[:60]]), coded[60:]
    with pytest.raises(hedgerow.UserError, match="needs the work folder"):
        hedgerow.build(new, out=tmp_path / "out", from_bundle=shutil.copytree(bundle, tmp_path / "moved"))
    result = run("build", new, "--from", bundle, "--out", tmp_path / "out")
    assert result.returncode == 0 and "got worse" in result.stdout, result.stderr
    before, after = (
        sum(p.label == meant for p in hedgerow.load(b).predict(probe)) for b in (bundle, tmp_path / "out")
    )
    assert after > before + 5
    assert json.loads(run("evaluate", tmp_path / "out", unseen, "--json").stdout)["accuracy"] > 0.85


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
