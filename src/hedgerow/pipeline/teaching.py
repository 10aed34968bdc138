"""`build --teacher`: labels for a file's texts, from a classifier that the user already has."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import safetensors.numpy

from hedgerow.attacks.targets import BlackBox
from hedgerow.cluster.workspace import Workspace
from hedgerow.config import DataConfig, require
from hedgerow.data.columns import label_columns, strings
from hedgerow.data.header import plain_name
from hedgerow.data.labelled import Labelled, classes_of, labelled_rows, marks_of, read_columns, texts_of
from hedgerow.data.lists import label_key
from hedgerow.data.rows import Table
from hedgerow.data.strings import printable
from hedgerow.data.table import Source
from hedgerow.decision import HOLDS_FROM
from hedgerow.export.running import CALIBRATION_TEXTS, int8_logits
from hedgerow.metrics import Floats
from hedgerow.pipeline.mapping import LabelMap, check_names, relate
from hedgerow.pipeline.targets import Target
from hedgerow.progress import say, track
from hedgerow.runtime.tokens import first_windows
from hedgerow.training.families import load_base
from hedgerow.training.loop import best_device
from hedgerow.training.transformer import Transformer
from hedgerow.umps.characters import valid_unicode

TOGETHER, PROBES = 1024, 8  # texts in a checkpoint, and those that tell one teacher from another
ANSWERS = "targets.safetensors"
CLEARLY = 0.01  # by which a target is on its verdict's side of `HOLDS_FROM`


def _targets(teacher: Target, texts: list[str]) -> Floats:
    """Its scores, moved no further than it takes for them to give its verdicts."""
    scores, holds = teacher.answers(texts)
    if teacher.rule.multi_label:
        return np.where(holds, scores.clip(HOLDS_FROM + CLEARLY), scores.clip(0, HOLDS_FROM - CLEARLY))
    scores = scores / scores.sum(1, keepdims=True).clip(1e-9)
    own = scores[holds][:, None]
    share = ((HOLDS_FROM + CLEARLY - own) / (1 - own).clip(1e-9)).clip(0)
    return np.asarray(scores + share * (holds - scores))


def _quicker(teacher: Target, texts: list[str]) -> Target:
    """A Hugging Face classifier of a family that hedgerow exports runs several times as fast in int8."""
    if not (isinstance(box := teacher.model, BlackBox) and box.deterministic and teacher.address):
        return teacher
    base = load_base(teacher.address, tell=lambda _: None)
    if not isinstance(base.model, Transformer):
        return teacher
    base.tokenizer.no_padding()
    base.tokenizer.enable_truncation(base.longest)
    like = first_windows(base.tokenizer, texts[:: max(1, len(texts) // CALIBRATION_TEXTS)])
    logits = int8_logits(base.model.to(best_device()), like)

    def scorer(some: list[str]) -> Floats:
        return box.rule.scores(logits(first_windows(base.tokenizer, some)))

    return replace(teacher, model=replace(box, scorer=scorer))


def _digest(*inputs: object) -> str:
    """Unlike a `fingerprint` it outlasts an upgrade, since a teacher's answers may have cost money."""
    return hashlib.sha256(repr(inputs).encode(errors="backslashreplace")).hexdigest()[:16]


def _label_column(table: Table, text: str, labels: Sequence[str]) -> str | None:
    """One that is named as such, or that holds only the teacher's labels. No other is guessed at."""
    known = set(map(label_key, labels))
    for name in (name for name in table.column_names if name != text):
        cells = set(map(label_key, filter(str.strip, set(strings(table, name)))))
        is_ours = plain_name(name) == "prediction"
        if cells and (plain_name(name) in ("label", "labels") or cells <= known and not is_ours):
            return name
    return None


