"""Tiny models, made here, so that real Ray, ONNX Runtime, HTTP and OpenAttack run in seconds."""

import csv
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from hedgerow.decision import SingleLabel
from hedgerow.runtime.bundle import open_bundle
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Examples
from hedgerow.training.families import load_base
from hedgerow.training.teacher import TeacherPlan, train_teacher

RELEASED = Path(__file__).with_name("released")
HEDGEROW = str(Path(sys.executable).with_name("hedgerow"))
BAD = ["terrible", "awful", "horrible", "stupid", "boring", "dreadful"]
GOOD = ["wonderful", "lovely", "brilliant", "charming", "superb", "delightful"]
FILLER = "the a film story plot actor scene music was is very quite and today script ending cast".split()
UNSEEN = "zebra otter camel heron moose llama tiger goose koala bison lemur raven".split()  # in no review
SIZES = {"vocab_size": 64, "initializer_range": 0.1, "pad_token_id": 0}
ENCODER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128}
CONFIGS = {
    "bert": transformers.BertConfig(**ENCODER, **SIZES),
    "roberta": transformers.RobertaConfig(**ENCODER, **SIZES),
    "distilbert": transformers.DistilBertConfig(dim=32, n_layers=2, n_heads=4, hidden_dim=128, **SIZES),
    "gpt2": transformers.GPT2Config(n_embd=32, n_layer=2, n_head=4, bos_token_id=1, eos_token_id=1, **SIZES),
}


def reviews(count, bad_share=0.5, seed=0):
    rng, rows = random.Random(seed), []
    for n in range(count):
        bad = n < count * bad_share
        words = [*rng.choices(FILLER, k=rng.randint(2, 6)), *rng.choices(BAD if bad else GOOD, k=3)]
        rng.shuffle(words)
        rows.append((" ".join(words), "bad" if bad else "good"))
    rng.shuffle(rows)
    return rows


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


def run(*arguments, stdin=None):
    return subprocess.run([HEDGEROW, *map(str, arguments)], input=stdin, capture_output=True, text=True)


def save_base(folder, family, classifier=False):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *BAD, *GOOD, *FILLER, *UNSEEN]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    if family != "gpt2":
        specials = [("[CLS]", 2), ("[SEP]", 3)]
        tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", special_tokens=specials)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]").save_pretrained(
        folder
    )
    torch.manual_seed(0)
    config = type(CONFIGS[family]).from_dict({**CONFIGS[family].to_dict(), "id2label": {0: "Good", 1: "Bad"}})
    kind = transformers.AutoModelForSequenceClassification if classifier else transformers.AutoModel
    kind.from_config(config).save_pretrained(folder)
    return folder


def make_data(tokenizer, rows, flagged=()):
    labels = tuple(sorted({label for _, label in rows}))
    targets = np.eye(len(labels), dtype=np.float32)[[labels.index(label) for _, label in rows]]
    examples, held = Examples([text for text, _ in rows], targets), len(rows) // 4
    train, validation = examples.take(np.arange(held, len(rows))), examples.take(np.arange(held))
    return TrainingData(train, validation, tokenizer, labels, SingleLabel(flagged), (), 0)


def pytest_configure(config):
    """Each of xdist's workers keeps to its own cores, or two Rays would each count on all of them."""
    if worker := getattr(config, "workerinput", None):
        cores, index = sorted(os.sched_getaffinity(0)), int(worker["workerid"].removeprefix("gw"))
        os.sched_setaffinity(0, cores[index :: worker["workercount"]] or cores)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a build or a server go to one worker."""
    for item in items:
        if built := "built" in item.fixturenames:
            item.add_marker("slow")
        shared = built and not hasattr(item.module, "built")
        item.add_marker(pytest.mark.xdist_group("built" if shared else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    return save_base(tmp_path_factory.mktemp("base"), "bert")


@pytest.fixture(scope="session")
def gpt2(tmp_path_factory):
    return str(save_base(tmp_path_factory.mktemp("gpt2"), "gpt2"))


@pytest.fixture(scope="session")
def teacher(base):
    loaded = load_base(str(base))
    return train_teacher(loaded.model, make_data(loaded.tokenizer, reviews(400)), TeacherPlan(80, 60, 400))


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("data") / "reviews.csv", reviews(700))


@pytest.fixture(scope="session")
def unseen(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("data") / "unseen.csv", reviews(120, seed=1))


@pytest.fixture(scope="session")
def built(tmp_path_factory, base, data):
    """One whole default build through the command line: the bundle, and what the command printed."""
    out = tmp_path_factory.mktemp("built") / "bundle"
    result = run("build", data, "--out", out, "--base", base, "--flag", "BAD")
    assert result.returncode == 0, result.stderr
    return out, result


@pytest.fixture(scope="session")
def bundle(built):
    return built[0]


@pytest.fixture(scope="session")
def manifest(bundle):
    return open_bundle(bundle).manifest
