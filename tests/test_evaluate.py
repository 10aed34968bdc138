"""`evaluate` on any target: groups, comparisons, mistakes, thresholds and the page."""

import csv
import json
import random
import shutil

import numpy as np
import pytest
from conftest import BAD, FILLER, GOOD, RELEASED, run, write_csv

import hedgerow
from hedgerow.config import DataConfig
from hedgerow.data.labelled import read_labelled


def by_words(texts):
    """Toxic by its share of bad words. It also takes against zebras."""
    counts = [[sum(map(text.split().count, own)) for own in ([*BAD, "zebra"], GOOD)] for text in texts]
    return [{"toxic": (p := 1 / (1 + 4.0 ** (good - bad + 0.01))), "fine": 1 - p} for bad, good in counts]


def fair(texts):
    return by_words([text.replace("zebra", "") for text in texts])


def write(path, header, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


@pytest.fixture
def grouped(tmp_path):
    rows = [(f"{n} a lovely film", "ok", "Films" if n else " films") for n in range(60)]
    rows += [(f"{n} an awful film", "rude", "Films") for n in range(40)]
    rows += [(f"@{n} a zebra zebra <script>", "ok", "<b>zoo") for n in range(20)]
    rows += [("zebra", "ok", "lone"), ("", "ok", "no text"), ("lovely", "ok", "")]
    return write(tmp_path / "grouped.csv", ["text", "verdict", "topic"], rows)


OPTIONS = {"labels": ["toxic", "fine"], "label_map": "rude=toxic,ok=fine", "flag": "rude"}


def test_groups_come_worst_first_and_a_tiny_one_cannot_lead(grouped):
    groups = hedgerow.evaluate(by_words, grouped, by="Topic", **OPTIONS)["groups"]
    assert [own["group"] for own in groups] == ["<b>zoo", "Films", "lone", "(blank)"]
    zoo, films = groups[0], next(own for own in groups if own["group"] == "Films")
    assert (zoo["false_positive_rate"], zoo["recall"], zoo["texts"]) == (1, None, 20)
    assert zoo["false_positive_rate_interval"] == pytest.approx([0.839, 1], abs=0.001)
    assert (films["texts"], films["recall"], films["false_positive_rate"]) == (100, 1, 0)
    with pytest.raises(hedgerow.UserError, match='no column "team" for --by'):
        hedgerow.evaluate(by_words, grouped, by="team", **OPTIONS)


def test_a_comparison_tells_a_real_difference_from_chance_and_lists_the_rows(grouped):
    options = {**OPTIONS, "label_column": "verdict"}
    other = hedgerow.evaluate(fair, grouped, compare=by_words, **options)["compare"]
    false = other["figures"]["false_positive_rate"]
    assert false["real"] and false["difference"] == pytest.approx(-21 / 82) and false["interval"][1] < 0
    assert not other["figures"]["recall"]["real"] and other["only_first_right"] == 21
    assert [own["row"] for own in other["changed"]] == list(range(101, 122))

    def nearly_fair(texts):
        return fair(
            [text.replace("zebra", "awful") if text.startswith(("@1 ", "@2 ")) else text for text in texts]
        )

    slight = hedgerow.evaluate(fair, grouped, compare=nearly_fair, **options)["compare"]
    assert slight["figures"]["accuracy"]["p_value"] == pytest.approx(
        0.5, abs=0.05
    )  # as McNemar's test has it


def test_filters_with_different_labels_are_compared_on_what_they_flag(unseen):
    other = hedgerow.evaluate(
        RELEASED / "format-1",
        unseen,
        compare=lambda texts: [own["toxic"] for own in by_words(texts)],
        labels=["toxic"],
    )["compare"]
    assert other["labels"] == ["flagged", "not flagged"] and other["figures"]["recall"]["second"] == 1


def test_mistakes_read_back_as_they_were_under_the_targets_labels_and_the_page_shows_them_as_text(grouped):
    mistakes, page = grouped.with_name("mistakes.csv"), grouped.with_name("page.html")
    report = hedgerow.evaluate(by_words, grouped, by="topic", mistakes=mistakes, html=page, **OPTIONS)
    back = read_labelled(mistakes, DataConfig())
    assert back.texts[:20] == [f"@{n} a zebra zebra <script>" for n in range(20)] and back.names == ("fine",)
    assert "'@0 a zebra" in mistakes.read_text() and report["mistakes"][0]["row"] == 101
    html = page.read_text()
    assert (
        "&lt;script&gt;" in html
        and "&lt;b&gt;zoo" in html
        and "<script" not in html
        and "data:image/svg" in html
    )
    with pytest.raises(hedgerow.UserError, match="would overwrite the input"):
        hedgerow.evaluate(by_words, grouped, mistakes=grouped, **OPTIONS)


@pytest.fixture
def spread(tmp_path):
    """A bundle, and a file on which its scores are spread out and its labels are only likelier by them."""
    bundle, rng = shutil.copytree(RELEASED / "format-1-default", tmp_path / "bundle"), random.Random(0)
    texts = list({" ".join(rng.choices(FILLER + BAD + GOOD, k=9)): None for _ in range(1200)})
    ranks = hedgerow.load(bundle).predict_proba(texts)[:, 0].argsort().argsort() / len(texts)
    rows = [
        (text, "bad" if rng.random() < rank**2 else "good") for text, rank in zip(texts, ranks, strict=True)
    ]
    return bundle, write_csv(tmp_path / "data.csv", rows), texts, np.array([own == "bad" for _, own in rows])


def test_both_thresholds_meet_their_aims_at_the_users_own_rate_of_abuse(spread):
    bundle, data, texts, bad = spread
    weights = np.where(bad, 0.1 / bad.sum(), 0.9 / (~bad).sum())
    hedgerow.evaluate(bundle, data, set_threshold="bad", precision=0.4, base_rate=0.1)
    result = run("evaluate", bundle, data, "--set-review", "--share", "15%", "--base-rate", "0.1", "--json")
    actions = np.array([one.action for one in hedgerow.load(bundle).predict(texts)])
    removed, reviewed = actions == "remove", actions == "review"
    assert 0.4 <= weights[removed & bad].sum() / weights[removed].sum() < 0.42
    assert 0.14 < weights[reviewed].sum() <= 0.15 and "goes to review from a score of" in result.stderr
    assert json.loads(result.stdout)["actions"]["review"]["share"] == pytest.approx(weights[reviewed].sum())
    assert [row["action"] for row in csv.DictReader(run("predict", bundle, data).stdout.splitlines())] == [
        *actions
    ]


@pytest.mark.parametrize(
    "options, cause",
    [
        (
            {"precision": 0.99, "base_rate": 0.001, "set_threshold": "bad"},
            "needs at least 98,901 texts without",
        ),
        ({"precision": 0.9, "set_review": True}, "no threshold gives 90% precision"),
        ({"precision": 0.9, "share": 0.1}, "choose only one of"),
        ({"share": 5.0}, "--share is a share below 1"),
        ({"set_threshold": "bad", "set_review": True}, "each threshold has its own aim"),
    ],
)
def test_an_aim_that_cannot_be_met_is_refused_and_changes_nothing(spread, options, cause):
    before = (spread[0] / "settings.json").read_text()
    with pytest.raises(hedgerow.UserError, match=cause):
        hedgerow.evaluate(*spread[:2], **options)
    assert (spread[0] / "settings.json").read_text() == before


def test_only_a_bundle_can_store_a_threshold(grouped):
    with pytest.raises(hedgerow.UserError, match="only in a bundle's folder"):
        hedgerow.evaluate(by_words, grouped, label_column="verdict", set_threshold="toxic", **OPTIONS)
