"""From the user's file and base model to training data, with every mistake caught before Ray starts."""

from dataclasses import dataclass

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import nn

from hedgerow.config import BuildConfig, require
from hedgerow.data.labelled import Labelled, classes_of, label_key, read_labelled
from hedgerow.data.split import validation_split
from hedgerow.data.table import Source
from hedgerow.decision import HOLDS_FROM, DecisionRule, decision_rule
from hedgerow.export.parity import check_exportable
from hedgerow.pipeline.corpus import Corpus, as_read
from hedgerow.pipeline.screening import Written
from hedgerow.pipeline.teaching import Teaching
from hedgerow.progress import say
from hedgerow.runtime.reading import Reader
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Examples
from hedgerow.training.families import Base, load_base
from hedgerow.training.groups import group_examples
from hedgerow.training.safe_edits import safe_edits
from hedgerow.training.transformer import Model, Transformer
from hedgerow.umps.characters import valid_unicode
from hedgerow.umps.cleaner import Umps, vocabulary
from hedgerow.umps.languages import NAMES, commonest_words, language_of

FEWEST_ROWS, SMALLEST_WINDOW, LARGEST_WINDOW = 20, 64, 512
WHOLE_WORDS = 0.4  # of a language's commonest, from which a base knows it
MULTILINGUAL_BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True)
class Prepared:
    """What a build starts from."""

    model: Model
    data: TrainingData
    corpus: Corpus
    written: Written
    knows_labels: bool  # whether the model is already a classifier of them


def raw_examples(
    source: Source, rows: Labelled, labels: tuple[str, ...], multi_label: bool, owner: object
) -> Examples:
    """A file's rows under the labels of `owner`."""
    targets = rows.targets_for(labels, multi_label, f"{source} has a label that {owner} lacks:")
    return Examples(list(map(valid_unicode, rows.texts)), targets)


def _check(source: Source, rows: Labelled, flag: tuple[str, ...]) -> None:
    counts, distinct = (rows.targets >= HOLDS_FROM).sum(0), len(set(rows.texts))
    require(
        rows.multi_label or len(counts) > 1,
        f'every row of {source} has the label "{rows.names[0]}": a classifier needs two or more.',
    )
    require(
        distinct >= FEWEST_ROWS,
        f"{source} has only {distinct} different texts: a build needs at least {FEWEST_ROWS}.",
    )
    flagged = set(classes_of(flag, rows.names, f"--flag names a label that {source} lacks:"))
    if rows.multi_label:
        require(
            bool(((counts > 1) & (counts < len(rows.texts))).any()),
            f"no label of {source} is on two or more rows and off some other, so there is nothing to learn.",
        )
        return
    require(
        counts.min() > 1,
        f"{'only one' if counts.min() else 'no'} row of {source} has the label "
        f'"{rows.names[counts.argmin()]}": each label needs at least two.',
    )
    require(len(flagged) < len(rows.names), "--flag names every label: leave out the harmless one.")


def _known_labels(base: Base, rows: Labelled) -> tuple[str, ...]:
    """The base's names for the file's labels, if its last layer can be kept for them."""
    own, wanted = set(map(label_key, base.labels)), set(map(label_key, rows.names))
    fits = wanted <= own if base.multi_label else wanted == own and not rows.multi_label
    return tuple(label for label in base.labels if label_key(label) in wanted) if fits else ()


def _set_last_layer(base: Base, rows: Labelled, known: tuple[str, ...]) -> None:
    old, new = base.model.classifier, nn.Linear(base.model.classifier.in_features, len(rows.names))
    base.model.classifier = new
    if known:
        kept = list(map(base.labels.index, known))
        new.load_state_dict({"weight": old.weight[kept], "bias": old.bias[kept]})
        return
    if base.labels:
        say(
            f"The base's labels ({', '.join(base.labels)}) are not the file's, so its last layer "
            "starts afresh."
        )
    decoder = isinstance(base.model, Transformer) and base.model.family.decoder  # GPT-2 has huge features
    nn.init.normal_(new.weight, std=0.002 if decoder else 0.02)
    # Sigmoids start at each label's share, or the first steps would go on learning only that most are rare.
    shares = torch.tensor(rows.targets.mean(0))
    new.bias.data = shares.logit(0.01) if rows.multi_label else torch.zeros_like(shares)


