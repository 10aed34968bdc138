import numpy as np
import pytest
import torch
from torch.nn import functional as F

from hedgerow.decision import MultiLabel, SingleLabel

RULES = [
    SingleLabel(),
    SingleLabel(thresholds={2: 0.1}),
    MultiLabel(),
    MultiLabel(thresholds={0: 0.9, 2: 0.1}),
]
LOGITS = np.random.default_rng(0).normal(0, 2, (2000, 4))


@pytest.mark.parametrize(
    "rule, reference", [(SingleLabel(), F.cross_entropy), (MultiLabel(), F.binary_cross_entropy_with_logits)]
)
def test_the_loss_is_cross_entropy_on_soft_targets(rule, reference):
    targets = rule.scores(LOGITS[::-1])
    tensors = torch.tensor(LOGITS).float(), torch.tensor(targets).float()
    wanted = float(reference(*tensors, reduction="sum")) / len(LOGITS)
    assert float(rule.loss(*tensors).mean()) == pytest.approx(wanted) == rule.log_loss(LOGITS, targets)


@pytest.mark.parametrize("rule", RULES)
def test_verdicts_thresholds_margins_and_evasion_tell_one_story(rule):
    holds, scores = rule.verdict(LOGITS), rule.scores(LOGITS)
    np.testing.assert_array_equal(holds, rule.margins(LOGITS) > 0)
    for label, threshold in rule.thresholds.items():
        np.testing.assert_array_equal(holds[:, label], scores[:, label] >= threshold)
    assert set(holds.sum(1)) == ({0, 1, 2, 3, 4} if rule.multi_label else {1})
    for safe in [(0,), (1, 2)] + [()] * rule.multi_label:
        evades = rule.evades(holds, safe)
        np.testing.assert_array_equal(evades, rule.safety(scores, safe) < 0.5)
        surely = rule.evades(rule.verdict(rule.toward_safety(LOGITS, safe, 1.0)), safe)
        assert 0 < surely.sum() < evades.sum()


def test_a_move_between_flagged_labels_is_no_evasion():
    rule = SingleLabel(flagged=(0, 1))
    assert rule.evades(np.eye(3, dtype=bool), rule.safe_labels([0])).tolist() == [False, False, True]


def test_one_window_can_raise_a_flagged_label():
    windows, counts = np.array([[5.0, -4], [-9, 2], [1, -4], [1, -1]])[:, None], [3, 1]
    assert SingleLabel((1,)).pool(windows, counts)[:, 0].tolist() == [[-9, 2], [1, -1]]
    assert MultiLabel((1,)).pool(windows, counts)[:, 0].tolist() == [[-1, 2], [1, -1]]
    assert SingleLabel().pool(windows, counts)[:, 0].tolist() == [[-1, -2], [1, -1]]


def test_calibration_undoes_overdrawn_labels_and_thresholds_then_favour_rare_ones():
    rng, rule = np.random.default_rng(0), MultiLabel()
    true = rng.normal([0, -4, -20], [4, 1.5, 1], (20_000, 3))
    targets = 1.0 * (rng.random(true.shape) < rule.scores(true))
    calibration = rule.calibration(logits := 2 * (true + [0, 2, 0]), targets)
    np.testing.assert_allclose(rule.scores(calibration(logits)), rule.scores(true), atol=0.04)
    easy, rare, unseen = rule.tuned(calibration(logits)).thresholds.values()
    assert easy > 0.4 and rare == 0.2 and unseen == 0.5
