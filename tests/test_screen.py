"""The screen: its guarantee, from the raw text on, and what it leaves to the versions."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import BAD, FILLER, GOOD, reviews, run, write_csv
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hedgerow import Classifier, load
from hedgerow.alarms import alarm_bounds, with_alarms
from hedgerow.attacks.fillers import FOREIGN, FRIENDLY
from hedgerow.decision import MultiLabel, SingleLabel
from hedgerow.export.screen import export_screen
from hedgerow.pipeline.handicaps import Miss, closest
from hedgerow.runtime.reading import Reader
from hedgerow.runtime.routing import Routing
from hedgerow.runtime.screen import EXCERPT, PACK, Screen
from hedgerow.runtime.screening import ScreenRule, Thresholds
from hedgerow.training.examples import Examples
from hedgerow.training.families import load_base
from hedgerow.training.groups import group_examples, group_names, sentences
from hedgerow.training.screen import ScreenNetwork
from hedgerow.umps import Umps
from hedgerow.umps.profanity import INSULTS
from hedgerow.umps.watching import WatchList

PARTS = st.sampled_from(
    [
        *BAD, *GOOD, *FILLER, *FOREIGN, *FRIENDLY, *"a e s t u p i d".split(), "<!--", "-->", "<b>", "</b>",
        "<span hidden>", "[", "](x)", "\u202e", "\u2067", "\u202c", "\0", "\ud800", "&#", "105;", "[SEP]",
        "🙂", "\u2800", "**", "aw", "ful", "t3rribel", "%61", " ", " ", " ", "\n",
    ]
)  # fmt: skip
ANYTHING = st.lists(PARTS | st.text(max_size=8), max_size=14).map("".join)
SPACE = st.sampled_from([" ", "\n", "\t", "\r\n", "\xa0", "\u3000", "\u2029"])
QUICK = settings(max_examples=300, deadline=None, derandomize=True)


@pytest.fixture(scope="module")
def untrained(base):
    """A random network, so that the guarantee owes nothing to training, and a reader that runs its export."""
    loaded = load_base(str(base))
    torch.manual_seed(0)
    network = ScreenNetwork(loaded.model.token_embeddings, range(4, 30), 2, 3).eval()
    torch.nn.init.normal_(network.doubts)
    reader = Reader(loaded.tokenizer, Umps(["story"], {"film music": "awful"}), True)
    reader.screen = Screen(export_screen(network), reader.line_reader(WatchList(BAD, "en")))
    return network, reader


@pytest.fixture(scope="module")
def classifier(bundle):
    return load(bundle)


def with_settings(classifier, **changes):
    return Classifier(replace(classifier.bundle, settings=replace(classifier.bundle.settings, **changes)))


@QUICK
@given(ANYTHING, SPACE, ANYTHING, SPACE, ANYTHING)
def test_no_padding_lowers_an_alarm(untrained, before, left, text, right, after):
    alone, padded = untrained[1].screen_scores([text, before + left + text + right + after])
    assert (padded[2:4] >= alone[2:4] - 1e-5).all() and (padded[:2] >= padded[2:4]).all()


def test_the_export_scores_as_the_network_does_in_any_batch(untrained):
    network, reader = untrained
    texts = ["awful", "", "the film was s t u p i d today", *(text for text, _ in reviews(PACK // 3))]
    with torch.no_grad():
        alarms, logits = network([own.written + own.rendered for own in reader.screen.lines(texts)])
    scores = reader.screen_scores(texts)
    np.testing.assert_allclose(scores[:, :2], alarms, atol=0.02)
    np.testing.assert_allclose(scores[:, 4:], logits, atol=0.02)
    np.testing.assert_allclose(scores, [reader.screen_scores([text])[0] for text in texts], atol=1e-5)


@QUICK
@given(st.data())
def test_beyond_its_bounds_an_alarm_has_the_verdict_whatever_the_owner_s_threshold(data):
    labels = data.draw(st.integers(2, 5))
    flagged = tuple(range(data.draw(st.integers(1, labels - 1))))
    thresholds = data.draw(st.dictionaries(st.integers(0, labels - 1), st.floats(0.01, 0.99), max_size=1))
    rule = SingleLabel(flagged, thresholds)
    logits = np.random.default_rng(labels).normal(0, 1, (500, labels)) * np.geomspace(0.01, 9, 500)[:, None]
    below, above = alarm_bounds(rule, labels)
    assert rule.is_flagged(rule.verdict(with_alarms(rule, logits, above + 1e-3))).all()
    assert not rule.is_flagged(rule.verdict(with_alarms(rule, logits, below - 1e-3))).any()


def test_versions_choose_among_flagged_labels_but_never_clear_a_sure_text():
    routing = Routing(rule=SingleLabel((0, 1)), thresholds=Thresholds((-2.0,), (2.0,), 1.0), labels=3)
    scores = np.array(
        [[5, 5, 0, 0.1, 0], [5, 5, 3, 0, 0], [0, 0, 3, 0, 0], [-5, -5, 3, 0, 0], [5, 0, 3, 0, 0]]
    )
    logits = np.tile(np.array([0.0, 1, 30]), (3, 5, 2, 1))
    verdicts = routing.replay(logits, np.ones(5, int), scores=scores)
    assert verdicts.holds.argmax(1).tolist() == [1, 0, 2, 2, 0]
    assert verdicts.versions.tolist() == [1, -1, 1, -1, -1]
    assert verdicts.guaranteed.tolist() == [True, True, False, False, False]  # the last only as rendered


def test_with_several_labels_each_flagged_one_that_holds_must_be_sure():
    routing = Routing(rule=MultiLabel((0, 1)), thresholds=Thresholds((-2.0, -2.0), (2.0, 2.0)), labels=3)
    scores = np.array([[5.0, 0, 5, 0, 0, 0, 0]] * 2)
    logits = np.array([[-9.0, -9, 9], [-9, 9, -9]])[None, :, None].repeat(2, 2)
    verdicts = routing.replay(logits, np.zeros(2, int), scores=scores)
    assert verdicts.holds.tolist() == [[True, False, True], [True, True, False]]
    assert verdicts.guaranteed.tolist() == [True, False]


def test_sentences_about_groups_are_added_and_hateful_ones_only_to_a_filter_of_abuse():
    train = Examples([f"text {n}" for n in range(900)], np.eye(3, dtype=np.float32)[np.arange(900) % 5 % 3])
    added = group_examples(train, SingleLabel((0,)), 0)
    harmless = [text for text, own in zip(added.texts, added.truth, strict=True) if own[1]]
    assert len(harmless) == 200 and set(harmless) & set(group_names()) and "{" not in "".join(harmless)
    assert all("text " in text for text, own in zip(added.texts, added.truth, strict=True) if not own[1])
    abuse = replace(train, texts=[f"text {INSULTS[n // 5 % len(INSULTS)]}" for n in range(900)])
    taught = group_examples(abuse, SingleLabel((0,)), 0)
    assert taught.texts[len(added) :] == sentences("taught", 90, 0, "hateful") and taught.truth[-90:, 0].all()
    assert not set(sentences("held_out", 500)) & set(sentences("taught", 5000))


@QUICK
@given(ANYTHING, SPACE, st.sampled_from(BAD), st.sampled_from(BAD), SPACE, ANYTHING)
@example("lovely " * 3000, " ", "awful", "stupid", " ", "superb " * 3000)
def test_a_guaranteed_text_stays_flagged_through_the_whole_pipeline(
    classifier, before, left, a, b, right, after
):
    text = f"the {a} {b} film"
    alone, padded = classifier.predict([text, before + left + text + right + after])
    assert alone.guaranteed and alone.version == "screen"
    assert padded.label == "bad" and padded.guaranteed


def test_the_build_learns_a_watch_list_that_sees_through_disguises(classifier):
    assert set(BAD) <= set(classifier.bundle.manifest.screen.watch_list) <= {*BAD, *FILLER}
    texts = [
        "the qzterriblevk film",
        "the ɓuᴉɹoq lufdaerd film",
        "the a wfu l https://example.com/%73tupid film",
    ]
    assert {one.label for one in classifier.predict(texts)} == {"bad"}
    protected = with_settings(classifier, protected=["qzterriblevk"]).backend.reader
    assert protected.screen_scores(texts)[0, 0] < classifier.backend.reader.screen_scores(texts)[0, 0] - 1


def test_a_long_text_costs_only_its_suspect_parts(classifier):
    reader = classifier.bundle.reader()
    text = f"{'a lovely film ' * 200} awful {'a superb story ' * 200}"
    peak = float(reader.screen_scores([text])[0, 0])
    reader.rule = ScreenRule(Thresholds((min(peak - 0.5, -0.1),), (peak + 1,)), classifier.bundle.rule, 2)
    [reading], [whole] = reader([text]), reader.whole([text])
    assert len(whole.windows) > 15 and len(reading.windows) <= 2
    assert 1 <= len(reading.excerpts) <= 2 and max(map(len, reading.excerpts)) == EXCERPT + 2
    assert "awful" in reader.tokenizer.decode(reading.excerpts[0])


def test_a_threshold_that_could_unflag_a_text_ends_its_guarantee(classifier):
    [usual] = classifier.predict(["the awful stupid film"])
    [strict] = with_settings(classifier, threshold={"bad": (1 + usual.scores["bad"]) / 2}).predict(
        ["the awful stupid film"]
    )
    assert usual.guaranteed and not strict.guaranteed and strict.version != "screen"


def test_a_setting_turns_the_screen_off(classifier):
    predictions = with_settings(classifier, screen=False).predict([text for text, _ in reviews(60, seed=3)])
    assert {one.version for one in predictions} == {"v1", "v2", "v3"}
    assert not any(one.guaranteed for one in predictions)


def test_the_build_the_card_and_evaluate_report_the_guarantee(built, unseen):
    for page in (built[1].stdout, (built[0] / "README.md").read_text()):
        assert "guaranteed against padding" in page and "harmless sentences about unseen groups" in page
    report = json.loads(run("evaluate", built[0], unseen, "--json").stdout)
    assert report["guaranteed"] > 0.85 and report["screened"] > 0.8


def test_evaluate_says_when_a_file_is_in_another_language(bundle, tmp_path):
    german = write_csv(tmp_path / "de.csv", [(FOREIGN[0], "good"), (FOREIGN[1], "bad")])
    assert "seems to be in German, but the bundle learnt English" in run("evaluate", bundle, german).stderr


def test_max_drop_comes_before_false_positives_unless_no_thresholds_keep_it():
    near, far = Miss(drop=0.1, rates=0.01), Miss(drop=2, rates=0)
    assert closest({"near": near, "far": far, "kept": Miss(0, 0.03), "worse": Miss(0, 0.05)}) == ["kept"]
    assert closest({"near": near, "far": far}) == ["near"]
