"""A comparison is worth nothing if its baseline is broken."""

import copy
import pickle
import shutil

import numpy as np
import pytest
import torch
import transformers
from conftest import RELEASED, make_data, reviews

from benchmarks.paper.baselines.adaplus import AdaPlus
from benchmarks.paper.baselines.adp import adp
from benchmarks.paper.baselines.advt import advt
from benchmarks.paper.baselines.dt import dt
from benchmarks.paper.baselines.ensemble import Ensemble
from benchmarks.paper.baselines.kngpt2 import Kronecker
from benchmarks.paper.baselines.mixup import mixup
from benchmarks.paper.baselines.quantgpt import Quantised
from benchmarks.paper.baselines.scrnn import scrnn
from benchmarks.paper.baselines.shield import shield
from benchmarks.paper.classic import FUNCTIONS
from benchmarks.paper.compression import METHODS
from benchmarks.paper.defences import retrained
from benchmarks.paper.functions import statistics
from benchmarks.paper.language import LanguageModel, equal_lengths, generate, perplexity
from benchmarks.paper.portable import Portable
from benchmarks.paper.swarms import SWARMS
from benchmarks.peers import StockModel
from benchmarks.stock import peer_file, peers_folder
from hedgerow import UserError
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.runtime.bundle import open_bundle
from hedgerow.runtime.tokens import first_windows, pad
from hedgerow.training.examples import embed, infer
from hedgerow.training.families import load_base
from hedgerow.training.fitting import fit

MINIMA = {
    "Schwefel 2.26": -12569.487, "foxholes": 0.998, "Kowalik": 0.0003075, "camel": -1.0316, "Branin": 0.3979,
    "Goldstein-Price": 3, "Hartmann 3": -3.8628, "Hartmann 6": -3.3224, "Shekel 5": -10.1532,
    "Shekel 7": -10.4029, "Shekel 10": -10.5364,
}  # fmt: skip


def accuracy(scorer, data):
    return (scorer(data.validation.texts).argmax(1) == data.validation.classes).mean()


def test_each_classic_function_has_its_published_minimum_wherever_that_is_moved():
    assert len(FUNCTIONS) == 23
    rng = np.random.default_rng(0)
    for name, function in FUNCTIONS.items():
        lowest = function.value(np.array([function.optimum]))[0]
        assert lowest == pytest.approx(MINIMA.get(name, 0), rel=1e-4, abs=1e-9), name
        moved_to = rng.uniform(-0.6, 0.6, len(function.optimum))
        positions = rng.uniform(-1, 1, (2000, len(moved_to)))
        assert function.errors(moved_to[None], moved_to) == 0
        assert min(function.errors(positions).min(), function.errors(positions, moved_to).min()) > 0, name


@pytest.mark.parametrize("name", SWARMS)
def test_every_swarm_gets_the_same_start_and_evaluations_and_improves(name):
    first, seen = np.random.default_rng(0).uniform(-1, 1, (30, 5)), []

    def losses(positions, _segments):
        seen.extend(positions.copy())
        return ((positions - 0.3) ** 2).sum(1)

    leaders = SWARMS[name](losses, first.copy(), 60, 0)
    assert len(leaders) == 61 and len(seen) == 61 * 30 and (np.array(seen[:30]) == first).all()
    before, after = losses(np.array([leaders[0], leaders[-1]]), None)
    assert after <= before * (1 if "printed" in name else 0.01)


def test_the_statistics_favour_the_swarm_with_smaller_errors():
    errors = np.geomspace(1e-3, 1e3, 23)
    scales = {
        "ExPSO, default": 1,
        "ExPSO, as printed": np.linspace(50, 99, 23),
        "other": np.linspace(2, 9, 23),
    }
    found = statistics({name: dict(enumerate(errors * scale)) for name, scale in scales.items()})
    assert list(found["ranks"].values()) == [1, 3, 2] and found["friedman_p"] < 0.001
    assert (
        found["wilcoxon"]["ExPSO, default"]["other"]["z"]
        < -4
        < 4
        < found["wilcoxon"]["ExPSO, as printed"]["other"]["z"]
    )


def test_adaplus_descends():
    optimiser = AdaPlus([weights := torch.ones(4, requires_grad=True)], lr=0.1)
    for _ in range(200):
        optimiser.zero_grad()
        (weights - 3).square().sum().backward()
        optimiser.step()
    np.testing.assert_allclose(weights.detach(), 3, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("loss", "shared"), [(advt, None), (mixup, None), (adp, 0.5), (dt, 0.0)])
def test_a_defence_by_training_learns_the_task_and_can_be_sent_to_a_worker(data, base, teacher, loss, shared):
    scorer = retrained(data, str(base), TrainingBudget(0.25), loss, shared)
    assert accuracy(scorer, teacher.data) > 0.9
    assert accuracy(pickle.loads(pickle.dumps(scorer)), teacher.data) > 0.9


