"""The product's GPT-2 transformer as a language model, which the product itself never needs."""

import math
from itertools import groupby

import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.paper.states import states_after
from hedgerow.training.examples import embed
from hedgerow.training.loop import mixed_precision
from hedgerow.training.transformer import activate


def equal_lengths(ids, size):
    """Batches that need no padding."""
    groups = [list(group) for _, group in groupby(sorted(ids, key=len), len)]
    return [group[start : start + size] for group in groups for start in range(0, len(group), size)]


class LanguageModel(nn.Module):
    """Only the blocks' matrices count as weights to compress. The word table stays as it is."""

    def __init__(self, body):
        super().__init__()
        self.body = body
        for other in (body.classifier, *(sublayer.inner_bias for sublayer in body.sublayers)):
            other.requires_grad_(False)

    def forward(self, ids):
        """[tokens, vocabulary]: the logits for each token but the first, in texts of one length."""
        vectors, mask = embed(self.body, [row[:-1] for row in ids])
        with mixed_precision(vectors.device):
            x = self.body.norm(states_after(self.body, vectors, mask, len(self.body.sublayers))).flatten(0, 1)
        # In float32: GPT-2's logits lie near -100, where bfloat16 is coarse.
        return F.linear(x, self.body.token_embeddings)


def next_token_loss(model, ids):
    return F.cross_entropy(logits := model(ids), torch.tensor(ids, device=logits.device)[:, 1:].flatten())


def distillation_loss(teacher, model, ids):
    """Against an even blend of the next token and the teacher's scores."""
    with torch.no_grad():
        wanted = teacher(ids).softmax(1) / 2
        wanted[torch.arange(len(wanted)), torch.tensor(ids)[:, 1:].flatten()] += 0.5
    return F.cross_entropy(model(ids), wanted)


@torch.no_grad()
def perplexity(model, batches):
    """Eq. 18."""
    tokens = [len(ids) * (len(ids[0]) - 1) for ids in batches]
    total = sum(
        count * float(next_token_loss(model, ids)) for count, ids in zip(tokens, batches, strict=True)
    )
    return math.exp(total / sum(tokens))


@torch.inference_mode()
def generate(body, prompt, count):
    """Greedily, a token at a time, with each attention's keys and values kept."""
    ids, kept, done = list(prompt), {}, 0

    def attend(sublayer, projected):
        query, *new = projected.unflatten(-1, (3, -1, body.family.head_size)).permute(1, 2, 0, 3)
        kept[sublayer] = torch.cat([kept[sublayer], torch.stack(new)], 2) if done else torch.stack(new)
        mixed = F.scaled_dot_product_attention(query, *kept[sublayer], is_causal=not done)
        return mixed.transpose(0, 1).flatten(1)

    for _ in range(count):
        x = body.token_embeddings[ids[done:]] + body.positions[done : len(ids)]
        for s in body.sublayers:
            if not s.width:
                x = x + s.outer_bias
                continue
            units = F.linear(s.norm(x), s.inner.flatten(0, 1), s.inner_bias.flatten())
            units = attend(s, units) if s.attends else activate(units, body.family.activation)
            x = x + F.linear(units, s.outer, s.outer_bias)
        done = len(ids)
        ids.append(int((body.token_embeddings @ body.norm(x[-1])).argmax()))
    return ids
