"""The GAN attack's idea: search around a text in an encoder-decoder's latent space.

Left to itself, a small decoder either copies the text or loses it. So it is led along the original,
and departs from it only where the moved latent state favours a word that can stand in.
"""

import zlib
from functools import lru_cache

import torch

from hedgerow.attacks.catalogue import AUTOENCODER
from hedgerow.attacks.resources import pretrained
from hedgerow.attacks.victim import Victim
from hedgerow.edits.synonyms import synonyms
from hedgerow.edits.words import Span, replace, word_spans

PROMPT = "Repeat this sentence: "
RADII = torch.linspace(0.4, 1.5, 16)  # in standard deviations of the latent state
LONGEST, CHOICES = 96, 8  # tokens, and how far down the decoder's list to look
SENSES = 3  # later synonyms belong to rarer senses of a word
GROUPS = [
    set(group.split())
    for group in "this that,these those,but yet,on upon,though although,very really,just simply".split(",")
]


def _stands_in(old: str, new: str) -> bool:
    return new != old and (
        new in synonyms(old, False)[:SENSES] or any({old, new} <= group for group in GROUPS)
    )


@lru_cache(maxsize=64)
def _neighbours(text: str) -> list[dict[Span, str]]:
    """Edits decoded from ever further away. They do not depend on the target, so attackers share them."""
    model, tokenizer = pretrained(AUTOENCODER, "ForSeq2SeqLM")
    prompt, wanted = (
        tokenizer(t, truncation=True, max_length=LONGEST, return_tensors="pt") for t in (PROMPT + text, text)
    )
    state = model.get_encoder()(prompt.input_ids).last_hidden_state
    generator = torch.Generator().manual_seed(zlib.crc32(prompt.input_ids.numpy().tobytes()))
    moved = (
        state
        + torch.randn(len(RADII), *state.shape[1:], generator=generator) * state.std() * RADII[:, None, None]
    )
    led = model.prepare_decoder_input_ids_from_labels(wanted.input_ids).expand(len(RADII), -1)
    likeliest = model(encoder_outputs=(moved,), decoder_input_ids=led).logits.topk(CHOICES).indices
    neighbours: list[dict[Span, str]] = [{} for _ in RADII]
    for start, end in word_spans(text):
        if (token := wanted.char_to_token(start)) is not None:
            for edits, ids in zip(neighbours, likeliest[:, token].tolist(), strict=True):
                words = (piece[1:] for piece in tokenizer.convert_ids_to_tokens(ids) if piece[0] == "▁")
                if new := next((word for word in words if _stands_in(text[start:end].lower(), word)), None):
                    edits[start, end] = new.capitalize() if text[start].isupper() else new
    return neighbours


def gan(victim: Victim) -> str | None:
    """The nearest decoded neighbour that gets through."""
    some = (
        victim.rng.sample(sorted(e.items()), min(len(e), victim.budget.words))
        for e in _neighbours(victim.text)
        if e
    )
    if texts := list(dict.fromkeys(replace(victim.text, dict(edits)) for edits in some)):
        through = victim.ask(texts)[1]
        return texts[int(through.argmax())] if through.any() else None
    return None
