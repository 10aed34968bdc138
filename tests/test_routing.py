from dataclasses import replace

import numpy as np
import pytest

from hedgerow.decision import SingleLabel, decision_rule
from hedgerow.evaluation.thresholds import Aim, by_routing, weights_for
from hedgerow.export.parity import Exported
from hedgerow.runtime.evaluation import Scored
from hedgerow.runtime.routing import Opinions, Routing, safe_margin
from hedgerow.training.judging import QualityCheck
from hedgerow.tune.choosing import fastest_within
from hedgerow.tune.trial import Candidate, Trial


def three_versions(texts, seed=0, spread=2.0):
    """They mostly agree: [versions, texts, 1 + draws, labels]."""
    rng = np.random.default_rng(seed)
    noiseless = rng.normal(0, spread, (1, texts, 1, 3)) + rng.normal(0, 0.5, (3, texts, 1, 3))
    return np.concatenate([noiseless, noiseless + rng.normal(0, 0.3, (3, texts, 8, 3))], 2)


@pytest.fixture
def logits():
    return three_versions(3000)


def escapes(logits, routing):
    """The share of redraws that lose a label which all versions together give."""
    rng, together = np.random.default_rng(1), routing.rule.verdict(logits[:, :, 0].mean(0))
    return np.mean([(together & ~routing.redraw(logits, rng).holds).any(1) for _ in range(8)])


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_a_margin_from_a_few_easy_texts_holds_on_new_borderline_ones(multi_label, seed):
    rule, borderline = decision_rule(multi_label), three_versions(2000, 99, spread=0.3)
    margin = safe_margin(rule, three_versions(150, seed, spread=6)[:, :, 0])
    assert escapes(borderline, Routing("random", rule=rule)) > 0.2
    assert escapes(borderline, Routing("settle", margin, rule)) <= 0.01 and margin < 2
    assert escapes(borderline, Routing("vote", rule=rule)) == 0


def test_the_margin_covers_the_edge_of_the_flagged_labels_where_most_borderline_texts_lie_elsewhere():
    rng = np.random.default_rng(0)
    between, edge = rng.normal([5, 5, 0], 0.1, (3, 20_000, 3)), rng.normal([5, 0, 5], 0.7, (3, 300, 3))
    noiseless = np.concatenate([between, edge], 1)
    assert safe_margin(SingleLabel(), noiseless) < 0.6 and safe_margin(SingleLabel((0, 1)), noiseless) > 1.5


def test_a_redraw_moves_the_scores_and_they_always_agree_with_the_label(logits):
    first, second = (Routing("settle", 1.0).redraw(logits, np.random.default_rng(seed)) for seed in (1, 2))
    assert (first.scores != second.scores).any(1).mean() > 0.8
    np.testing.assert_array_equal(first.scores.argmax(1), first.holds.argmax(1))
    assert np.bincount(first.versions).min() > 900 and 0.1 < first.close.mean() < 0.6


def test_a_third_version_is_asked_only_where_two_are_still_unsure(logits):
    opinions = Opinions.before_asking(np.arange(3000) % 3, logits[:, :, :2])
    first, second, third = (asked.sum() for asked in Routing("settle", 1.0).consult(opinions, range(3)))
    assert (first, second) == (3000, opinions.close.sum()) and 0.3 < third / second < 0.7
    two = Opinions.before_asking(np.arange(3000) % 2 * 2, logits[:, :, :2])
    assert len(list(Routing("settle", 1.0).consult(two, [0, 2]))) == 2 and not two.asked[1].any()


def test_the_keyed_draw_is_even_and_gumbel_and_depends_on_the_key():
    texts = [f"text {n}" for n in range(6000)]
    draws, other = (Routing().draw(texts, [0, 2], key, None) for key in (b"one", b"other"))
    assert np.bincount(draws.versions) / 6000 == pytest.approx([0.5, 0, 0.5], abs=0.02)
    assert (draws.versions == other.versions).mean() == pytest.approx(0.5, abs=0.02)
    noise = draws.noise[:, 1]
    assert (noise.mean(), noise.var()) == pytest.approx((np.euler_gamma, np.pi**2 / 6), abs=0.05)


@pytest.mark.parametrize("routing", [Routing("random"), Routing("settle", 0.1), Routing("settle", 9.0)])
def test_a_threshold_keeps_its_false_positive_rate_when_versions_differ_in_confidence(logits, routing):
    logits = logits / 10 + np.array([-6, -1, 0])[:, None, None, None] * [1, 0, 0]
    own, rng = np.arange(3000) < 100, np.random.default_rng(1)
    scored = Scored(logits, rng.integers(3, size=3000), np.zeros((3000, 0)))
    threshold = Aim("false_positive_rate", 0.5).lowest_threshold(
        by_routing(scored, routing, 0), own, weights_for(own, None)
    )
    verdicts = replace(routing, rule=routing.rule.with_threshold(0, threshold)).redraw(logits, rng)
    assert verdicts.holds[~own, 0].mean() == pytest.approx(0.5, abs=0.03)


TRUTH = np.eye(2, dtype=bool)[(np.arange(1000) < 30).astype(int)]
CHECK = QualityCheck(SingleLabel(), 1.0 * TRUTH, 4.0 * TRUTH, max_drop=1)


def candidate(rate, part, verdicts=TRUTH):
    exported = Exported(b"", "int8", np.repeat(4.0 * verdicts[:, None], 2, 1), 0, 100 - rate)
    return Candidate(Trial(rate, part, 0), exported, verdicts, [], rate / 100, None)


def chosen(candidates):
    choice = next(iter(fastest_within(candidates, CHECK)), None)
    return choice and [version.trial.rate for version in choice.versions]


def test_the_fastest_version_is_passed_over_if_it_misses_the_rare_class_or_makes_close_calls():
    sound = [candidate(rate, n % 3) for n, rate in enumerate((30, 50, 65, 75))]
    blind = candidate(90, 1, np.tile([True, False], (1000, 1)))
    assert chosen([*sound, blind]) == [50, 65, 75] and chosen([*sound[2:], blind]) is None
    wayward = candidate(80, 1)
    assert chosen([*sound, wayward]) == [65, 75, 80]
    wayward.exported.logits[30:780] /= 8
    assert chosen([*sound, wayward]) == [50, 65, 75]


def test_no_two_shipped_versions_share_a_partition():
    assert chosen([candidate(90, 0), candidate(85, 1), candidate(75, 0), candidate(30, 2)]) == [30, 85, 90]
