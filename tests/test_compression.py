import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers.pytorch_utils import Conv1D

import hedgerow
from hedgerow.compression.compensating import compensated, input_grams
from hedgerow.compression.costs import Costs
from hedgerow.compression.rounds import Round, compress_round, prepare_search
from hedgerow.compression.zeroing import zero_smallest
from hedgerow.decision import SingleLabel
from hedgerow.swarm.search import SwarmConfig, in_process, minimise
from hedgerow.training.fitting import fit
from hedgerow.training.judging import QualityCheck, whole_text_logits

SWARM = SwarmConfig(3, 3, segments=2, spread=0.4)


@pytest.fixture(scope="module")
def plan(teacher):
    return Round(60, int(0.4 * teacher.model.block_weights), 0.3, SWARM, 40)


@pytest.fixture(scope="module")
def search(teacher, plan):
    return prepare_search(teacher.model, teacher.data, plan)


@pytest.fixture(scope="module")
def cut(search):
    return search[0]


def zeros(model):
    return torch.cat([matrix.flatten() == 0 for matrix in model.matrices])


def test_every_particle_meets_the_rate_and_the_sparsity_in_its_own_way(cut, plan):
    shapes = set()
    for particle in np.random.default_rng(0).uniform(-1, 1, (20, cut.starts.shape[1])):
        model = cut.apply(particle)
        assert model.block_weights <= plan.weights
        assert zeros(model).float().mean() == pytest.approx(0.3, abs=0.04)
        live = [own for own, new in zip(cut.model.sublayers, model.sublayers, strict=True) if new.width]
        assert model.block_weights >= 0.88 * min(plan.weights, sum(s.width * s.column_weights for s in live))
        shapes.add(tuple(sublayer.width for sublayer in model.sublayers))
    assert len(shapes) > 3


def test_the_swarm_improves_on_the_uniform_and_the_greedy_cut_and_decides_the_cut(teacher, search, plan):
    cut, fitness = search
    best, loss = minimise(in_process(fitness), cut.starts, SWARM)
    assert loss < min(fitness(start, range(2)) for start in cut.starts[:2])
    rung = compress_round(teacher.model, teacher.data, plan, in_process)
    assert [sublayer.width for sublayer in rung.model.sublayers] == cut.widths(best)
    assert (rung.logits.argmax(1) == teacher.data.validation.classes).mean() > 0.9


