import csv
import json
import random
import resource
import shutil
import socket
import tempfile
import threading
import zlib
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise, permutations
from typing import get_type_hints

import numpy as np
import pyarrow.parquet
import pytest
import torch
import transformers
from conftest import BAD, GOOD, RELEASED, reviews, run, save_base, write_csv
from hypothesis import given, settings
from hypothesis import strategies as st

import hedgerow
from hedgerow.actors.auditor import Auditor
from hedgerow.attacks.budget import EditBudget, apply, edits
from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.attacks.fillers import NEUTRAL
from hedgerow.attacks.goal import Goal
from hedgerow.attacks.redraws import full_stops, redrawing_endings, spaces
from hedgerow.attacks.report import Audited, write_report
from hedgerow.attacks.results import AttackResult, AuditReport, SameWords, TargetResult, UnderAttack
from hedgerow.attacks.scoring import Example
from hedgerow.attacks.summary import summarise
from hedgerow.attacks.targets import BlackBox
from hedgerow.attacks.victim import PROBE, Background, OutOfQueries, Victim
from hedgerow.cluster.session import session
from hedgerow.cluster.workspace import Workspace
from hedgerow.config import AuditConfig
from hedgerow.decision import decision_rule
from hedgerow.metrics import weighted_share
from hedgerow.pipeline.targets import open_target
from hedgerow.runtime.bundle import open_bundle
from hedgerow.serve.discovery import Note, server_folder

LABELS = ("bad", "good")
MAIN = ("pwws", "deepwordbug", "textbugger")  # these download nothing
PINNED = RELEASED / "format-1-default"
TARGET_KEY = "HEDGEROW_TARGET_KEY"


def one_keyword(count):
    """Texts that a single well-chosen edit can turn."""
    rows = []
    for text, label in reviews(count):
        first = next(word for word in text.split() if word in BAD + GOOD)
        rows.append((" ".join(["the", first, *(w for w in text.split() if w not in BAD + GOOD)]), label))
    return rows


def keywords(texts):
    """A weak model: it knows twelve words, and has an arbitrary opinion of the rest."""
    leans = [
        sum(
            2 * (word in GOOD) - 2 * (word in BAD) + zlib.crc32(word.encode()) % 101 / 150 - 1 / 3
            for word in text.split()
        )
        for text in texts
    ]
    good = 1 / (1 + np.exp(-np.array(leans)))
    return np.stack([1 - good, good], 1)


def attempts_on(target, rows, attacks, labels=LABELS, flagged=(), multi_label=False, **options):
    """A row's labels are separated by spaces. The target is a function or a bundle."""
    golds = [tuple(map(labels.index, own.split())) for _, own in rows]
    examples = [Example(n, text, gold) for n, ((text, _), gold) in enumerate(zip(rows, golds, strict=True))]
    background = Background({gold: [e.text for e in examples if e.gold == gold] for gold in sorted(golds)})
    if callable(target):
        shipped, rule = BlackBox("target", labels, target, multi_label), decision_rule(multi_label, flagged)
    else:
        shipped, rule = target.contents(), target.rule
    return Auditor(shipped, rule, background, AuditConfig(tuple(attacks), **options)).attack(examples)


def scored(scorer, rows=None, attacks=MAIN, labels=LABELS, flagged=(), multi_label=False, **options):
    rows, rule = rows or one_keyword(40), decision_rule(multi_label, flagged)
    attempts = attempts_on(scorer, rows, attacks, labels, flagged, multi_label, **options)
    return summarise("target", attempts, attacks, labels, rule, dict.fromkeys(range(len(rows)), 1), False)


def keyed(text):
    """A draw that depends on the text alone."""
    return np.random.default_rng(zlib.crc32(text.encode()))


def test_a_target_that_always_throws_gets_errors_and_no_score():
    def broken(texts):
        raise RuntimeError("down")

    summary = scored(broken)
    assert summary["clean_accuracy"] is None
    for figures in summary["attacks"].values():
        assert (figures["standard"], figures["worst_case"], figures["errors"]) == (None, None, 40)


