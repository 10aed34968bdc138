"""A model as plain facts and weights, from which it can be put together again."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import count, takewhile
from typing import Any

from torch import Tensor, nn

from hedgerow.training.generic import GenericModel
from hedgerow.training.transformer import Family, Model, Sublayer, Transformer


def architecture_of(model: Model) -> dict[str, Any]:
    """All that its weights' shapes do not say."""
    if isinstance(model, GenericModel):
        return {"transformers": model.source.config.to_dict() | {"_name_or_path": ""}}
    return {"family": asdict(model.family), "eps": model.norm.eps, "pooler": model.pooler_activation}


def _transformer(architecture: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Transformer:
    def norm() -> nn.LayerNorm:
        return nn.LayerNorm(len(weights["norm.weight"]), architecture["eps"])

    def linear(name: str) -> nn.Linear:
        outputs, inputs = weights[f"{name}.weight"].shape
        return nn.Linear(inputs, outputs)

    def sublayer(n: int) -> Sublayer:
        inner, inner_bias, outer, outer_bias = (
            weights[f"chain.{n}.{part}"] for part in ("inner", "inner_bias", "outer", "outer_bias")
        )
        return Sublayer(
            inner, inner_bias, outer, outer_bias, norm() if f"chain.{n}.norm.weight" in weights else None
        )

    return Transformer(
        Family(**architecture["family"]),
        weights["token_embeddings"],
        weights["positions"],
        norm(),
        list(map(sublayer, takewhile(lambda n: f"chain.{n}.inner" in weights, count()))),
        linear("classifier"),
        (linear("pooler"), architecture["pooler"]) if "pooler.weight" in weights else None,
    )


def _generic(config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> GenericModel:
    import transformers  # takes seconds, which our own transformer never needs to spend

    settings = transformers.AutoConfig.for_model(**config)
    model = GenericModel(
        transformers.AutoModelForSequenceClassification.from_config(settings, trust_remote_code=False).eval()
    )
    model.classifier = nn.Linear(model.classifier.in_features, len(weights["classifier.bias"]))
    return model


def model_from(architecture: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Model:
    """The model whose `architecture_of` and `state_dict` these are."""
    config = architecture.get("transformers")
    model = _generic(config, weights) if config else _transformer(architecture, weights)
    model.load_state_dict(weights)
    return model
