"""The labelled texts of one build, ready for a model."""

from dataclasses import dataclass, field

from tokenizers import Tokenizer

from hedgerow.decision import DecisionRule
from hedgerow.training.examples import Examples
from hedgerow.training.safe_edits import SafeEdits


@dataclass(frozen=True)
class TrainingData:
    """What every stage of a build works from. Its texts are as the model reads them."""

    train: Examples
    validation: Examples
    tokenizer: Tokenizer
    labels: tuple[str, ...]
    rule: DecisionRule
    vocabulary: tuple[str, ...] | None  # what UMPS leaves alone, if there is a UMPS
    seed: int
    adversarial: bool = True  # whether edited and padded texts are learnt too
    edits: SafeEdits = field(default_factory=SafeEdits)
    spliced: Examples | None = None  # texts that only the teacher has labelled
    language: str | None = None