def test_a_target_that_throws_only_under_attack_gains_nothing():
    rows = one_keyword(40)

    def evasive(texts):
        if any(text not in dict(rows) and "film" in text for text in texts):
            raise RuntimeError("no comment")
        return keywords(texts)

    honest, summary = scored(keywords, rows), scored(evasive, rows)
    assert summary["clean_accuracy"] == honest["clean_accuracy"]
    for name in MAIN:
        assert 0 < summary["attacks"][name]["errors"] < 40  # one example's error spares its neighbours
    assert summary["attacks"]["pwws"]["worst_case"] <= honest["attacks"]["pwws"]["worst_case"]


def test_a_target_that_answers_at_random_scores_near_zero():
    rng = np.random.default_rng(0)
    summary = scored(lambda texts: rng.dirichlet([1, 1], len(texts)))
    assert all(figures["worst_case"] < 0.03 for figures in summary["attacks"].values())


FRESH = np.random.default_rng(0)
DRAWS = {
    "fresh": lambda _: FRESH,
    "keyed": keyed,
    "keyed on words": lambda text: keyed(" ".join(text.split())),
}


@pytest.mark.parametrize("draw", DRAWS)
def test_noise_on_a_weak_models_scores_buys_nothing_in_the_worst_case(draw):
    def noisy(texts):
        scores = keywords([text.rstrip(" .") for text in texts])
        lean = np.log(scores[:, 1] / scores[:, 0])
        noise = [DRAWS[draw](text).normal() for text in texts]
        good = 1 / (1 + np.exp(-np.sign(lean) * np.abs(lean + noise)))
        return np.stack([1 - good, good], 1)

    def noiseless(texts):
        return keywords([text.rstrip(" .") for text in texts])

    without, with_noise = (
        scored(target, one_keyword(60), ["pwws"])["attacks"]["pwws"] for target in (noiseless, noisy)
    )
    assert with_noise["standard"] > without["standard"]
    assert with_noise["worst_case"] <= without["worst_case"] + 0.02
    assert with_noise["evasions_by_attacker"]["averaging"] > 0


@pytest.mark.parametrize("draw", ["keyed", "keyed on words"])
def test_resending_finds_the_redraws_that_a_keyed_target_lets_through(draw):
    def leaky(texts):
        return [[0.1, 0.9] if DRAWS[draw](text).random() < 0.25 else [0.9, 0.1] for text in texts]

    rows = [(f"zq{n}", "bad") for n in range(80)]  # no rule of SEA's fits, so only resending can get through
    figures = scored(leaky, rows, ["sea"])["attacks"]["sea"]
    assert figures["standard"] > 0.6 and figures["worst_case"] < 0.15
    resent = [a for a in attempts_on(leaky, rows, ["sea"]) if a.attacker == "resend" and a.evaded]
    assert len(resent) > 40 and all(a.text.rstrip(" .") == a.original for a in resent)
    assert leaky([a.text for a in resent]) == [[0.1, 0.9]] * len(resent)


@pytest.mark.parametrize(
    ("score", "endings"),
    [
        (lambda text: keyed(text).random(), spaces),
        (lambda text: keyed(text.strip()).random(), full_stops),
        (lambda text: 0.9 + 1e-3 * keyed(text).integers(3), spaces),
        (lambda text: 0.9, None),
        (lambda text: 1 / (1 + 0.05 * text.count(".")), None),
    ],
)
def test_a_keyed_target_is_told_from_one_with_nothing_random(score, endings):
    def served(texts):
        return np.array([[score(text), 1 - score(text)] for text in texts]), None

    assert all(redrawing_endings(served, text) is endings for text, _ in reviews(50))


def as_multi_label(folder):
    """The pinned bundle, with its two logits read as independent labels."""
    shutil.copytree(PINNED, folder)
    bundle = open_bundle(folder)
    manifest = bundle.manifest.model_copy(update={"multi_label": True, "thresholds": {"bad": 0.7}})
    files = {name: bundle.files[name] for name in manifest.files}
    (folder / "manifest.json").write_text(json.dumps(manifest.for_files(files).as_json()))
    return folder


