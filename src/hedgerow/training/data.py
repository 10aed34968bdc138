"""The labelled texts of one build, ready for a model."""

from dataclasses import dataclass

from tokenizers import Tokenizer

from hedgerow.training.examples import Examples


@dataclass(frozen=True)
class TrainingData:
    """What every stage of a build works from."""

    train: Examples
    validation: Examples
    tokenizer: Tokenizer
    labels: tuple[str, ...]
    flagged: tuple[int, ...]
    vocabulary: tuple[str, ...]
    seed: int
    adversarial: bool = True  # whether edited texts are learnt too
    spliced: Examples | None = None  # texts that only the dense model has labelled
