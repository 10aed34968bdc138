"""Models as a function that the audit can send to its workers, where they run in int8 as a bundle does."""

from functools import cached_property

import numpy as np

from hedgerow.export.running import in_onnx_runtime
from hedgerow.metrics import softmax

REMEMBERED = 50_000  # texts


class Portable:
    """Gives the mean of its models' scores."""

    def __init__(self, models, task):
        self.models, self.task, self.known = list(models), task, {}

    def __getstate__(self):
        return {"models": self.models, "task": self.task, "known": {}}

    @cached_property
    def runs(self):
        return [in_onnx_runtime(model, self.task) for model in self.models]

    def outputs(self, texts):
        """[texts, models, outputs]. An attacker who averages asks about each text many times."""
        if len(self.known) > REMEMBERED:
            self.known.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in self.known]:
            self.known.update(zip(new, np.stack([run(new) for run in self.runs], 1), strict=True))
        return np.array([self.known[text] for text in texts])

    def __call__(self, texts):
        return softmax(self.outputs(texts)).mean(1)
