"""The one training loop."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from hedgerow.progress import track

Batch = TypeVar("Batch")
WARM_UP = 0.08
SHORTEST_WARM_UP = 10  # Adam's first steps move every weight by the whole learning rate, however few follow
ADAMW = partial(torch.optim.AdamW, betas=(0.9, 0.98), fused=True)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """Matrix products in bfloat16, where the hardware has it: they then run several times as fast."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def train(
    module: nn.Module,
    losses: Callable[[Batch], Iterable[Tensor]],
    batches: Iterable[Batch],
    steps: int,
    learning_rate: float,
    *,
    sparse: Sequence[Tensor] = (),
    faster: Sequence[tuple[Tensor, float]] = (),
    name: str = "training",
    method: Callable[[list[dict[str, Any]]], torch.optim.Optimizer] = ADAMW,
) -> None:
    """Descend with warm-up and linear decay. The zeros in the `sparse` weights stay frozen.

    `faster` are further tensors to train, each with its own learning rate.

    `losses` yields a step's loss in parts. Each is back-propagated before the next is asked for,
    so a later part can use the gradient of an earlier one at no cost.
    """
    parameters = [p for p in module.parameters() if p.requires_grad and p.numel()]
    device = parameters[0].device
    groups = [(parameters, learning_rate), *(([tensor], rate) for tensor, rate in faster)]
    optimiser = method([{"params": group} for group, _ in groups])
    alive = [(weight, (weight != 0).to(weight.dtype)) for weight in sparse if not weight.all()]
    warm_up = max(WARM_UP * steps, SHORTEST_WARM_UP)
    module.train()
    for step, batch in enumerate(track(islice(batches, steps), steps, name)):
        ramp = min((step + 1) / warm_up, (1 - step / steps) / (1 - WARM_UP), 1)
        for group, (_, rate) in zip(optimiser.param_groups, groups, strict=True):
            group["lr"] = rate * ramp
        with mixed_precision(device):
            for part in losses(batch):
                with torch.autocast(device.type, enabled=False):
                    part.backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        with torch.no_grad():
            for weight, mask in alive:
                weight.mul_(mask)
    module.eval()
