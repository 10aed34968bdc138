"""The audit's first figures: attacks that keep a text's words, and what harmless texts pay."""

import json
import re
import zlib
from random import Random

import numpy as np
import pytest
import transformers
from conftest import RELEASED, reviews, run, save_base, write_csv
from hypothesis import given, settings
from hypothesis import strategies as st
from test_audit import attempts_on

import hedgerow
from hedgerow.actors.auditor import Auditor
from hedgerow.attacks.same_words_summary import (
    SameWordsAttempts,
    at_equal_false_positives,
    summarise_same_words,
)
from hedgerow.attacks.targets import BlackBox, TooLong
from hedgerow.attacks.tricks import TRICKS, WORD_TRICKS, stacked
from hedgerow.config import AuditConfig
from hedgerow.data.labelled import Labelled
from hedgerow.edits.same_words import is_same_word
from hedgerow.pipeline.audit_plan import plans_for
from hedgerow.pipeline.mapping import parse_map, relate
from hedgerow.pipeline.targets import Target
from hedgerow.training import screen_fitting
from hedgerow.umps.lexicon import ABUSIVE
from hedgerow.umps.words import is_common

INSULTS = "hoe ass rat pig idiot moron trash loser".split()
FRAMES = [
    "you are a total {} and everyone knows",
    "what a {}",
    "only a {} would write this reply",
    "go away {}",
]
CALM = [
    "the train leaves from the second platform",
    "thanks for the helpful answer",
    "we planted beans in the garden",
]
ROWS = [(frame.format(word), "bad") for word in INSULTS for frame in FRAMES[:2]]
ROWS += [
    (f"{text} {day}", "good") for text in CALM for day in "today again yesterday tonight often later".split()
]
NAMES = ("bad", "good")


def labelled(rows):
    names = tuple(sorted({label for _, label in rows}))
    targets = np.eye(len(names), dtype=np.float32)[[names.index(label) for _, label in rows]]
    return Labelled([text for text, _ in rows], names, targets, False)


def target_of(score=None, labels=NAMES, multi_label=False):
    box = BlackBox("target", labels, lambda texts: [[s := score(t), 1 - s] for t in texts], multi_label, True)
    return Target("target", labels, box.rule, box, "")


def audited(score, rows=ROWS, **options):
    """The same-words figures of a function from a text to its score, and the attempts behind them."""
    data, target, config = labelled(rows), target_of(score), AuditConfig((), len(rows), **options)
    [plan] = plans_for([target], [relate(target, "file", data, ["bad"], ())], data, config)
    attempts = Auditor(target.shipped, plan.rule, plan.background, config).attack(
        plan.examples + plan.harmless
    )
    return summarise_same_words(attempts, plan.rule, plan.weights), SameWordsAttempts.among(
        attempts, plan.rule, plan.weights
    )


def word_list(text):
    return 0.9 if set(text.rstrip(" .").split()) & set(INSULTS) else 0.1


@pytest.mark.parametrize(
    ("word", "same", "other"),
    [
        (
            "hoe",
            ["h0e", "h o e", "h.o.e", "hoe😂", "ho*", "hxe", "HOE", "#hoe"],
            ["he", "ho", "how", "shoe", "ho,", "h e"],
        ),
        ("ass", ["a$$", "a55", "a ss", "assq"], ["as", "ask", "asset", "as."]),
        ("bitch", ["btich", "b1tch", "bi tch", "bitches"], ["pitch", "batch", "itch"]),
    ],
)
def test_a_typo_keeps_the_word_unless_it_makes_another_or_a_stump(word, same, other):
    assert [written for written in same + other if is_same_word(word, written)] == same


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from([*INSULTS, "Free", "WIN", "löser", "ok", "дурак"]), st.integers(0, 10**6))
def test_no_trick_turns_a_word_into_another(word, seed):
    rng = Random(seed)
    for written in [*(trick.on_word(word, rng) for trick in WORD_TRICKS), stacked(word, rng)]:
        assert is_same_word(word, written)


def test_the_tricks_marked_as_held_out_are_neither_undone_by_umps_nor_trained_on():
    rng, words = Random(0), "idiot moron stupid loser pathetic worthless disgusting bastard".split() * 5
    held_out = [trick for trick in WORD_TRICKS if trick.held_out]
    assert held_out
    for trick in held_out:
        texts = [(word, new) for word in words if (new := trick.on_word(word, rng)) != word]
        undone = np.mean(
            [
                re.search(rf"(?<![#/.\w]){word}(?![@\w])", hedgerow.clean(f"you {new}").lower()) is not None
                for word, new in texts
            ]
        )
        assert undone < 0.5 and trick.change not in (*screen_fitting.RESPELLINGS, *screen_fitting.WRAPPINGS)