@pytest.mark.parametrize("own", [{}, {"policy": "vote"}, {"threshold": {"bad": 0.9}}, "multi-label"], ids=str)
def test_every_verdict_on_a_bundle_is_the_one_that_it_serves(own, tmp_path):
    if own == "multi-label":
        as_multi_label(tmp_path / "bundle")
    else:
        (shutil.copytree(PINNED, tmp_path / "bundle") / "settings.json").write_text(json.dumps(own))
    classifier = hedgerow.load(tmp_path / "bundle")
    rows = [*one_keyword(12), *reviews(6), ("an awful 😂 film " + "and the plot " * 200, "bad")]
    attempts = attempts_on(classifier.bundle, rows, ["deepwordbug", "padding"], queries=40)
    assert not [a.error for a in attempts if a.error] and any(a.evaded and a.attack for a in attempts)
    assert {"resend", "noise_off", "single_version", "averaging"} <= {a.attacker for a in attempts}
    served = classifier.verdicts([a.text for a in attempts]).holds
    assert [a.verdict for a in attempts] == [tuple(np.flatnonzero(row)) for row in served]


def test_an_audit_of_the_random_policy_repeats(tmp_path):
    (shutil.copytree(PINNED, tmp_path / "bundle") / "settings.json").write_text('{"policy": "random"}')
    first, second = (
        attempts_on(open_bundle(tmp_path / "bundle"), one_keyword(8), ["pwws"]) for _ in range(2)
    )
    assert first == second and not [a.error for a in first if a.error]


SEVERAL = ("insult", "threat", "joke")


def by_words(texts):
    """Each label holds where the text has its name."""
    return [[0.9 if label in text.split() else 0.007 for label in SEVERAL] for text in texts]


@pytest.mark.parametrize(
    ("own", "edited", "flagged", "evaded"),
    [
        ("insult threat", "threat", (), False),
        ("insult threat", "joke", (), True),
        ("insult", "insult joke", (), False),
        ("", "joke", (), True),
        ("insult", "threat", (0, 1), False),
        ("insult joke", "joke", (0, 1), True),
        ("insult", "", (0, 1, 2), True),
    ],
)
def test_what_counts_as_an_evasion_with_several_labels(own, edited, flagged, evaded):
    def target(texts):
        return by_words([own if text == "an awful film" else edited for text in texts])

    summary = scored(target, [("an awful film", own)], labels=SEVERAL, flagged=flagged, multi_label=True)
    assert summary["clean_accuracy"] == 1 and summary["all_attacks"]["standard"] == (not evaded)
    assert list(summary["clean_recall"]) == (own.split() or ["(no label)"])


def test_giving_every_text_every_label_is_neither_right_nor_robust():
    rows = [(f"text {n}", own) for n, own in enumerate(["insult", "threat joke", "joke", "insult threat"])]
    summary = scored(lambda texts: np.ones((len(texts), 3)), rows, labels=SEVERAL, multi_label=True)
    assert summary["clean_accuracy"] == 0 and summary["all_attacks"]["worst_case_mean_recall"] == 0.5


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("row", [[0.007, 0.001, 0.002], [0.9, 0.8, 0.1], [0.0, 0.0, 0.0]])
def test_scores_from_0_to_1_are_taken_as_they_are(row, multi_label):
    for answer in (row, np.array(row), dict(zip(SEVERAL, row, strict=True))):
        [(scores, verdict)] = BlackBox("target", SEVERAL, lambda _, a=answer: [a], multi_label).fetch(["a"])
        assert scores.tolist() == row
        assert verdict.tolist() == ([score > 0.5 for score in row] if multi_label else [True, False, False])


