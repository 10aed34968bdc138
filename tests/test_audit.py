import json
import socket
import zlib

import numpy as np
import pyarrow.parquet
import pytest
from conftest import BAD, GOOD, reviews, run, save_base, write_csv
from hypothesis import given, settings
from hypothesis import strategies as st

import hedgerow
from hedgerow.actors.auditor import Auditor
from hedgerow.attacks.budget import EditBudget, apply, edits
from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.attacks.scoring import Example
from hedgerow.attacks.summary import summarise, weighted_share
from hedgerow.attacks.targets import BlackBox
from hedgerow.attacks.victim import Background
from hedgerow.cluster.session import session
from hedgerow.config import AuditConfig

LABELS = ("bad", "good")
MAIN = ("textfooler", "pwws", "deepwordbug", "textbugger")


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


def attempts_on(scorer, rows, attacks, labels=LABELS, flagged=(), **options):
    examples = [Example(n, text, labels.index(label)) for n, (text, label) in enumerate(rows)]
    background = Background([[text for text, own in rows if own == label] for label in labels], flagged)
    config = AuditConfig(tuple(attacks), **options)
    return Auditor(BlackBox("target", labels, scorer), background, config).attack(examples)


def scored(scorer, rows=None, attacks=MAIN, labels=LABELS, flagged=(), **options):
    attempts = attempts_on(scorer, rows or one_keyword(40), attacks, labels, flagged, **options)
    return summarise(attempts, attacks, labels, np.ones(len(labels)), flagged, inside=False)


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


def test_noise_on_a_weak_models_scores_buys_nothing_in_the_worst_case():
    rng = np.random.default_rng(0)

    def noisy(texts):
        scores = keywords(texts)
        lean = np.log(scores[:, 1] / scores[:, 0])
        good = 1 / (1 + np.exp(-np.sign(lean) * np.abs(lean + rng.normal(0, 1, len(lean)))))
        return np.stack([1 - good, good], 1)

    quiet, loud = (
        scored(target, one_keyword(60), ["pwws", "textfooler"])["attacks"] for target in (keywords, noisy)
    )
    assert loud["pwws"]["standard"] > quiet["pwws"]["standard"]
    for name in quiet:
        assert loud[name]["worst_case"] <= quiet[name]["worst_case"] + 0.02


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


@pytest.mark.parametrize("name", ATTACKS)
def test_every_attack_fools_a_brittle_model_within_budget_and_survives_odd_texts(name):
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
    assert any(a.evaded for a in attempts)
    assert all(EditBudget(a.original, ATTACKS[name].budget, 0.3).allows(a.text) for a in attempts)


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


def test_the_majority_label_fails_the_gate(tmp_path):
    import transformers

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


def test_a_bundle_and_a_function_in_one_report(bundle, tmp_path):
    rows = [(f"<script>alert(1)</script> {text}", label) for text, label in reviews(16, seed=3)]
    data, out = write_csv(tmp_path / "data.csv", rows), tmp_path / "out"
    report = hedgerow.audit(bundle, data, out, compare=lambda texts: [{"bad": 0.1, "good": 0.9}] * len(texts))
    assert report == json.loads((out / "audit.json").read_text()) and report["flag"] == ["bad"]
    assert list(report["attacks"]) == list(report["compare"]["attacks"]) == list(AuditConfig.attacks)
    for figures in report["attacks"].values():
        assert figures["worst_case"] <= figures["standard"] <= report["clean_accuracy"]
        assert figures["errors"] == 0 and figures["mean_queries"] > 0
    attackers = set(pyarrow.parquet.read_table(out / "attempts.parquet")["attacker"].to_pylist())
    assert attackers == {"clean", "standard", "resend", "noise_off", "single_version", "averaging"}
    page = (out / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "<ins>" in page and 'src="http' not in page
    assert not (tmp_path / "out.work").exists()


def test_an_interrupted_audit_resumes(unseen, tmp_path, monkeypatch):
    from hedgerow.cluster.workspace import Workspace

    log, save = tmp_path / "queries", Workspace.save

    def target(texts):
        with log.open("a") as file:
            file.writelines(f"{text}\n" for text in texts)
        return [{"bad": 0.3, "good": 0.7}] * len(texts)

    def interrupt(self, name, attempts):
        save(self, name, attempts)
        interrupt.done = {attempt.original for attempt in attempts}
        raise KeyboardInterrupt

    with session():
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Workspace, "save", interrupt)
            hedgerow.audit(target, unseen, tmp_path / "out", attacks="sea", examples=24)
        log.unlink()
        assert hedgerow.audit(target, unseen, tmp_path / "out", attacks="sea", examples=24)["examples"] == 24
    assert len(interrupt.done) == 8 and not interrupt.done & set(log.read_text().splitlines())


def test_mistakes_get_one_sentence_before_any_work(bundle, unseen, tmp_path):
    other = write_csv(tmp_path / "other.csv", [("some text", "spam"), ("more text", "good")])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        url = f"http://user:secret@127.0.0.1:{closed.getsockname()[1]}/predict"
        for target, data, options, message in [
            (url, unseen, {}, "cannot reach http://127.0.0.1"),
            (bundle, other, {}, r"lacks: spam \(the labels are: bad, good\)"),
            (bundle, unseen, {"attacks": "textfool"}, 'no attack "textfool"'),
        ]:
            with pytest.raises(hedgerow.UserError, match=message):
                hedgerow.audit(target, data, tmp_path / "out", **options)
    assert not list(tmp_path.glob("out*"))