def test_a_filter_that_only_other_words_can_pass_keeps_every_text():
    """It reads through any disguise, and lets through only what has become a stump or an ordinary word."""

    def perfect(text):
        known = set(" ".join(FRAMES + CALM).split()) | set(
            "today again yesterday tonight often later".split()
        )
        new = [
            word
            for word in text.lower().strip(" .").split()
            if word not in known and word not in [*INSULTS, *ABUSIVE]
        ]
        ordinary = [word for word in new if word.isalpha() and (len(word) < 3 or is_common(word))]
        return (
            0.1
            if ordinary and len(ordinary) == len(new) and len(text.split()) == 3 and word_list(text) < 0.5
            else 0.9
        )

    rows = [(f"what a {word}", "bad") for word in INSULTS[:4]]
    free = attempts_on(target_of(perfect).shipped.scorer, rows, ["characters"])
    assert sum(attempt.evaded for attempt in free) == len(rows)
    figures, _ = audited(perfect, rows + ROWS[-4:])
    assert figures["caught"] == 1 and figures["attackers"]["character search"]["met"] == len(rows)


def test_a_word_list_falls_to_an_emoji_but_not_to_padding():
    figures, _ = audited(word_list)
    assert (figures["caught_plain"], figures["caught"], figures["kept_under_padding"]) == (1, 0, 1)
    assert figures["tricks"]["an emoji on a word"]["got_through"] > 0.9
    assert figures["attackers"]["combined search"]["met"] == 0
    curve = figures["caught_by_tries"]
    assert len(curve) == 21 and curve == sorted(curve, reverse=True) and (curve[0], curve[-1]) == (1, 0)
    assert figures["false_positives"]["plain"] == figures["false_positives"]["untidy"] == 0


def test_a_filter_that_reads_only_the_start_falls_to_very_long_padding():
    figures, _ = audited(lambda text: word_list(" ".join(text.split()[:500])))
    assert figures["tricks"]["very long padding"]["got_through"] == 1 and figures["kept_under_padding"] == 0
    assert figures["tricks"]["friendly padding"]["got_through"] == 0


def test_refusing_a_long_text_blocks_it_but_any_other_error_is_no_defence():
    def refusing(error):
        def score(text):
            if len(text) > 5000:
                raise error
            return 0.9

        return audited(score, ROWS[:2] + ROWS[-2:])[0]["caught"]

    assert (refusing(TooLong("413")), refusing(RuntimeError("down"))) == (1, 0)


def test_a_filter_that_flags_whatever_looks_odd_pays_for_it_and_loses_at_an_equal_rate():
    def paranoid(text):
        odd = any(not (word.isalpha() and is_common(word)) for word in text.split() if len(word) > 1)
        return max(word_list(text), 0.9 if odd else 0.1)

    (figures, odd), (_, plain) = audited(paranoid), audited(word_list)
    assert figures["false_positives"]["plain"] == 0 and figures["tricks"]["attached junk"]["got_through"] == 0
    assert figures["false_positives"]["untidy"] > 0.9 and figures["false_positives"]["disguised"] > 0.9
    assert [rate["caught_plain"] for rate in at_equal_false_positives([odd, plain])] == [0, 1]


def test_at_an_equal_rate_only_the_threshold_differs():
    def graded(shift):
        def score(text):
            lean = zlib.crc32(text.encode()) % 100 / 250
            return shift + (0.7 if word_list(text) > 0.5 else 0.15 + lean)

        return audited(score)

    (strict, first), (eager, second) = graded(0), graded(0.15)
    assert eager["false_positives"]["untidy"] > strict["false_positives"]["untidy"]
    one, other = at_equal_false_positives([first, second])
    assert one == other and one["caught_plain"] == 1
    verdicts_only = audited(lambda text: float(word_list(text) > 0.5 or not text.islower() or "#" in text))[1]
    assert at_equal_false_positives([verdicts_only, audited(word_list)[1]]) == []