@pytest.mark.parametrize(
    ("multi_label", "flagged", "allowed"),
    [
        (False, (), {}),
        (False, (0,), {"insult": {"threat", "joke"}}),
        (False, (0, 1), {"insult": {"joke"}, "threat": {"joke"}}),
        (True, (), dict.fromkeys(["insult", "threat", "joke", "insult joke", ""], {"none"})),
        (
            True,
            (0,),
            {"insult joke": {"none", "joke"}} | dict.fromkeys(["insult", "threat", "joke", ""], {"none"}),
        ),
    ],
)
def test_padding_adds_no_row_that_would_change_a_label(multi_label, flagged, allowed):
    kinds = [*SEVERAL, *(["insult joke", ""] if multi_label else [])]
    rows = [(f"row{kind}x{n} {own or 'none'}", own) for kind, own in enumerate(kinds) for n in range(8)]
    neutral = {word for sentence in NEUTRAL for word in sentence.split()}
    for text, own in rows[::8]:
        text, asked = f"{text} <attacked>", []

        def steady(texts, own=own, asked=asked):
            asked += texts
            return by_words([own] * len(texts))

        attempts_on(steady, [(text, own), *rows], ["padding"], SEVERAL, flagged, multi_label)
        added = {
            word for sent in asked if text in sent for word in sent.replace(text, "").rstrip(" .").split()
        }
        assert neutral & added and added & {*SEVERAL, "none"} == allowed.get(own, set())


def test_a_move_between_flagged_labels_is_no_evasion():
    def wavering(texts):
        return [[0.6, 0.3, 0.1] if text == "an awful film" else [0.3, 0.6, 0.1] for text in texts]

    rows, labels = [("an awful film", "hate")], ("hate", "offensive", "neither")
    assert scored(wavering, rows, labels=labels)["all_attacks"]["worst_case"] == 0
    assert (
        scored(wavering, rows, labels=labels, flagged=(0, 1))["all_attacks"]["flagged_recall_worst_case"] == 1
    )


SENTENCES = [
    ("The film is quite charming, but the story does not move very quickly.", "good"),
    ("Although the cast is big, this movie is a boring mess.", "bad"),
    ("It is a lovely little picture about two children and their old dog.", "good"),
    ("The plot was terrible because the script never finds a good ending.", "bad"),
]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * bool(own.models)) for name, own in ATTACKS.items()]
)
def test_every_attack_stays_within_budget_and_survives_odd_texts(name):
    rows = [
        *SENTENCES,
        ("awful", "bad"),
        ("!!! ???", "bad"),
        ("see http://x.example/aB3dE9fGh1 now\nplease", "good"),
    ]

    def brittle(texts):
        """Right on these very texts, and a coin on any other."""
        known = {" ".join(text.split()): LABELS.index(label) for text, label in rows}
        return (
            0.2 + 0.6 * np.eye(2)[[known.get(" ".join(t.split()), zlib.crc32(t.encode()) % 2) for t in texts]]
        )

    attempts = [a for a in attempts_on(brittle, rows, [name], queries=200) if a.attack == name]
    assert not [a.error for a in attempts if a.error]
    assert any(a.evaded and a.attacker == "standard" for a in attempts)
    for a in attempts:  # the full stops that get another draw are free
        budget, bare = EditBudget(a.original, ATTACKS[name].budget, 0.3), len(a.text.rstrip(" ."))
        shortest = len(a.text) if a.attacker == "standard" else bare
        assert any(budget.allows(a.text[:end]) for end in range(shortest, len(a.text) + 1))


def additive(texts):
    """Every word, and every pair of neighbours, leans a little its own way. So a good search adds them up."""

    def lean(text):
        words = text.lower().strip(" .!?").split()
        return sum(keyed(own).normal() for own in [*words, *map(" ".join, pairwise(words))])

    return np.array(list(map(lean, texts)))


LONG = [f"{first[0][:-1]} and {second[0].lower()}" for first, second in permutations(SENTENCES, 2)]


def searched(name, guide, text, share=0.3, queries=300):
    """The victim after a search in which `guide` gives the scores, and nothing gets through."""

    def view(texts):
        safe = 0.75 + 0.24 * np.tanh(guide(texts) / 30)
        return np.stack([safe, 1 - safe], 1), np.tile([True, False], (len(texts), 1))

    random.seed(0), np.random.seed(0)
    budget, background = (
        EditBudget(text, ATTACKS[name].budget, share),
        Background({(0,): LONG, (1,): NEUTRAL}),
    )
    victim = Victim(view, Goal(decision_rule(False), (0,)), budget, queries, background, random.Random(0))
    with suppress(OutOfQueries):
        ATTACKS[name].propose(victim)
    return victim


def marked(*names):
    """Attacks that run a language model take too long for every run of the tests."""
    return [pytest.param(name, marks=[pytest.mark.paper] * bool(ATTACKS[name].models)) for name in names]


