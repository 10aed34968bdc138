"""The one training loop."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TypeVar

import torch
from torch import Tensor, nn

from hedgerow.progress import track

Batch = TypeVar("Batch")
WARM_UP = 0.08
SHORTEST_WARM_UP = 10  # Adam's first steps move every weight by the whole learning rate, however few follow
MAX_GRADIENT_NORM = 1.0


def best_device() -> torch.device:
    """The GPU if there is one, and otherwise the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """Matrix products in bfloat16, where the hardware has it: they then run several times as fast."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def lr_schedule(step: int, steps: int) -> float:
    """The share of the learning rate that a step gets: linear warm-up, and then linear decay."""
    warm_up = max(WARM_UP * steps, SHORTEST_WARM_UP)
    return min((step + 1) / warm_up, (1 - step / steps) / (1 - WARM_UP), 1)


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
) -> None:
    """Train in place with AdamW. The zeros in the `sparse` weights stay frozen.

    `faster` are further tensors to train, each with its own learning rate.

    `losses` yields a step's loss in parts. Each is back-propagated before the next is asked for,
    so a later part can use the gradient of an earlier one at no cost.
    """
    parameters = [p for p in module.parameters() if p.requires_grad and p.numel()]
    device = parameters[0].device
    groups = [(parameters, learning_rate), *(([tensor], rate) for tensor, rate in faster)]
    optimiser = torch.optim.AdamW([{"params": group} for group, _ in groups], betas=(0.9, 0.98), fused=True)
    masks = [(weight, (weight != 0).to(weight.dtype)) for weight in sparse if not weight.all()]
    module.train()
    for step, batch in enumerate(track(islice(batches, steps), steps, name)):
        for group, (_, rate) in zip(optimiser.param_groups, groups, strict=True):
            group["lr"] = rate * lr_schedule(step, steps)
        with mixed_precision(device):
            for part in losses(batch):
                with torch.autocast(device.type, enabled=False):
                    part.backward()
        nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
        optimiser.step()
        optimiser.zero_grad()
        with torch.no_grad():
            for weight, mask in masks:
                weight.mul_(mask)
    module.eval()
