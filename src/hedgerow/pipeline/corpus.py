"""Every row that a bundle has been given, as its users wrote it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hedgerow.data.split import text_key, validation_split
from hedgerow.runtime.reading import Reader
from hedgerow.training.examples import Examples, class_repeats

# Of the rows that an update's training sees, however few there are of either.
NEWEST_SHARE, EARLIER_UPDATES_SHARE = 0.3, 0.15


def as_read(examples: Examples, reader: Reader) -> Examples:
    """With its raw texts as the model reads them."""
    return replace(examples, texts=[reader.model_input(reader.clean(text)) for text in examples.texts])


def _copies(rows: NDArray[np.int64], wanted: float) -> NDArray[np.int64]:
    return np.tile(rows, max(1, round(wanted / max(len(rows), 1))))


@dataclass(frozen=True)
class Corpus:
    """Raw texts, so that a later release can clean them in its own way."""

    train: Examples
    validation: Examples
    updates: NDArray[np.int64]  # for each training row, which update brought it. 0 is the first build

    @property
    def words(self) -> int:
        """How many different ones the training texts have."""
        return len({word for text in self.train.texts for word in text.lower().split()})

    def without(self, keys: set[str], reader: Reader) -> Corpus:
        """Without the texts that have these keys once cleaned."""
        train, held = (
            np.flatnonzero([text_key(reader.clean(text)) not in keys for text in part.texts])
            for part in (self.train, self.validation)
        )
        return Corpus(self.train.take(train), self.validation.take(held), self.updates[train])

    def with_update(self, new: Examples, cleaned: list[str], seed: int) -> Corpus:
        """With new rows after the old ones, a few of them held out."""
        train, held = validation_split(cleaned, new.classes, seed)
        updates = np.concatenate([self.updates, np.full(len(train), self.updates.max(initial=0) + 1)])
        return Corpus(self.train + new.take(train), self.validation + new.take(held), updates)

    def replayed(self, others: int = 0) -> Examples:
        """The training rows for the newest update: those of updates are repeated until they count.

        They keep their share beside this many `others`, which the caller will add.
        """
        examples, last = self.train, self.updates.max()
        first, newest = np.flatnonzero(self.updates == 0), np.flatnonzero(self.updates == last)
        earlier = np.flatnonzero((self.updates > 0) & (self.updates < last))
        # The first rows keep their own mix. Balancing all rows together would thin out the new rows' class.
        repeats = class_repeats(examples.take(first).classes) if len(first) else np.zeros(0)
        whole = (repeats.sum() + others) / (1 - NEWEST_SHARE - EARLIER_UPDATES_SHARE * bool(len(earlier)))
        added = np.concatenate(
            [_copies(earlier, EARLIER_UPDATES_SHARE * whole), _copies(newest, NEWEST_SHARE * whole)]
        )
        rows = np.concatenate([first, added])
        return replace(examples.take(rows), repeats=np.concatenate([repeats, np.ones(len(added))]))