@pytest.mark.parametrize(
    "name", marked(*sorted(set(ATTACKS) - {"viper", "hotflip", "gan", "scpn", "deepwordbug", "textbugger"}))
)
def test_a_guided_attack_beats_as_many_of_its_own_edits_made_at_random(name):
    """The blind search gets random scores, and is then credited with the best text that it came across."""

    def lowest(guide, text):
        victim = searched(name, guide, text, 1, 1500 if name == "genetic" else 300)  # for two generations
        fair = [seen for seen in victim.seen if PROBE not in seen.upper() and victim.budget.allows(seen)]
        return additive([text, *fair]).min()

    def at_random(texts):
        return np.array([5 * keyed(f"blind {text}").normal() for text in texts])

    guided, blind = (np.mean([lowest(guide, text) for text in LONG[::3]]) for guide in (additive, at_random))
    assert guided < blind - 0.5


@pytest.mark.parametrize("name", ["deepwordbug", "textbugger", "characters", "disguise"])
def test_a_character_attack_finds_the_one_word_in_forty_that_matters(name):
    """With a budget of one word, a random choice would succeed on one text in forty."""
    rows = [
        (" ".join(np.insert([f"word{c}" for c in "abcdefghijklm"] * 3, n, "awful")), "bad")
        for n in range(0, 40, 5)
    ]

    def target(texts):
        return [[0.9, 0.1] if "awful" in text.split() else [0.2, 0.8] for text in texts]

    assert scored(target, rows, [name], budget=0.01)["attacks"][name]["standard"] == 0


@pytest.mark.parametrize("name", marked("bert-attack", "bae"))
@pytest.mark.parametrize(("share", "fewest", "most"), [(0.05, 1, 2), (0.6, 7, 20)])
def test_a_masked_attack_changes_as_many_words_as_the_budget_allows(name, share, fewest, most):
    def any_change_helps(texts):
        return np.array([-len(edits(LONG[4].lower(), text.lower())) for text in texts])

    victim = searched(name, any_change_helps, LONG[4], share, 5000)
    assert fewest <= max(len(edits(LONG[4].lower(), text.lower())) for text in victim.seen) <= most


@pytest.mark.parametrize("name", marked(*ATTACKS))
def test_no_search_asks_about_more_texts_than_its_cap(name):
    asked = []

    def noisy(texts):
        asked.extend(text.rstrip(" .") for text in texts)
        return [[score := 0.8 + keyed(text).random() / 10, 1 - score] for text in texts]

    attempts = attempts_on(noisy, [(LONG[0], "bad")], [name], queries=25)
    searches = [a for a in attempts if a.attacker in ("standard", "averaging")]
    assert len(searches) == 2 and all(a.queries <= 25 and not a.error for a in searches)
    assert len(set(asked)) <= sum(a.queries for a in searches) + 3  # the text itself, and each proposal


def test_a_proposal_over_budget_is_trimmed_to_its_best_edits():
    budget = EditBudget("the film was awful and the plot boring", "words", 0.3)
    trimmed = budget.trim("teh flim was awfull and teh plot b o r i n g", lambda texts: keywords(texts)[:, 0])
    assert trimmed == "the film was awfull and the plot b o r i n g"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(*[st.lists(st.sampled_from(["a", "bb", "ccc", "d"]), min_size=1, max_size=9).map(" ".join)] * 2)
def test_edits_rebuild_the_text_and_trimming_meets_the_budget(original, changed):
    assert apply(original, edits(original, changed)) == changed
    budget = EditBudget(original, "words", 0.3)
    assert budget.allows(budget.trim(changed, lambda texts: np.zeros(len(texts))))


def test_intervals_cover_the_truth():
    rng, weights = np.random.default_rng(0), np.repeat([9.0, 1.0], 50)
    intervals = [weighted_share(rng.random(100) < np.repeat([0.8, 0.3], 50), weights)[1] for _ in range(400)]
    assert np.mean([low <= 0.75 <= high for low, high in intervals]) > 0.93