@dataclass(frozen=True)
class Teaching:
    """Reads files for a build that has a `teacher`. Its answers are checkpointed in `work`."""

    teacher: Target
    pairs: LabelMap
    work: Workspace

    def _asked(self, teacher: Target, texts: list[str]) -> Floats:
        distinct = sorted(set(texts), key=lambda text: (len(text), text))  # alike lengths batch well
        # What lies behind a name or a URL can change, and its answers with it.
        key = teacher.name, teacher.labels, _targets(teacher, distinct[-PROBES:]).round(2).tolist()
        parts = [distinct[start : start + TOGETHER] for start in range(0, len(distinct), TOGETHER)]
        named = {f"answers-{_digest(key, part)}": part for part in parts}
        waiting = [name for name in named if not self.work.has(name)]
        left = sum(len(named[name]) for name in waiting)
        done = f", and has answered {len(distinct) - left:,} before" * (left < len(distinct))
        say(f"The teacher, {printable(teacher.name, 200)}, has {left:,} texts to label{done}.")
        teacher = _quicker(teacher, list(map(valid_unicode, distinct))) if left > TOGETHER else teacher
        for name in track(waiting, left, "labelled", lambda name: len(named[name])):
            answers = {"targets": _targets(teacher, named[name]).astype(np.float32)}
            self.work.save(name, {ANSWERS: safetensors.numpy.save(answers)})
        rows = np.concatenate([safetensors.numpy.load(self.work.load(n)[ANSWERS])["targets"] for n in named])
        place = {text: row for row, text in enumerate(distinct)}
        return rows[[place[text] for text in texts]]

    def _from_marks(self, source: Source, table: Table, teacher: Target, columns: list[str]) -> Floats:
        given = np.full((len(table), len(teacher.labels)), np.nan, np.float32)
        renamed = {plain_name(old): new for old, new in self.pairs}
        names = [renamed.get(plain_name(column), column) for column in columns]
        problem = f"{source} has a column of labels that the teacher lacks:"
        for column, label in zip(columns, classes_of(names, teacher.labels, problem), strict=True):
            given[:, label] = np.fmax(given[:, label], marks_of(source, table, column))
        return np.where(given >= 0, given, np.nan)

    def _from_names(self, source: Source, table: Table, teacher: Target, config: DataConfig) -> Floats:
        given = np.full((len(table), len(teacher.labels)), np.nan, np.float32)
        rows = np.flatnonzero([bool(cell.strip()) for cell in strings(table, config.label_column or "")])
        if not len(rows):
            return given
        known = teacher.labels if teacher.rule.multi_label else ()
        data = labelled_rows(source, table.take(rows.tolist()), config, known)
        foreign = set(map(label_key, data.names)).isdisjoint(map(label_key, teacher.labels))
        if data.names and foreign and not self.pairs:
            say("The teacher has none of those labels, so they are not used. To use them, give --map.")
            return given
        check_names((), self.pairs, source, data, [teacher])
        related = relate(teacher, source, data, (), self.pairs)
        given[rows[data.rows]] = np.where(related.spoken, related.truth, np.nan)
        return given

    def _given(self, source: Source, table: Table, teacher: Target, config: DataConfig) -> Floats:
        """The file's own labels, with NaN wherever it is silent."""
        assert config.text_column
        known = set(map(plain_name, [*teacher.labels, *(old for old, _ in self.pairs)]))
        own = [
            name for name in table.column_names if plain_name(name) in known and name != config.text_column
        ]
        if config.label_column:
            columns = label_columns(source, table, config.label_column, config.text_column)
        elif own and teacher.rule.multi_label:
            columns = own
        else:
            columns = [*filter(None, [_label_column(table, config.text_column, teacher.labels)])]
        if not columns:
            require(not self.pairs, f"--map needs labels in {source}: name their column with --label-column.")
            return np.full((len(table), len(teacher.labels)), np.nan, np.float32)
        if teacher.rule.multi_label and (len(columns) > 1 or columns[0] in own):
            return self._from_marks(source, table, teacher, columns)
        require(len(columns) == 1, "the teacher gives each text one label, so name one --label-column.")
        return self._from_names(source, table, teacher, replace(config, label_column=columns[0]))

    def read(self, source: Source, config: DataConfig) -> Labelled:
        """The file's texts under the teacher's labels. Where the file has labels of its own, those win."""
        column, texts = texts_of(source, table := read_columns(source, config), config)
        kept = np.array([bool(text.strip()) for text in texts])
        require(bool(kept.any()), f"{source} has no texts.")
        say(f'Read {kept.sum()} texts of {source}, from "{printable(column)}".')
        teacher = self.teacher.described(list(compress(texts, kept))[:PROBES])
        classes_of(config.flag, teacher.labels, "--flag names a label that the teacher lacks:")
        targets = self._given(source, table, teacher, replace(config, text_column=column))[kept]
        texts, silent = list(compress(texts, kept)), np.isnan(targets)
        if (own := int((~silent).any(1).sum())) > 0:
            say(f"The file's own labels win on {own} rows.")
        if (asked := silent.any(1)).any():
            answers = self._asked(teacher, list(compress(texts, asked)))
            targets[asked] = np.where(silent[asked], answers, targets[asked])
        data = Labelled(texts, teacher.labels, targets.astype(np.float32), teacher.rule.multi_label)
        say(data.counts())
        return data
