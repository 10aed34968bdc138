from dataclasses import replace

import numpy as np
import pytest

from hedgerow.export.parity import Exported
from hedgerow.runtime.evaluation import operating_point
from hedgerow.runtime.routing import Routing, replay, safe_margin
from hedgerow.runtime.tokens import per_text
from hedgerow.training.judging import QualityCheck
from hedgerow.tune.choosing import fastest_within
from hedgerow.tune.trial import Candidate


@pytest.fixture
def logits():
    """Three versions that mostly agree: [versions, texts, 1 + draws, classes]."""
    rng = np.random.default_rng(0)
    quiet = rng.normal(0, 2, (1, 3000, 1, 3)) + rng.normal(0, 0.5, (3, 3000, 1, 3))
    return np.concatenate([quiet, quiet + rng.normal(0, 0.3, (3, 3000, 8, 3))], 2)


def unstable(logits, routing):
    rng = np.random.default_rng(1)
    labels = np.array([replay(logits, routing, rng).classes for _ in range(32)])
    return (labels != labels[0]).any(0).mean()


def test_settling_keeps_labels_steady_where_the_papers_routing_does_not(logits):
    margin = safe_margin(logits[:, :, 0], 0.005)
    assert unstable(logits, Routing("random")) > 0.2
    assert unstable(logits, Routing("settle", margin)) <= 0.005
    assert unstable(logits, Routing("vote")) == 0


def test_scores_still_move_and_always_agree_with_the_label(logits):
    first, second = (replay(logits, Routing("settle", 1.0), np.random.default_rng(seed)) for seed in (1, 2))
    assert (first.scores != second.scores).any(1).mean() > 0.8
    np.testing.assert_array_equal(first.scores.argmax(1), first.classes)
    assert np.bincount(first.versions).min() > 900 and 0.1 < first.close.mean() < 0.6


def test_a_threshold_decides_its_label(logits):
    verdicts = replay(logits, Routing("settle", 1.0, threshold=(2, 0.1)), np.random.default_rng(0))
    np.testing.assert_array_equal(verdicts.classes == 2, verdicts.scores[:, 2] >= 0.1)


@pytest.mark.parametrize("routing", [Routing("random"), Routing("settle", 0.1), Routing("settle", 9.0)])
def test_a_threshold_keeps_its_false_positive_rate_when_versions_differ_in_confidence(logits, routing):
    logits = logits / 10 + np.array([-6, -1, 0])[:, None, None, None] * [1, 0, 0]
    own = np.arange(3000) < 100
    threshold = operating_point(logits, routing, 0, own, 0.5)["threshold"]
    verdicts = replay(logits, replace(routing, threshold=(0, threshold)), np.random.default_rng(1))
    assert (verdicts.classes[~own] == 0).mean() == pytest.approx(0.5, abs=0.03)


def test_one_window_can_trigger_a_flagged_label():
    windows = np.array([[5.0, 0], [0, 2], [5, 0], [1, 0]])[:, None]
    texts = [[[1], [2], [3]], [[4]]]
    assert per_text(windows, texts, flagged=[1])[:, 0].argmax(1).tolist() == [1, 0]
    assert per_text(windows, texts, flagged=[])[:, 0].argmax(1).tolist() == [0, 0]


def test_the_fastest_version_is_passed_over_if_it_misses_the_rare_class():
    truth = (np.arange(1000) < 30).astype(int)

    def candidate(rate, verdicts):
        logits = np.repeat(4.0 * np.eye(2)[verdicts][:, None], 2, 1)
        return Candidate(rate, Exported(b"", "int8", logits, 0, 100 - rate), verdicts, [1], 0, None)

    candidates = [candidate(rate, truth) for rate in (30, 50, 65, 75)] + [candidate(90, 0 * truth)]
    choice = fastest_within(candidates, QualityCheck(truth, 4.0 * np.eye(2)[truth], max_drop=1))
    assert [version.rate for version in choice.versions] == [50, 65, 75]
    wayward = candidate(80, truth)
    wayward.exported.logits[30:530] /= 8
    wayward.exported.logits[530:540] = wayward.exported.logits[0] / 4  # it is sure here, and outvoted
    choice = fastest_within([*candidates, wayward], QualityCheck(truth, 4.0 * np.eye(2)[truth], max_drop=1))
    assert [version.rate for version in choice.versions] == [50, 65, 75]  # its close calls outweigh its rate
    assert fastest_within(candidates[2:], QualityCheck(truth, 4.0 * np.eye(2)[truth], max_drop=1)) is None