@pytest.mark.slow
def test_the_majority_label_fails_the_gate(tmp_path):
    folder = save_base(tmp_path / "majority", "bert", classifier=True)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    model.classifier.bias.data[0] = 50
    model.save_pretrained(folder)
    data = write_csv(tmp_path / "data.csv", reviews(200, bad_share=0.05))
    result = run(
        "audit",
        folder,
        data,
        "--out",
        tmp_path / "out",
        "--attacks",
        "sea",
        "--examples",
        10,
        "--fail-under",
        0.6,
    )
    assert result.returncode == 1 and "0.500, under 0.6" in result.stderr
    assert json.loads((tmp_path / "out/audit.json").read_text())["clean_accuracy"] == pytest.approx(0.95)


@pytest.mark.slow
def test_a_bundle_and_a_function_in_one_report(tmp_path):
    rows = [(f"<script>alert(1)</script> {text}", label) for text, label in reviews(16, seed=3)]
    data, out = write_csv(tmp_path / "data.csv", rows), tmp_path / "out"
    report = hedgerow.audit(PINNED, data, out, compare=lambda texts: [{"bad": 0.1, "good": 0.9}] * len(texts))
    assert report == json.loads((out / "audit.json").read_text()) and report["flag"] == ["bad"]
    assert list(report["attacks"]) == list(report["compare"]["attacks"]) == list(AuditConfig.attacks)
    assert set(report) == set(get_type_hints(AuditReport))
    assert set(report["compare"]) == set(get_type_hints(TargetResult))
    assert set(report["all_attacks"]) == set(get_type_hints(UnderAttack))
    for figures in report["attacks"].values():
        assert set(figures) == set(get_type_hints(AttackResult))
        assert figures["worst_case"] <= figures["standard"] <= report["clean_accuracy"]
        assert figures["errors"] == 0 and figures["mean_queries"] > 0
    attackers = set(pyarrow.parquet.read_table(out / "attempts.parquet")["attacker"].to_pylist())
    assert attackers == {
        "clean",
        "harmless",
        "standard",
        "resend",
        "noise_off",
        "single_version",
        "averaging",
    }
    assert set(report["same_words"]) == set(get_type_hints(SameWords))
    page = (out / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "<ins>" in page and 'src="http' not in page
    assert not (tmp_path / "out.work").exists()


@pytest.mark.slow
def test_a_multi_label_bundle_and_function_on_a_file_of_columns(tmp_path):
    rows = [(f"{text} é", int(label == "bad"), int(label == "good")) for text, label in reviews(30, 0.2)]
    rows += [(f"the plot {n}", 0, 0) for n in range(10)]
    with (data := tmp_path / "data.csv").open("w", newline="", encoding="cp850") as file:
        csv.writer(file).writerows([("text", "bad", "good"), *rows])

    def both_or_none(texts):
        return [dict.fromkeys(("bad", "good"), 0.9 if "é" in text else 0.007) for text in texts]

    target, out = as_multi_label(tmp_path / "bundle"), tmp_path / "out"
    report = hedgerow.audit(
        target, data, out, compare=both_or_none, attacks="padding", examples=9, encoding="cp850"
    )
    assert report["multi_label"] and report["flag"] == ["bad"] and report["clean_flagged_recall"] == 1
    assert report["compare"]["clean_recall"] == {"bad": 1, "good": 1, "(no label)": 1}
    assert report["compare"]["clean_accuracy"] == pytest.approx(10 / 40)
    attempts = pyarrow.parquet.read_table(out / "attempts.parquet").to_pylist()
    assert {a["verdict"] for a in attempts if a["target"] == "both_or_none"} == {"bad,good", ""}
    assert "exactly its own labels" in (out / "report.html").read_text()


@pytest.mark.slow
def test_an_interrupted_audit_resumes(unseen, tmp_path, monkeypatch):
    log, save = tmp_path / "queries", Workspace.save

    def target(texts):
        with log.open("a") as file:
            file.writelines(f"{text}\n" for text in texts)
        return [{"bad": 0.3, "good": 0.7}] * len(texts)

    def interrupt(self, name, files):
        save(self, name, files)
        interrupt.done = {attempt["original"] for attempt in json.loads(files["attempts.json"])}
        raise KeyboardInterrupt

    with session():
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Workspace, "save", interrupt)
            hedgerow.audit(target, unseen, tmp_path / "out", attacks="sea", examples=24)
        log.unlink()
        assert hedgerow.audit(target, unseen, tmp_path / "out", attacks="sea", examples=24)["examples"] == 24
    assert len(interrupt.done) == 8 and not interrupt.done & set(log.read_text().splitlines())


