"""Loading a Hugging Face model into our transformer: one small function per family."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import nn

from hedgerow.config import require
from hedgerow.pretrained import is_classifier, load_pretrained, position_limit
from hedgerow.progress import say
from hedgerow.runtime.tokens import keep_every_word
from hedgerow.training.generic import GenericModel
from hedgerow.training.transformer import Activation, Family, Model, Sublayer, Transformer

ACTIVATIONS: dict[str, Activation] = {"gelu": "gelu", "gelu_new": "gelu_tanh", "relu": "relu"}


@dataclass(frozen=True)
class Base:
    """A pretrained model, ready to fine-tune."""

    model: Model
    tokenizer: Tokenizer
    labels: tuple[str, ...]  # those of an already fine-tuned classifier, else none
    multi_label: bool  # whether it scores those with sigmoids
    longest: int  # tokens


def _sublayer(inner: list[nn.Linear], outer: nn.Linear, norm: nn.LayerNorm) -> Sublayer:
    weights, biases = torch.stack([x.weight for x in inner]), torch.stack([x.bias for x in inner])
    return Sublayer(weights, biases, outer.weight, outer.bias, norm)


def _family(decoder: bool, activation: str, config: Any) -> Family:
    return Family(decoder, ACTIVATIONS[activation], config.hidden_size // config.num_attention_heads)


def _bert(source: Any) -> Transformer:
    body, sublayers = source.base_model, []
    for layer in body.encoder.layer:
        heads, merge, out = layer.attention.self, layer.attention.output, layer.output
        sublayers += [
            _sublayer([heads.query, heads.key, heads.value], merge.dense, merge.LayerNorm),
            _sublayer([layer.intermediate.dense], out.dense, out.LayerNorm),
        ]
    tables = body.embeddings
    positions = tables.position_embeddings.weight + tables.token_type_embeddings.weight[0]
    if source.config.model_type == "bert":
        pooler, classifier = body.pooler.dense, source.classifier
    else:  # RoBERTa counts positions from after its padding id
        positions = positions[source.config.pad_token_id + 1 :]
        pooler, classifier = source.classifier.dense, source.classifier.out_proj
    family, words = _family(False, source.config.hidden_act, source.config), tables.word_embeddings
    return Transformer(
        family, words.weight, positions, tables.LayerNorm, sublayers, classifier, (pooler, "tanh")
    )


def _distilbert(source: Any) -> Transformer:
    sublayers = []
    for layer in source.base_model.transformer.layer:
        heads = layer.attention
        sublayers += [
            _sublayer([heads.q_lin, heads.k_lin, heads.v_lin], heads.out_lin, layer.sa_layer_norm),
            _sublayer([layer.ffn.lin1], layer.ffn.lin2, layer.output_layer_norm),
        ]
    tables = source.base_model.embeddings
    return Transformer(
        _family(False, source.config.activation, source.config),
        tables.word_embeddings.weight,
        tables.position_embeddings.weight,
        tables.LayerNorm,
        sublayers,
        source.classifier,
        (source.pre_classifier, "relu"),
    )


def _gpt2(source: Any) -> Transformer:
    body, sublayers = source.base_model, []
    for block in body.h:
        for parts, inner, outer, norm in (
            (3, block.attn.c_attn, block.attn.c_proj, block.ln_1),
            (1, block.mlp.c_fc, block.mlp.c_proj, block.ln_2),
        ):
            weight, bias = inner.weight.T.unflatten(0, (parts, -1)), inner.bias.view(parts, -1)
            sublayers.append(Sublayer(weight, bias, outer.weight.T, outer.bias, norm))
    source.score.bias = nn.Parameter(torch.zeros(source.score.out_features))
    family = _family(True, source.config.activation_function, source.config)
    return Transformer(family, body.wte.weight, body.wpe.weight, body.ln_f, sublayers, source.score)


LOADERS: dict[str, Callable[[Any], Transformer]] = {
    "bert": _bert,
    "roberta": _bert,
    "xlm-roberta": _bert,
    "distilbert": _distilbert,
    "gpt2": _gpt2,
}


def _is_standard(config: Any) -> bool:
    """Whether it has none of the options that would make our transformer compute something else."""
    options = config.to_dict()
    activations = {
        options[key] for key in ("hidden_act", "activation", "activation_function") if key in options
    }
    unusual = any(options.get(key) for key in ("is_decoder", "scale_attn_by_inverse_layer_idx"))
    absolute = options.get("position_embedding_type", "absolute") == "absolute"
    return (
        activations <= set(ACTIVATIONS)
        and absolute
        and not unusual
        and options.get("scale_attn_weights", True)
    )


def load_base(name: str, tell: Callable[[str], object] = say) -> Base:
    """From the hub or a folder."""
    source, tokenizer = load_pretrained(name, "ForSequenceClassification")
    config = source.config
    require(
        not config.is_encoder_decoder, f"{name} is an encoder-decoder model: use an encoder or a decoder."
    )
    require(
        hasattr(tokenizer, "backend_tokenizer"),
        f"{name} has no tokenizer that the tokenizers library can run.",
    )
    tuned = is_classifier(config)
    multi_label = tuned and config.problem_type == "multi_label_classification"
    labels = tuple(config.id2label[i] for i in range(config.num_labels)) if tuned else ()
    if config.model_type not in LOADERS or not _is_standard(config):
        tell(
            f"This {config.model_type} model has no structured support: its weights are zeroed, not "
            "cut, so it gets smaller but no faster."
        )
        limit = position_limit(config, tokenizer)
        return Base(
            GenericModel(source), keep_every_word(tokenizer.backend_tokenizer), labels, multi_label, limit
        )
    model = LOADERS[config.model_type](source)
    if not tuned:
        model.pooler = None
    return Base(
        model, keep_every_word(tokenizer.backend_tokenizer), labels, multi_label, len(model.positions)
    )
