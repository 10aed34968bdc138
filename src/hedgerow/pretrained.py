"""The one place that fetches a model from the hub or a folder."""

from typing import Any

from hedgerow.errors import UserError, first_line


def load_pretrained(name: str, kind: str) -> tuple[Any, Any]:
    """A model, through transformers' `AutoModel<kind>`, and its tokenizer. Runs no remote code."""
    import transformers  # takes seconds, which most importers of this module never need to spend

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    loader = getattr(transformers, f"AutoModel{kind}")
    try:
        model = loader.from_pretrained(name, trust_remote_code=False, dtype="float32")
        return model.eval(), transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = first_line(error)
        raise UserError(f'cannot load the model "{name}" from the hub or a folder: {cause}.') from error