def _set_window(tokenizer: Tokenizer, texts: list[str], limit: int) -> int:
    """Wide enough for 99% of the training texts: a model reads best at the lengths that it learnt on."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    lengths = [
        len(encoding) for encoding in tokenizer.encode_batch_fast(texts[:: max(1, len(texts) // 5000)])
    ]
    window = min(max(SMALLEST_WINDOW, int(np.quantile(lengths, 0.99))), LARGEST_WINDOW, limit)
    tokenizer.enable_truncation(window, stride=window // 6)
    return window


def _check_language(language: str | None, tokenizer: Tokenizer) -> None:
    """A base that was made for a language has a token of its own for nearly each of its commonest words."""
    if language in (None, "en"):
        return
    words = sorted(word for word in commonest_words(language) if word.isalpha())
    unknown = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or "")
    encodings = tokenizer.encode_batch_fast([f" {word}" for word in words], add_special_tokens=False)
    if np.mean([len(one) == 1 and one.ids != [unknown] for one in encodings]) < WHOLE_WORDS:
        say(
            f"The texts seem to be in {NAMES[language]}, which this base hardly knows, so the bundle will "
            f"learn little beyond their very words. Try --base {MULTILINGUAL_BASE}."
        )


def added_rows(train: Examples, config: BuildConfig, rule: DecisionRule, language: str | None) -> Examples:
    """What a build learns beside the file's rows: for an English filter, that groups' names are harmless."""
    if config.teaches_groups and language in (None, "en"):
        return group_examples(train, rule, config.seed)
    if config.teaches_groups:
        say("The harmless sentences about groups are in English, so add some of your own to the file.")
    return Examples([], train.targets[:0])


def prepare(source: Source, config: BuildConfig, teaching: Teaching | None = None) -> Prepared:
    """Read the file, fit the base to its labels, clean its texts and split them."""
    early = teaching and load_base(config.base)  # a slip in its name must show before the teacher's long work
    rows = teaching.read(source, config.data) if teaching else read_labelled(source, config.data)
    _check(source, rows, config.data.flag)
    held, other = None, config.data.validation
    if other:
        known = rows.names if rows.multi_label else ()
        held = teaching.read(other, config.data) if teaching else read_labelled(other, config.data, known)

    torch.manual_seed(config.seed)
    base = early or load_base(config.base)
    known = _known_labels(base, rows)
    require(
        bool(known) or not config.hot_fix,
        f"--hot-fix needs a --base that is already a classifier of {', '.join(rows.names)}.",
    )
    _set_last_layer(base, rows, known)
    check_exportable(base.model)
    labels, multi_label = known or rows.names, base.multi_label if known else rows.multi_label
    raw = raw_examples(source, rows, labels, multi_label, source)
    if other and held:
        raw += raw_examples(other, held, labels, multi_label, source)

    protected = None if config.plain else tuple(vocabulary(rows.texts))
    reader = Reader(base.tokenizer, None if protected is None else Umps(protected))
    cleaned = list(
        map(reader.clean if reader.umps else Umps(), raw.texts)
    )  # a plain build gets the same split
    read = Examples(list(map(reader.model_input, cleaned if reader.umps else raw.texts)), raw.targets)
    train, validation = validation_split(cleaned, raw.classes, config.seed, given=len(raw) - len(rows.texts))
    learnt = raw.truth[train].any(0)
    require(
        bool(learnt.any() if multi_label else learnt.all()),
        f'every text labelled "{labels[learnt.argmin()]}" is also among the validation texts: add others.',
    )
    require(len(validation) > 1, f"{source} has too few different texts to set any aside for validation.")
    window = _set_window(base.tokenizer, read.texts, base.longest)
    if isinstance(base.model, Transformer):
        base.model.positions = base.model.positions[:window].clone()

    rule = decision_rule(multi_label, sorted(set(map(int, classes_of(config.data.flag, labels, "")))))
    corpus = Corpus(raw.take(train), raw.take(validation), np.zeros(len(train), np.int64))
    examples, language = read.take(train), language_of(cleaned)
    _check_language(language, base.tokenizer)
    edits = safe_edits(examples.texts, examples.classes, bool(rule.flagged))
    added = added_rows(corpus.train, config, rule, language)
    examples += as_read(added, reader)
    data = TrainingData(
        examples,
        read.take(validation),
        base.tokenizer,
        labels,
        rule,
        protected,
        config.seed,
        adversarial=not config.plain,
        edits=edits,
        language=language,
    )
    written = Written(corpus.train + added, corpus.validation, examples.texts, len(train))
    return Prepared(base.model, data, corpus, written, bool(known))