def test_an_ensembles_members_run_alone_as_they_do_together(teacher):
    ensemble = Ensemble(copy.deepcopy(teacher.model), 0.5)
    ids = first_windows(teacher.data.tokenizer, teacher.data.validation.texts[:5])
    together = ensemble(*ensemble.trunk(ids))
    for member, logits in zip(ensemble.members, together, strict=True):
        torch.testing.assert_close(member.classifier(member.features(*embed(member, ids))), logits)
    assert not torch.allclose(together[0], together[1])


def test_a_baseline_reads_emoji_as_its_model_was_trained_to(teacher):
    emoji, named, bare = Portable([teacher.model], teacher.data)(["a 🎶", "a musical notes", "a"])
    assert (emoji == named).all() and (emoji != bare).any()


@pytest.mark.slow
def test_shield_is_accurate_and_random(teacher):
    torch.manual_seed(0)
    scorer = shield(teacher.model, teacher.data, 60)
    assert accuracy(scorer, teacher.data) > 0.9 and np.ptp(scorer(["a lovely film"] * 20)[:, 0]) > 1e-3


@pytest.mark.slow
def test_scrnn_restores_typos(teacher):
    torch.manual_seed(0)
    recogniser = scrnn(teacher.model, teacher.data, 80).args[0]
    assert recogniser.corrected(["a terrbile film", "", "The lovly plot"]) == [
        "a terrible film",
        "",
        "The lovely plot",
    ]


def test_three_bits_are_eight_levels_near_the_weights():
    torch.manual_seed(0)
    rounded = Quantised(weight := torch.randn(4, 2000), 3)(weight)
    assert len(rounded[0].detach().round(decimals=4).unique()) == 8 and (rounded - weight).std() < 0.21


def test_a_kronecker_product_is_factored_exactly_into_a_third_of_the_weights():
    torch.manual_seed(0)
    weight = torch.kron(torch.randn(8, 5), torch.randn(3, 1))
    large, small = (factors := Kronecker(weight, 3)).right_inverse(weight)
    assert large.numel() == weight.numel() / 3
    torch.testing.assert_close(factors(large, small), weight)


@pytest.mark.parametrize("name", METHODS)
def test_a_compressed_model_can_still_learn(gpt2, name):
    torch.manual_seed(0)
    base = load_base(gpt2)
    model, data = base.model, make_data(base.tokenizer, reviews(300))
    ids = first_windows(data.tokenizer, data.validation.texts)
    METHODS[name][0](model, 0.65, lambda own: [infer(own, some) for some in equal_lengths(ids, 32)])
    fit(model, data, data.train, 50, name, seed=0, lr_scale=3, clean_steps=50)
    assert (infer(model, ids)[1].argmax(1) == data.validation.classes).mean() > 0.8
    if "SparseGPT" in name or name == "magnitude":
        assert all((matrix == 0).float().mean() > 0.64 for matrix in model.matrices)


def test_the_language_model_scores_and_writes_as_transformers_does(gpt2):
    body, stock = load_base(gpt2).model, transformers.AutoModelForCausalLM.from_pretrained(gpt2)
    ids = torch.tensor([[5, 9, 20, 7, 31], [8, 8, 12, 4, 6]])
    wanted = stock(ids, labels=ids).loss.exp().item()
    assert perplexity(LanguageModel(body), [ids.tolist()]) == pytest.approx(wanted, rel=0.02)
    written = stock.generate(ids[:1], max_new_tokens=12, eos_token_id=None)
    assert generate(body, ids[0].tolist(), 12) == written[0].tolist()


def test_the_speed_peers_run_the_fine_tuned_model(base, teacher):
    ids = first_windows(teacher.data.tokenizer, teacher.data.validation.texts[:8])
    logits = StockModel(str(base), teacher.model).eval()(*map(torch.from_numpy, pad(ids)))
    np.testing.assert_allclose(logits.detach(), infer(teacher.model, ids, exact=True)[1], atol=1e-4)


def test_a_rebuilt_bundle_is_not_timed_against_the_peers_of_the_one_before(tmp_path):
    before = open_bundle(shutil.copytree(RELEASED / "format-1", tmp_path / "bundle"))
    peers_folder(before).mkdir(parents=True)
    (peers_folder(before) / "int8.onnx").touch()
    assert peer_file(before, "int8.onnx").is_file()
    after = open_bundle(shutil.copytree(RELEASED / "format-1-default", before.path, dirs_exist_ok=True))
    with pytest.raises(UserError, match="run benchmarks.peers"):
        peer_file(after, "int8.onnx")
