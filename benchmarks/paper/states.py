"""A transformer's states part of the way up, which the product itself never needs."""

from hedgerow.training.transformer import Packing, Transformer


def states_after(model, vectors, mask, sublayers):
    """Every token's state after this many sublayers."""
    packing = Packing(mask)
    x = packing.pack(model.input_states(vectors))
    for sublayer in model.sublayers[:sublayers]:
        x = sublayer(x, packing, model.family, None)
    return packing.pad(x)


def logits_from(model, x, mask, start):
    """The logits, from what the sublayer at `start` is given."""
    tables = model.token_embeddings, model.positions
    pooler = model.pooler and (model.pooler, model.pooler_activation)
    upper = Transformer(model.family, *tables, model.norm, model.sublayers[start:], model.classifier, pooler)
    return model.classifier(upper.pooled_state(x, mask))
