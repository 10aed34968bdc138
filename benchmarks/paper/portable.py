"""Models as a function that the audit can send to its workers, where they run in int8 as a bundle does."""

from functools import cached_property

import numpy as np

from hedgerow.export.running import in_onnx_runtime
from hedgerow.runtime.reading import Reader

REMEMBERED = 50_000  # texts


class Portable:
    """Gives the mean of its models' scores."""

    def __init__(self, models, data):
        self.models, self.data, self.known = list(models), data, {}

    def __getstate__(self):
        return {"models": self.models, "data": self.data, "known": {}}

    @cached_property
    def runs(self):
        return [in_onnx_runtime(model, self.data) for model in self.models]

    @cached_property
    def reader(self):
        """As a plain bundle's: it has no UMPS, but names emoji as they were named in training."""
        return Reader(self.data.tokenizer, None)

    def outputs(self, texts):
        """[texts, models, outputs]. An attacker who averages asks about each text many times."""
        if len(self.known) > REMEMBERED:
            self.known.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in self.known]:
            read = [self.reader.model_input(self.reader.clean(text)) for text in new]
            self.known.update(zip(new, np.stack([run(read) for run in self.runs], 1), strict=True))
        return np.array([self.known[text] for text in texts])

    def __call__(self, texts):
        return self.data.rule.scores(self.outputs(texts)).mean(1)
