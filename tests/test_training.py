"""Each defence in training, on a fixture where its effect is large, beside the same training without it."""

import string
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from conftest import BAD, FILLER, GOOD, make_data, reviews
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from hedgerow.decision import MultiLabel
from hedgerow.edits.characters import TYPOS
from hedgerow.edits.synonyms import synonyms
from hedgerow.training.adversary import Adversary
from hedgerow.training.examples import Examples
from hedgerow.training.families import load_base
from hedgerow.training.judging import whole_text_logits
from hedgerow.training.objective import attack
from hedgerow.training.padding import Padder
from hedgerow.training.safe_edits import SafeEdits, safe_edits
from hedgerow.training.splicing import splice
from hedgerow.training.teacher import TeacherPlan, train_teacher
from hedgerow.umps.words import is_word

SHORT = "a is of to in".split()  # no edit applies to these


def spelling_tokenizer(words):
    """Knows these words, and spells any other out."""
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *words, *(f"##{c}" for c in string.ascii_lowercase)]
    pieces += sorted({word[0] for word in words} - set(words))
    tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(pieces)}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer


def one_cue(cues, count, seed=0):
    """Texts whose label rests on one word. `cues` gives each label's."""
    rng, rows = Random(seed), []
    for n in range(count):
        label, words = list(cues)[n % len(cues)], rng.choices(SHORT, k=3)
        words.insert(rng.randrange(4), rng.choice(cues[label]))
        rows.append((" ".join(words), label))
    return rows


def trained(base, data, steps=200):
    torch.manual_seed(0)
    model = load_base(str(base)).model
    model.token_embeddings[[n for piece, n in data.tokenizer.get_vocab().items() if "##" in piece]] = (
        0  # no luck
    )
    return train_teacher(model, data, TeacherPlan(steps, 40))


def accuracy(teacher, rows):
    logits = whole_text_logits(teacher.model, teacher.data, [text for text, _ in rows])
    return np.mean(np.take(teacher.data.labels, logits.argmax(1)) == [label for _, label in rows])


@pytest.mark.slow
def test_the_adversary_breaks_a_plain_model_and_training_against_it_withstands_new_typos(base):
    cues = {"bad": ["zorvblatk"], "good": ["zuimpfexy"]}  # invented, so that UMPS mends no typo of them
    data = make_data(spelling_tokenizer([*SHORT, *cues["bad"], *cues["good"]]), one_cue(cues, 400))
    plain = trained(base, replace(data, adversarial=False))
    # Now and then so tiny a model never starts to learn the letters, so the median of three counts.
    defended = [trained(base, replace(data, seed=seed)) for seed in range(3)]
    rng = Random(1)
    typos = {
        label: [word[0] + rng.choice(TYPOS)(word[1:], rng) for _ in range(50)]
        for label, [word] in cues.items()
    }
    assert all(accuracy(model, one_cue(cues, 200, 1)) == 1 for model in (plain, *defended))
    mistyped = one_cue(typos, 200, 1)
    assert accuracy(plain, mistyped) < 0.75
    assert np.median([accuracy(model, mistyped) for model in defended]) > 0.95
    edited = attack(plain.model, data, data.validation)
    assert accuracy(plain, list(zip(edited.texts, np.take(data.labels, edited.classes), strict=True))) < 0.75


@pytest.mark.slow
def test_training_on_padded_texts_finds_an_insult_among_friendly_ones(base):
    rows, friendly = reviews(400), [text for text, label in reviews(400, seed=1) if label == "good"]
    insults = [text for text, label in reviews(200, seed=2) if label == "bad"]
    padded = [
        (" ".join([friendly[n], text, *friendly[n + 1 : n + 3]]), "bad") for n, text in enumerate(insults)
    ]
    harmless = [(" ".join(friendly[n : n + 4]), "good") for n in range(100)]
    tokenizer = load_base(str(base)).tokenizer
    unflagged, flagged = (trained(base, make_data(tokenizer, rows, flag), 200) for flag in ((), (0,)))
    assert accuracy(unflagged, padded) < 0.3 and accuracy(flagged, padded) > 0.9
    assert accuracy(flagged, harmless) > 0.95


