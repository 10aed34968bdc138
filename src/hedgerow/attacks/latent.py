"""The GAN attack's idea: search around a text in an encoder-decoder's latent space."""

import re
import zlib
from functools import lru_cache

import torch
from transformers.modeling_outputs import BaseModelOutput

from hedgerow.attacks.catalogue import AUTOENCODER
from hedgerow.attacks.resources import pretrained
from hedgerow.attacks.victim import Victim
from hedgerow.edits.synonyms import synonyms
from hedgerow.umps.lexicon import dictionary, valences

PROMPT = "Repeat this sentence: "
RADII = torch.linspace(0.3, 0.85, 16)  # in standard deviations of the latent state
LONGEST = 80  # tokens. The rest of a longer text is kept as it is
PIVOTS = frozenset(
    "no not never nothing none nor neither without hardly barely but too less least few only".split()
)


@lru_cache(maxsize=64)
def _neighbours(text: str) -> list[str]:
    """Decodings from ever further away. They do not depend on the target, so every attacker shares them."""
    model, tokenizer = pretrained(AUTOENCODER, "ForSeq2SeqLM")
    words = text.split()
    ids = tokenizer(PROMPT + " ".join(words[: LONGEST // 2]), return_tensors="pt").input_ids[:, : 2 * LONGEST]
    state = model.get_encoder()(ids).last_hidden_state
    noise = torch.randn(
        len(RADII),
        *state.shape[1:],
        generator=torch.Generator().manual_seed(zlib.crc32(ids.numpy().tobytes())),
    )
    moved = BaseModelOutput(last_hidden_state=state + noise * state.std() * RADII[:, None, None])
    decoded = model.generate(encoder_outputs=moved, do_sample=False, max_new_tokens=ids.shape[1])
    return [
        " ".join([head, *words[LONGEST // 2 :]])
        for head in tokenizer.batch_decode(decoded, skip_special_tokens=True)
    ]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower().replace("n't", " not"))


def _keeps_meaning(original: str, rewrite: str) -> bool:
    """No negation or charged word may come or go, save for a synonym, and at most one other word may go."""
    old, new = _words(original), _words(rewrite)
    lost, gained = set(old) - set(new), set(new) - set(old)
    swapped = {w for a in lost for b in gained if b in synonyms(a) or a[:5] == b[:5] for w in (a, b)}
    changed = (lost | gained) - swapped
    return (
        old != new
        and [w for w in old if w in PIVOTS] == [w for w in new if w in PIVOTS]
        and not any(word in valences() for word in changed)
        and sum(len(word) > 3 for word in changed) <= 1
        and gained <= dictionary()
    )


def gan(victim: Victim) -> str | None:
    texts = dict.fromkeys(_neighbours(victim.text))
    if allowed := [
        text for text in texts if victim.budget.allows(text) and _keeps_meaning(victim.text, text)
    ]:
        through = victim.ask(allowed)[1]
        return allowed[int(through.argmax())] if through.any() else None  # the nearest that works
    return None
