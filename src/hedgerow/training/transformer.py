"""One transformer for every supported family, as a chain of sublayers that can each be narrowed."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hedgerow.training.generic import GenericModel

Activation = Literal["gelu", "gelu_tanh", "relu", "tanh"]


@dataclass(frozen=True)
class Family:
    """GPT-2 is a decoder: causal, normalised before each sublayer and pooled at its last token."""

    decoder: bool
    activation: Activation
    head_size: int


def activate(x: Tensor, name: Activation) -> Tensor:
    """Apply the activation function of this name."""
    if name == "gelu_tanh":
        return F.gelu(x, approximate="tanh")
    return F.gelu(x) if name == "gelu" else F.relu(x) if name == "relu" else torch.tanh(x)


class Packing:
    """Where a batch's tokens lie end to end. Only attention needs them padded into a grid."""

    def __init__(self, mask: Tensor) -> None:
        self.mask, self.cells = mask, mask.flatten().nonzero()[:, 0]

    def pack(self, grid: Tensor) -> Tensor:
        """From [texts, longest, width] to [tokens, width]."""
        return grid.flatten(0, 1).index_select(0, self.cells)

    def pad(self, packed: Tensor) -> Tensor:
        """And back, with zeros for padding."""
        grid = packed.new_zeros(self.mask.numel(), packed.shape[1]).index_copy_(0, self.cells, packed)
        return grid.unflatten(0, self.mask.shape)


class Sublayer(nn.Module):
    """Attention or feed-forward. `inner` is [parts, width, hidden] and `outer` [hidden, width].

    Attention has three parts (query, key, value) and feed-forward has one, so both are cut alike.
    At width zero only the bias and the normalisation are left, and with no `norm` either it is skipped.
    """

    def __init__(
        self, inner: Tensor, inner_bias: Tensor, outer: Tensor, outer_bias: Tensor, norm: nn.LayerNorm | None
    ) -> None:
        super().__init__()
        self.inner = nn.Parameter(inner.detach().contiguous())
        self.inner_bias = nn.Parameter(inner_bias.detach().contiguous())
        self.outer = nn.Parameter(outer.detach().contiguous())
        self.outer_bias = nn.Parameter(outer_bias.detach().contiguous())
        self.norm = norm
        # Hooks on these two see what each matrix multiplies.
        self.entering, self.leaving = nn.Identity(), nn.Identity()

    @property
    def attends(self) -> bool:
        """Whether it is attention, and not feed-forward."""
        return self.inner.shape[0] == 3

    @property
    def width(self) -> int:
        """How many neurons it has left, or dimensions of all its heads together."""
        return self.inner.shape[1]

    @property
    def column_weights(self) -> int:
        """How many weights go with each unit of width."""
        return (self.inner.shape[0] + 1) * self.inner.shape[2]

    def forward(self, x: Tensor, packing: Packing, family: Family, pooled: Tensor | None) -> Tensor:
        """On [tokens, hidden]. With `pooled`, one token of each text, only those are computed."""
        if self.norm is None:
            return x
        residual = x if pooled is None else x[pooled]
        update: Tensor = self.outer_bias
        if self.width:
            x = self.entering(self.norm(x) if family.decoder else x)
            if self.attends:
                units = self._attend(x, packing, family, pooled)
            else:
                units = activate(F.linear(x, self.inner.squeeze(0), self.inner_bias[0]), family.activation)
            update = F.linear(self.leaving(units), self.outer, self.outer_bias)
        return residual + update if family.decoder else self.norm(residual + update)

    def _attend(self, x: Tensor, packing: Packing, family: Family, pooled: Tensor | None) -> Tensor:
        def projected(weights: Tensor, biases: Tensor) -> tuple[Tensor, ...]:
            product = F.linear(x, weights.flatten(0, 1), biases.flatten())
            return packing.pad(product).float().chunk(len(weights), -1)

        if pooled is None:
            parts = projected(self.inner, self.inner_bias)
        else:
            asking = F.linear(x[pooled], self.inner[0], self.inner_bias[0]).float()[:, None]
            parts = asking, *projected(self.inner[1:], self.inner_bias[1:])
        query, key, value = (part.unflatten(-1, (-1, family.head_size)).transpose(1, 2) for part in parts)
        causal = family.decoder and pooled is None  # padding is on the right, so this hides it too
        visible = None if causal else packing.mask[:, None, None, :]
        # In bfloat16, a CPU's backward pass is three times slower, and cuDNN plans anew for every shape.
        with torch.autocast(x.device.type, enabled=False):
            mixed = F.scaled_dot_product_attention(query, key, value, visible, is_causal=causal)
        mixed = mixed.transpose(1, 2).flatten(2)
        return packing.pack(mixed) if pooled is None else mixed[:, 0]


class Transformer(nn.Module):
    """A classifier over token ids. `norm` follows an encoder's embeddings and ends a decoder."""

    token_embeddings: Tensor
    positions: Tensor

    def __init__(
        self,
        family: Family,
        token_embeddings: Tensor,
        positions: Tensor,
        norm: nn.LayerNorm,
        sublayers: list[Sublayer],
        classifier: nn.Linear,
        pooler: tuple[nn.Linear, Activation] | None = None,
    ) -> None:
        super().__init__()
        self.family = family
        # Buffers are frozen once the dense model is trained, which lets every version share one stored copy.
        self.register_buffer("token_embeddings", token_embeddings.detach())
        self.register_buffer("positions", positions.detach())
        self.norm = norm
        self.chain = nn.ModuleList(sublayers)
        self.classifier = classifier
        self.pooler = pooler[0] if pooler else None
        self.pooler_activation: Activation = pooler[1] if pooler else "tanh"

    @property
    def sublayers(self) -> list[Sublayer]:
        """Attention and feed-forward in turn, including any cut to width zero."""
        return [sublayer for sublayer in self.chain if isinstance(sublayer, Sublayer)]

    @property
    def block_weights(self) -> int:
        """How many weights the sublayers' matrices hold: what a rate is a share of."""
        return sum(s.width * s.column_weights for s in self.sublayers)

    @property
    def matrices(self) -> list[Tensor]:
        """The weights that can be zeroed."""
        return [matrix for s in self.sublayers if s.width for matrix in (s.inner, s.outer)]

    @property
    def last_attention(self) -> int:
        """After this sublayer no token reads another, so only the pooled one need be computed."""
        return max(i for i, s in enumerate(self.sublayers) if s.attends and s.width)

    def features(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """The pooled state of each text, from its right-padded token embeddings."""
        return self.pooled_state(self.input_states(vectors), mask)

    def input_states(self, vectors: Tensor) -> Tensor:
        """Every token's state before the first sublayer."""
        x = vectors + self.positions[: vectors.shape[1]]
        return x if self.family.decoder else self.norm(x)

    def pooled_state(self, x: Tensor, mask: Tensor) -> Tensor:
        """Run these states through all the sublayers, and pool them."""
        decoder, last, lengths = self.family.decoder, self.last_attention, mask.sum(1)
        packing, pooled = Packing(mask), lengths.cumsum(0) - (1 if decoder else lengths)
        x = packing.pack(x)
        for i, sublayer in enumerate(self.sublayers):
            x = sublayer(x, packing, self.family, pooled if i == last else None)
        x = self.norm(x) if decoder else x
        return x if self.pooler is None else activate(self.pooler(x), self.pooler_activation)


Model = Transformer | GenericModel