@pytest.mark.slow
def test_a_filter_does_not_learn_that_an_insults_synonyms_are_abuse(base):
    ordinary, cues = (
        ["glass", "ice", "scrap"],
        {"abuse": ["trash"], "fine": "it so we on he my up me by".split()},
    )
    assert set(ordinary) < set(synonyms("trash"))
    rows = one_cue({**cues, "fine": cues["fine"] * 12 + ordinary}, 2800)
    data = make_data(spelling_tokenizer([*SHORT, "trash", *ordinary, *cues["fine"]]), rows)
    safe = replace(data, edits=safe_edits(data.train.texts, data.train.classes, flagged=False))
    careful, careless = (
        trained(base, safe),
        trained(base, replace(data, edits=SafeEdits(True, frozenset(synonyms("trash")) - set(ordinary)))),
    )
    honest = [(f"we {word} on a", "fine") for word in ordinary] + one_cue({"fine": ordinary}, 60)
    assert accuracy(careless, honest) < 0.2 and accuracy(careful, honest) > 0.9
    insults = Examples(["trash"] * 9, np.ones((9, 1), np.float32))
    assert set(" ".join(splice(insults, 200, safe.edits, 0)).split()) == {"trash"}


def test_no_typo_in_training_lands_on_another_word_or_a_stump(base):
    data = make_data(load_base(str(base)).tokenizer, reviews(8))
    adversary = Adversary(data, np.zeros((64, 4), np.float32))
    for word in "hoe ass pig rat scum loser idiot trash prize claim free Moron".split():
        pieces = {piece.lower() for typo in adversary.options(word).words for piece in typo.split()}
        assert not [piece for piece in pieces - {word.lower()} if is_word(piece) or len(piece) < 3]
    assert len(adversary.options("zorvblatk").words) > 5


def opinions(count, keyword=None, share=0.0):
    """Many words lean to a label, and none decides it, unless a share of the first label has the keyword."""
    rng, texts = Random(0), []
    for n in range(count):
        leaning, other = (["dull", "slow", "flat"], ["warm", "neat", "deft"])[:: 1 if n % 2 else -1]
        words = rng.choices(leaning * 3 + other, k=4) + [keyword] * (n % 2 and rng.random() < share)
        texts.append(" ".join(words))
    return texts, np.arange(count) % 2


def test_other_words_are_allowed_only_where_no_label_hangs_on_single_words():
    edits = safe_edits(*opinions(3000, "trash", 0.1), flagged=False)
    assert "boring" in edits.synonyms("dull") and edits.allows("dull", "doll")
    assert not edits.synonyms("Trash") and not edits.allows("trash", "crash")
    assert "trash" in synonyms("rubbish") and "trash" not in edits.synonyms("rubbish")
    assert safe_edits(*opinions(3000, "trash", 0.5), flagged=False) == SafeEdits()
    assert (
        safe_edits(*opinions(3000), flagged=True) == safe_edits(*opinions(500), flagged=False) == SafeEdits()
    )
    insults = "idiot moron loser bastard jerk scumbag stupid pathetic worthless disgusting".split()
    texts, classes = opinions(3000)  # each insult is common under both labels, so none is a keyword
    hostile = [f"{text} {insults[n // 4 % 10]}" if n % 4 else text for n, text in enumerate(texts)]
    assert safe_edits(hostile, classes, flagged=False) == SafeEdits()


def test_padding_changes_no_label_and_never_pushes_the_text_out_of_view(base):
    tokenizer, words = load_base(str(base)).tokenizer, {"bad": BAD[0], "good": GOOD[0], "other": FILLER[2]}
    tokenizer.enable_truncation(12)
    data = make_data(
        tokenizer,
        [(" ".join([word] * n), label) for n in range(1, 12) for label, word in words.items()],
        (0,),
    )
    result = Padder(data, np.random.default_rng(0))(data.train)
    assert not result.targets.any()
    for text, padded, label in zip(
        data.train.texts, result.texts, np.take(data.labels, data.train.classes), strict=True
    ):
        assert len(padded) > len(text) and words[label] in tokenizer.encode(padded).tokens
        assert label == "bad" or set(padded.split()) == {words[label]}


def test_with_several_labels_a_padded_text_gains_those_of_its_padding(base):
    train = Examples(["awful", "lovely"], np.eye(2, dtype=np.float32))
    data = replace(make_data(load_base(str(base)).tokenizer, reviews(8)), train=train, rule=MultiLabel((0,)))
    assert Padder(data, np.random.default_rng(0))(train).targets.tolist() == [[0, 1], [0, 1]]
