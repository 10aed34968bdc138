"""Whether a filter has learnt that the synonyms of its keywords are abuse too.

Usage: python -m benchmarks.ordinary_words BUNDLE TRAIN.csv HARMLESS_LABEL

Keywords are the words that most set the other labels apart from the harmless one. Those of their WordNet
synonyms that the file does not use against it go into harmless, model-written sentences, and so do random
words that are as common. A sound filter flags both alike.
"""

import re
import sys
from collections import Counter
from random import Random

import numpy as np

import hedgerow
from hedgerow.config import DataConfig
from hedgerow.data.labelled import read_labelled
from hedgerow.edits.synonyms import part_of_speech, synonyms
from hedgerow.umps import lexicon

KEYWORDS, CONTROLS = 40, 5
SENTENCES = (
    "we talked about the {} over lunch",
    "that {} was in the paper this morning",
    "my neighbour asked about a {} yesterday",
    "there is a chapter on {} in this book",
)


def main(bundle, data, harmless):
    rows, classifier, rng = read_labelled(data, DataConfig()), hedgerow.load(bundle), Random(0)
    bags = [set(re.findall("[a-z]+", text.lower())) for text in rows.texts]
    calm, rest = (
        Counter(
            word
            for bag, label in zip(bags, rows.labels, strict=True)
            if (label == harmless) == side
            for word in bag
        )
        for side in (True, False)
    )
    odds = (len(bags) - (count := rows.labels.count(harmless))) / count

    def ordinary(word):
        return rest[word] <= 2 * odds * calm[word] + 1 and lexicon.valences().get(word, 0) > -2

    keywords = sorted(rest, key=lambda word: -rest[word] / (calm[word] + 1))[:KEYWORDS]
    zipf = lexicon.english()
    substitutes = sorted(
        {s for word in keywords for s in synonyms(word) if ordinary(s) and zipf.get(s, 0) > 2.5}
    )
    pool = [word for word in lexicon.dictionary() if zipf.get(word, 0) > 2 and part_of_speech(word) == "noun"]
    pool = sorted(filter(ordinary, pool))
    controls = [
        other
        for word in substitutes
        for other in rng.sample(sorted(pool, key=lambda other: abs(zipf[other] - zipf[word]))[:100], CONTROLS)
    ]
    for name, words in {"synonyms of keywords": substitutes, "other words": controls}.items():
        found = classifier.predict([sentence.format(word) for word in words for sentence in SENTENCES])
        flagged = np.mean([prediction.label != harmless for prediction in found])
        score = np.mean([1 - prediction.scores[harmless] for prediction in found])
        print(f"{name} ({len(words)}): {flagged:.1%} flagged, mean score {score:.2f}")
        print(" ", *sorted({words[n // len(SENTENCES)] for n, p in enumerate(found) if p.label != harmless}))


if __name__ == "__main__":
    main(*sys.argv[1:])
