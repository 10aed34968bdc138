"""The one place that fetches a model from the hub or a folder."""

from typing import Any

from hedgerow.errors import UserError, first_line
from hedgerow.runtime.hub import bound_hub_timeout

USUAL_POSITIONS = 512


def load_pretrained(name: str, kind: str) -> tuple[Any, Any]:
    """A model, through transformers' `AutoModel<kind>`, and its tokenizer. Runs no remote code."""
    import transformers  # takes seconds, which most importers of this module never need to spend

    bound_hub_timeout()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    loader = getattr(transformers, f"AutoModel{kind}")
    try:
        model = loader.from_pretrained(name, trust_remote_code=False, dtype="float32")
        return model.eval(), transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = first_line(error)
        raise UserError(f'cannot load the model "{name}" from the hub or a folder: {cause}.') from error


def is_classifier(config: Any) -> bool:
    """Whether the model has been fine-tuned to give labels."""
    return any("SequenceClassification" in kind for kind in config.architectures or ())


def position_limit(config: Any, tokenizer: Any) -> int:
    """The most tokens that a model can take at once. One with no limit, such as XLNet, says -1."""
    # RoBERTa and its like count positions from after their padding id.
    limits = (getattr(config, "max_position_embeddings", None) or 0) - 2, tokenizer.model_max_length
    return int(min((limit for limit in limits if 0 < limit < 10**6), default=USUAL_POSITIONS))
