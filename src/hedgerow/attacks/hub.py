"""A Hugging Face sequence classifier as a target."""

import numpy as np

from hedgerow.attacks.targets import BlackBox
from hedgerow.decision import decision_rule
from hedgerow.errors import UserError
from hedgerow.metrics import Floats
from hedgerow.pretrained import is_classifier, load_pretrained, position_limit

BATCH = 64


def hub_classifier(name: str) -> BlackBox:
    """From the hub or a folder. As in transformers' pipeline, a single output is a sigmoid."""
    import torch

    model, tokenizer = load_pretrained(name, "ForSequenceClassification")
    config = model.config
    if not is_classifier(config) or config.problem_type == "regression":
        raise UserError(f"{name} is not a fine-tuned sequence classifier, so it has no verdicts to attack.")
    rule = decision_rule(config.problem_type == "multi_label_classification" or config.num_labels == 1)
    window = position_limit(config, tokenizer)

    def scorer(texts: list[str]) -> Floats:
        # Texts of equal length share a batch, so nothing is padded.
        ids = tokenizer(texts, truncation=True, max_length=window)["input_ids"]
        logits = np.empty((len(texts), config.num_labels))
        for length in set(map(len, ids)):
            same = [row for row in range(len(ids)) if len(ids[row]) == length]
            batches = len(same) if config.pad_token_id is None else 1 + len(same) // BATCH
            for rows in np.array_split(same, batches):
                with torch.no_grad():
                    logits[rows] = model(torch.tensor([ids[row] for row in rows])).logits.numpy()
        return rule.scores(logits)

    labels = tuple(config.id2label[i] for i in range(config.num_labels))
    return BlackBox(name, labels, scorer, rule.multi_label, deterministic=True)
