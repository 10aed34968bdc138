"""ScRNN (Pruthi, Dhingra and Lipton): a word recogniser in front of an unchanged model.

A word that it takes for a rare one passes through. Unlike the published one, it also keeps every word that
is in its vocabulary, which costs less clean accuracy.
"""

import string
from collections import Counter
from functools import lru_cache, partial
from random import Random

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from benchmarks.paper.portable import Portable
from hedgerow.edits.characters import TYPOS
from hedgerow.training.examples import batches
from hedgerow.training.loop import train

ALPHABET = string.ascii_lowercase + string.digits + "'-"
SIGNS = len(ALPHABET) + 1  # and one for any other character
WORDS, HIDDEN, MISSPELT, LEARNING_RATE = 10_000, 100, 0.5, 2e-2


@lru_cache(maxsize=100_000)
def semi_characters(word):
    """Its first character, the bag of its inner ones, and its last."""
    signs = [ALPHABET.find(character) + 1 for character in word.lower()]
    places = [signs[0], *(SIGNS + sign for sign in signs[1:-1]), 2 * SIGNS + signs[-1]]
    return np.bincount(places, minlength=3 * SIGNS).astype(np.float32)


class Recogniser(nn.Module):
    def __init__(self, texts):
        super().__init__()
        counts = Counter(word for text in texts for word in text.lower().split())
        self.words = ["", *(word for word, count in counts.most_common(WORDS) if count > 1)]
        self.numbers = {word: n for n, word in enumerate(self.words)}
        self.reader = nn.LSTM(3 * SIGNS, HIDDEN, bidirectional=True)
        self.guess = nn.Linear(2 * HIDDEN, len(self.words))

    def states(self, sentences):
        """One for each word, end to end."""
        rows = [torch.from_numpy(np.stack(list(map(semi_characters, words)))) for words in sentences if words]
        return torch.cat(unpack_sequence(self.reader(pack_sequence(rows, enforce_sorted=False))[0]))

    @torch.no_grad()
    def corrected(self, texts):
        sentences = [text.split() for text in texts]
        words = [word for sentence in sentences for word in sentence]
        if strange := [n for n, word in enumerate(words) if word.lower() not in self.numbers]:
            for n, guess in zip(strange, self.guess(self.states(sentences)[strange]).argmax(1), strict=True):
                words[n] = self.words[guess] or words[n]
        rest = iter(words)
        return [" ".join(next(rest) for _ in sentence) for sentence in sentences]


def scores(recogniser, classifier, texts):
    return classifier(recogniser.corrected(texts))


def scrnn(model, data, steps=2000):
    recogniser, rng = Recogniser(data.train.texts), Random(data.seed)

    def typed(word):
        return rng.choice(TYPOS)(word, rng) if len(word) > 2 and rng.random() < MISSPELT else word

    def losses(batch):
        sentences = [text.lower().split() for text in batch.texts]
        wanted = torch.tensor([recogniser.numbers.get(word, 0) for words in sentences for word in words])
        states = recogniser.states([list(map(typed, words)) for words in sentences])
        yield F.cross_entropy(recogniser.guess(states), wanted)

    stream = batches(data.train, np.random.default_rng(data.seed))
    train(recogniser, losses, stream, steps, LEARNING_RATE, name="ScRNN")
    return partial(scores, recogniser, Portable([model], data))