def test_the_first_start_cuts_every_sublayer_alike(cut):
    half = replace(cut, weights=cut.model.block_weights // 2)
    assert half.widths(half.starts[0]) == [sublayer.width // 2 for sublayer in cut.model.sublayers]


def test_every_particle_keeps_within_the_time(cut):
    costs = Costs(cut.model)
    hurried = replace(cut, time=0.8 * costs(cut.widths(cut.starts[0])))
    particles = np.random.default_rng(0).uniform(-1, 1, (40, cut.starts.shape[1]))
    assert all(costs(hurried.widths(particle)) <= hurried.time for particle in particles)
    # A sublayer's first neurons cost more than its next, and those after the last attention hardly anything.
    none, some, more, late = (
        costs([8, early, 8, late]) for early, late in ((0, 0), (16, 0), (32, 0), (0, 32))
    )
    assert some - none > more - some > 0 and none < late < some


def test_zeros_stay_frozen_while_the_rest_retrains(teacher, cut):
    model = cut.apply(cut.starts[1])
    before = copy.deepcopy(model)
    fit(model, teacher.data, teacher.data.train, 5, "test", seed=0)
    assert torch.equal(zeros(model), zeros(before))
    assert not torch.equal(model.matrices[0], before.matrices[0])
    assert torch.equal(model.token_embeddings, teacher.model.token_embeddings)


def test_spliced_texts_are_new_and_carry_the_dense_models_outputs(teacher):
    spliced, real = teacher.data.spliced, teacher.data.train.texts
    assert len(set(spliced.texts) - set(real)) > 0.8 * len(spliced) > len(real)
    np.testing.assert_allclose(
        spliced.teacher_logits[:50],
        whole_text_logits(teacher.model, teacher.data, spliced.texts[:50]),
        atol=0.2,
    )


def test_the_weights_nearest_zero_go_by_sign():
    weight = torch.tensor([1.0, 2, 3, 4, -1, -2, -3, -4])
    zero_smallest(weight, positive=0.5, negative=0.25)
    assert weight.tolist() == [0, 0, 3, 4, 0, -2, -3, -4]


ONE_HOT = np.eye(2, dtype=bool)


def test_a_version_that_misses_rare_positives_fails_the_check_despite_its_accuracy():
    def first(count):
        return ONE_HOT[(np.arange(1000) < count).astype(int)]

    check = QualityCheck(SingleLabel(), 1.0 * first(30), 4.0 * first(30), max_drop=100)
    assert check.hopeless(first(0)) and not check.keeps_recall(first(24)) and check.keeps_recall(first(28))


def test_a_version_that_is_only_lucky_on_the_validation_labels_fails_the_check():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 3, 2000)
    truth = ONE_HOT[(rng.logistic(size=2000) < odds).astype(int)]
    check = QualityCheck(SingleLabel(), 1.0 * truth, np.stack([0 * odds, odds], 1), max_drop=1)
    lucky, right = check.dense.copy(), (check.dense == truth).all(1)
    for kind in (right, ~right):  # it breaks as many verdicts as it mends
        lucky[np.flatnonzero(kind)[:80]] ^= True
    assert abs(check.drop(lucky)) < 0.1 and check.cautious_drop(lucky) > 3
    assert check.cautious_drop(check.dense) == 0


def test_compensated_zeros_keep_a_layers_outputs_better_than_the_smallest_weights_do():
    torch.manual_seed(0)
    x, weight = torch.randn(900, 60) @ torch.randn(60, 300), torch.randn(40, 300)
    zeroed, smallest = (
        compensated(weight, x.T @ x, 0.65),
        weight * (weight.abs() > weight.abs().quantile(0.65)),
    )
    assert (zeroed == 0).float().mean() == pytest.approx(0.65, abs=0.01)
    assert (x @ (zeroed - weight).T).norm() < 0.6 * (x @ (smallest - weight).T).norm()


def test_inputs_are_found_for_linear_layers_of_either_layout_and_for_no_others():
    layers = torch.nn.Sequential(torch.nn.Linear(4, 6), Conv1D(3, 6), torch.nn.Conv1d(5, 2, 1))
    x, matrices = torch.randn(7, 5, 4), [layer.weight for layer in layers]
    grams = input_grams(matrices, lambda: layers(x))
    assert [use.of(matrices).shape for use in grams] == [(6, 4), (3, 6)]
    torch.testing.assert_close(next(iter(grams.values())), x.flatten(0, 1).T @ x.flatten(0, 1))


def test_compress_spares_small_weights_that_meet_large_inputs():
    torch.manual_seed(0)
    scales, layer = torch.tensor([100.0] * 8 + [0.01] * 24), torch.nn.Linear(32, 16)
    layer.weight.data[:, :8] /= 3
    batches = [(x := torch.randn(64, 32) * scales, layer(x).detach()) for _ in range(10)]
    result = hedgerow.compress(
        layer, lambda m, b: (m(b[0]) - b[1]).square().mean(), batches, steps=0, tolerance=1
    )
    assert result.sparsity == pytest.approx(0.65, abs=0.02) and result.loss < 0.01 * batches[0][1].var()


def test_later_rounds_of_compress_train_on_later_batches():
    trained_on = []

    def loss(module, batch):
        trained_on.extend([batch] * torch.is_grad_enabled())
        return module(torch.ones(8)).square().mean()

    hedgerow.compress(torch.nn.Linear(8, 8), loss, range(20), validation=[0], steps=4, tolerance=99)
    assert trained_on == list(range(12))


@pytest.mark.parametrize("call", [lambda m, x: torch.vmap(m)(x), lambda m, x: m(x.to_sparse())])
def test_compress_zeroes_by_magnitude_where_it_cannot_watch_the_inputs(call):
    torch.manual_seed(0)
    layer, batches = torch.nn.Linear(30, 9), torch.randn(6, 3, 30)
    result = hedgerow.compress(layer, lambda m, x: call(m, x).square().mean(), batches, rounds=1, steps=1)
    assert result.sparsity == pytest.approx(0.65, abs=0.02)