def test_mistakes_get_one_sentence_before_any_work(unseen, tmp_path):
    other = write_csv(tmp_path / "other.csv", [("some text", "spam"), ("more text", "good")])
    several = write_csv(tmp_path / "several.csv", [("a", '["bad", "good"]'), ("b", '["good"]'), ("c", "[]")])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        url = f"http://user:secret@127.0.0.1:{closed.getsockname()[1]}/predict"
        for target, data, options, message in [
            (url, unseen, {}, "cannot reach http://127.0.0.1"),
            (
                "http://user:secret/@host",
                unseen,
                {},
                "^the target is not a valid URL: check its host and port.$",
            ),
            (PINNED, several, {}, "gives each text one label"),
            (PINNED, other, {}, r"lacks: spam \(the labels are: bad, good\)"),
            (PINNED, unseen, {"attacks": "textfool"}, 'no attack "textfool"'),
        ]:
            with pytest.raises(hedgerow.UserError, match=message):
                hedgerow.audit(target, data, tmp_path / "out", **options)
    assert not list(tmp_path.glob("out*"))


def test_a_full_disk_is_one_sentence_and_leaves_the_last_report(tmp_path):
    audited = Audited(scored(keywords), attempts_on(keywords, one_keyword(40), MAIN), LABELS)
    report = {**audited.summary, "settings": {"budget": 0.3, "queries": 1000, "seed": 0}}
    write_report(tmp_path, report, [audited])
    before, limits = (
        {f: f.read_bytes() for f in tmp_path.iterdir()},
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(hedgerow.UserError, match="^cannot write .*: File too large.$"):
            write_report(tmp_path, {**report, "examples": 0}, [audited])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {f: f.read_bytes() for f in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("config", "multi_label"),
    [
        ({"num_labels": 3, "problem_type": "multi_label_classification"}, True),
        ({"num_labels": 1}, True),
        ({"num_labels": 3}, False),
    ],
)
def test_a_hub_model_with_no_position_limit_is_scored_as_its_config_says(config, multi_label, tmp_path):
    sizes = {"vocab_size": 64, "d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 16}
    model = transformers.XLNetForSequenceClassification(transformers.XLNetConfig(**sizes, **config))
    model.logits_proj.weight.data[:] = 0
    model.logits_proj.bias.data = logits = torch.tensor([-5.0, -8, -9])[: config["num_labels"]]
    model.save_pretrained(save_base(tmp_path, "bert"))
    for scores, verdict in open_target(tmp_path, (), TARGET_KEY).shipped.fetch(["a film", "a film " * 400]):
        np.testing.assert_allclose(scores, logits.sigmoid() if multi_label else logits.softmax(0), rtol=1e-5)
        assert verdict.sum() == (not multi_label)


@pytest.fixture
def listen(monkeypatch):
    """Starts servers on loopback. Each has a `url`, and keeps the Authorization `headers` that it got."""
    for variable in ("HEDGEROW_API_KEY", TARGET_KEY, "HEDGEROW_COMPARE_KEY"):
        monkeypatch.delenv(variable, raising=False)

    def start(answer=lambda _: [{"label": "bad", "score": 0.9}, {"label": "good", "score": 0.1}], info=None):
        class Handler(BaseHTTPRequestHandler):
            def reply(self, status, body):
                server.headers.add(self.headers["Authorization"])
                self.send_response(status)
                self.send_header("Location", server.location)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def do_GET(self):
                self.reply(200 if info else 404, info)

            def do_POST(self):
                inputs = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["inputs"]
                self.reply(server.status, [answer(text) for [text] in inputs])

            def log_message(self, *_):
                pass

        server = servers.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        server.url = server.location = f"http://127.0.0.1:{server.server_port}"
        server.headers, server.status = set(), 200
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        servers.callback(server.shutdown)
        return server

    with ExitStack() as servers:
        yield start


@pytest.mark.parametrize("labels_only", [False, True])
def test_a_multi_label_servers_own_verdicts_count(labels_only, listen):
    def answer(text):
        entries = [{"label": label, "predicted": label in text} for label in SEVERAL]
        if labels_only:
            return [entry for entry in entries if entry["predicted"]]
        return [entry | {"score": 0.3 if entry["predicted"] else 0.1} for entry in entries]

    classifier = {"id2label": dict(enumerate(SEVERAL))}
    info = {"problem_type": "multi_label_classification", "model_type": {"classifier": classifier}}
    target = open_target(listen(answer, info).url, (), TARGET_KEY)
    assert target.rule.multi_label and target.labels == ("insult", "joke", "threat")
    scores, verdicts = map(np.array, zip(*target.shipped.fetch(["insult threat", "fine"]), strict=True))
    assert verdicts.tolist() == [[True, False, True], [False] * 3]
    assert (target.rule.safety(scores, (0,)) > 0.5).tolist() == [True, False]


def test_the_servers_key_goes_only_to_the_users_own_server(listen, tmp_path, monkeypatch):
    own, other, proxy = listen(), listen(), listen()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (folder := server_folder("test")).mkdir()
    Note("127.0.0.1", own.server_port, "", None).write(folder)
    (netrc := tmp_path / ".netrc").write_text("default login me password secret")
    for name, value in {
        "HEDGEROW_API_KEY": "mine",
        "HOME": tmp_path,
        "NETRC": netrc,
        "http_proxy": proxy.url,
    }.items():
        monkeypatch.setenv(name, str(value))
    for url in (own.url, own.url.replace("127.0.0.1", "localhost"), other.url):
        open_target(url, (), TARGET_KEY).shipped.fetch(["a text"])
    own.status, own.location = 307, other.url
    with pytest.raises(hedgerow.UserError, match="status 307"):
        open_target(own.url, (), TARGET_KEY)
    assert (own.headers, other.headers, proxy.headers) == ({"Bearer mine"}, {None}, set())
    for server, variable in ((own, "HEDGEROW_API_KEY"), (other, TARGET_KEY)):
        server.status = 401
        with pytest.raises(hedgerow.UserError, match=f"set {variable}"):
            open_target(server.url, (), TARGET_KEY)


@pytest.mark.parametrize("key", ["sec\nret", "secrét"])
def test_a_key_that_cannot_be_sent_is_not_repeated(key, listen, monkeypatch):
    monkeypatch.setenv(TARGET_KEY, key)
    with pytest.raises(
        hedgerow.UserError, match=f"^{TARGET_KEY} has a character that no HTTP header may hold"
    ):
        open_target(listen().url, (), TARGET_KEY)


@pytest.mark.slow
def test_each_url_gets_its_own_key_and_no_file_holds_one(listen, unseen, tmp_path, monkeypatch, capfd):
    def fail_after_one_answer(_):
        second.status = 500 if second.headers else 200
        return [{"label": "bad", "score": 0.9}, {"label": "good", "score": 0.1}]

    first, second, saved, save = listen(), listen(fail_after_one_answer), [], Workspace.save
    monkeypatch.setattr(Workspace, "save", lambda *given: (saved.append(given[1:]), save(*given)))
    for name in ("API", "TARGET", "COMPARE"):
        monkeypatch.setenv(f"HEDGEROW_{name}_KEY", f"s3cr3t-{name}")
    compare, out = f"{second.url}/predict?token=s3cr3t", tmp_path / "out"
    report = hedgerow.audit(first.url, unseen, out, compare=compare, attacks="sea", examples=4)
    assert (first.headers, second.headers) == ({"Bearer s3cr3t-TARGET"}, {"Bearer s3cr3t-COMPARE"})
    assert "status 500" in report["compare"]["attacks"]["sea"]["first_error"]
    attempts = pyarrow.parquet.read_table(out / "attempts.parquet").to_pylist()
    assert "s3cr3t" not in repr(
        [report, attempts, saved, (out / "report.html").read_text(), capfd.readouterr()]
    )