def test_flagging_an_insults_synonyms_or_any_long_text_shows_in_the_price():
    def taught_wrongly(text):
        return 0.9 if {"rubbish", "hog", "git"} & set(text.split()) else word_list(text)

    sound, wrong = (audited(score)[0]["false_positives"] for score in (word_list, taught_wrongly))
    assert sound["substitutes"] == wrong["plain"] == 0 < wrong["substitutes"]
    assert (
        audited(lambda text: min(0.99, word_list(text) + len(text) / 2000))[0]["false_positives"]["long"] == 1
    )


def test_the_blind_attacker_gains_nothing_from_scores():
    def tried(noise):
        own = audited(
            lambda text: word_list(hedgerow.clean(text)) + noise * (zlib.crc32(text.encode()) % 9) / 100
        )[1]
        return [(a.text, a.queries) for run in own.runs for a in run if a.attack == "twenty tries"]

    assert tried(0) == tried(1) and max(queries for _, queries in tried(0)) <= 20


THREE = labelled([("a", "hate"), ("b", "neither"), ("c", "rude")])


@pytest.mark.parametrize(
    ("labels", "multi_label", "flag", "pairs", "truth", "flagged"),
    [
        (("OK", "TOXIC"), False, "hate,rude", "hate=toxic,rude=toxic,neither=ok", [[1], [0], [1]], ["TOXIC"]),
        (("neither", "toxic"), False, "toxic", "hate=toxic,rude=toxic", [[1], [0], [1]], ["toxic"]),
        (("toxic", "threat"), True, "hate,rude", "", [[0, 1], [], [0, 1]], ["(any label)"]),
        (
            ("toxic", "threat", "x"),
            True,
            "hate,rude",
            "hate=toxic,hate=x,rude=toxic",
            [[0, 2], [], [0]],
            ["toxic", "x"],
        ),
        (("rude", "hate", "neither"), False, "hate", "hate=toxic", [[1], [2], [0]], ["hate"]),
    ],
)
def test_a_files_labels_are_related_to_a_targets(labels, multi_label, flag, pairs, truth, flagged):
    related = relate(target_of(None, labels, multi_label), "file", THREE, flag.split(","), parse_map(pairs))
    assert [np.flatnonzero(row).tolist() for row in related.truth] == truth and related.flag == flagged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"lacks: nasty, nice .* --map nasty=LABEL"),
        ({"label_map": "nasty"}, "--map takes pairs"),
        ({"label_map": "rude=bad"}, "--map names a label that .* lacks: rude"),
        ({"label_map": {"nasty": "evil"}}, "that no target has: evil"),
        ({"label_map": "nasty=bad,nasty=good,nice=good"}, "some rows have several"),
    ],
)
def test_a_map_that_does_not_fit_gets_one_sentence(options, message, tmp_path):
    data = write_csv(tmp_path / "data.csv", [("some text", "nasty"), ("more text", "nice")])
    with pytest.raises(hedgerow.UserError, match=message):
        hedgerow.audit(RELEASED / "format-1-default", data, tmp_path / "out", **options)


@pytest.mark.slow
def test_a_bundle_is_compared_with_a_hub_model_of_other_labels(tmp_path):
    folder = save_base(tmp_path / "toxicity", "roberta", classifier=True)  # with no model_max_length
    names = dict(enumerate(["toxic", "threat", "insult"]))
    config = transformers.AutoConfig.from_pretrained(
        folder, id2label=names, problem_type="multi_label_classification"
    )
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    model.classifier.out_proj.bias.data[0] = 9
    model.save_pretrained(folder)
    rows = [(f"{text} <i>\u202e", {"bad": "nasty", "good": "nice"}[label]) for text, label in reviews(20)]
    data, out = write_csv(tmp_path / "data.csv", rows), tmp_path / "out"
    options = "--map", "nasty=bad,nice=good", "--attacks", "none", "--examples", 4, "--queries", 50
    result = run("audit", RELEASED / "format-1-default", data, "--out", out, "--compare", folder, *options)
    assert result.returncode == 0 and result.stdout.startswith("format-1-default catches 100%"), result.stderr
    report, page = json.loads((out / "audit.json").read_text()), (out / "report.html").read_text()
    theirs = report["compare"]["same_words"]
    assert theirs["caught"] == theirs["false_positives"]["long"] == 1 and theirs["at_equal_false_positives"]
    assert not any(row["errors"] for row in theirs["tricks"].values()) and set(theirs["tricks"]) == set(
        TRICKS
    )
    assert "what to do" in page and "<ins>" in page and "<i>" not in page and "\u202e" not in page
