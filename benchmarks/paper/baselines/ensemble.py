"""The three models that ADP and DT train together. To save time they can share their lower layers."""

import copy

from torch import nn

from benchmarks.paper.states import logits_from, states_after
from hedgerow.training.examples import embed

MEMBERS = 3


class Ensemble(nn.Module):
    matrices = ()  # none has zeros to keep

    def __init__(self, model, shared):
        super().__init__()
        self.fork = 2 * min(round(shared * len(model.sublayers) / 2), model.last_attention // 2)
        common = [model.token_embeddings, model.positions, *model.sublayers[: self.fork]]
        common += [] if model.family.decoder else [model.norm]
        others = [copy.deepcopy(model, {id(part): part for part in common}) for _ in range(MEMBERS - 1)]
        for other in others:
            nn.init.normal_(other.classifier.weight, std=float(model.classifier.weight.detach().std()))
        self.members = nn.ModuleList([model, *others])

    @property
    def token_embeddings(self):
        return self.members[0].token_embeddings

    def _apply(self, move):
        super()._apply(move)
        for member in self.members:  # moving to another device would give each its own table
            member.token_embeddings = self.token_embeddings
        return self

    def trunk(self, ids):
        """The last state that the members have in common, and its mask."""
        vectors, mask = embed(self, ids)
        return states_after(self.members[0], vectors, mask, self.fork), mask

    def forward(self, x, mask):
        """Each member's logits, from the trunk's state."""
        return [logits_from(member, x, mask, self.fork).float() for member in self.members]
