"""A Hugging Face classifier whose layers we do not know. It can be zeroed, but not cut."""

from typing import Any

import torch
from torch import Tensor, nn


def weight_matrices(module: nn.Module) -> list[Tensor]:
    """The weights of linear, convolutional and recurrent layers: what zeroing applies to."""
    tables = {id(layer.weight) for layer in module.modules() if isinstance(layer, nn.Embedding)}
    return [p for p in module.parameters() if p.ndim > 1 and p.requires_grad and id(p) not in tables]


class GenericModel(nn.Module):
    """Has the interface of `Transformer`. Its features are whatever the source's last layer is given."""

    token_embeddings: Tensor

    def __init__(self, source: Any) -> None:
        super().__init__()
        table = source.get_input_embeddings()
        self.register_buffer("token_embeddings", table(torch.arange(table.num_embeddings)).detach())
        # Token embeddings come from outside, so the source need not keep its table.
        table.weight = nn.Parameter(table.weight[:1].clone(), requires_grad=False)
        self.last = [name for name, layer in source.named_modules() if isinstance(layer, nn.Linear)][-1]
        last = source.get_submodule(self.last).requires_grad_(False)
        self.classifier = nn.Linear(last.in_features, last.out_features)
        self.classifier.load_state_dict({"bias": torch.zeros(last.out_features), **last.state_dict()})
        source.config.pad_token_id, source.config.use_cache = source.config.pad_token_id or 0, False
        self.source = source

    @property
    def matrices(self) -> list[Tensor]:
        """The weights that can be zeroed."""
        return weight_matrices(self.source)

    @property
    def block_weights(self) -> int:
        """How many weights those matrices hold: what a rate is a share of."""
        return sum(matrix.numel() for matrix in self.matrices)

    def train(self, mode: bool = True) -> GenericModel:
        """Stay in evaluation mode: as in our own transformer, there is no dropout."""
        return self

    def features(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """The pooled state of each text, from its right-padded token embeddings."""
        given: list[Tensor] = []
        with self.source.get_submodule(self.last).register_forward_pre_hook(lambda _, x: given.append(x[0])):
            self.source(inputs_embeds=vectors, attention_mask=mask.long())
        if given[0].ndim == 2:
            return given[0]
        # A decoder scores every token, and keeps the last real one.
        last = mask.long() * (mask.long().cumsum(1) == mask.long().sum(1, keepdim=True))
        return (given[0] * last[..., None]).sum(1)
