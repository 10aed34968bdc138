"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn

from hedgerow.progress import plot, track
from hedgerow.training.workers import add_up, add_up_rows, agreed

WARM_UP = 0.08
SHORTEST_WARM_UP = 10  # Adam's first steps move every weight by the whole learning rate, however few follow
MAX_GRADIENT_NORM = 1.0
LOSS = "training/loss"  # the curve that has a point for each step


def best_device() -> torch.device:
    """The GPU if there is one, and otherwise the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in it. Setting ATEN_CPU_CAPABILITY=avx2 makes a CPU do without."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return allowed and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision(device: torch.device) -> torch.autocast:
    """Matrix products in bfloat16, where the hardware has it: they then run several times as fast."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def lr_schedule(step: int, steps: float) -> float:
    """The share of the learning rate that a step gets: linear warm-up, and then linear decay."""
    warm_up = max(WARM_UP * steps, SHORTEST_WARM_UP)
    return min((step + 1) / warm_up, (1 - step / steps) / (1 - WARM_UP), 1)


def _schedule(steps: int, seconds: float) -> Iterator[float]:
    """Each step's `lr_schedule`. Where time runs out before the steps do, it decays by the clock."""
    start, horizon = time.monotonic(), float(steps)
    for step in range(steps):
        if step and seconds < math.inf:
            horizon = min(steps, agreed(step * seconds / (time.monotonic() - start)))
        if step + 0.5 > horizon:
            return
        yield lr_schedule(step, horizon)


def train[Batch](
    module: nn.Module,
    losses: Callable[[Batch], Iterable[Tensor]],
    batches: Iterable[Batch],
    steps: int,
    learning_rate: float,
    *,
    sparse: Sequence[Tensor] = (),
    tables: Sequence[tuple[Tensor, float]] = (),
    seconds: float = math.inf,
    name: str = "training",
) -> None:
    """Train in place with AdamW, for at most `seconds`. The zeros in the `sparse` weights stay frozen.

    `tables` are embedding tables to train too, each with its own learning rate.

    `losses` yields a step's loss in parts. Each is back-propagated before the next is asked for,
    so a later part can use the gradient of an earlier one at no cost. With several workers, each
    yields the loss of its own share of the batch, and their gradients are added up.
    """
    parameters = [p for p in module.parameters() if p.requires_grad and p.numel()]
    device = parameters[0].device
    groups = [(parameters, learning_rate), *(([tensor], rate) for tensor, rate in tables)]
    optimiser = torch.optim.AdamW([{"params": group} for group, _ in groups], betas=(0.9, 0.98), fused=True)
    masks = [(weight, (weight != 0).to(weight.dtype)) for weight in sparse if not weight.all()]
    module.train()
    shares = track(_schedule(steps, seconds), steps, name)
    for step, (share, batch) in enumerate(zip(shares, batches, strict=False), 1):
        for group, (_, rate) in zip(optimiser.param_groups, groups, strict=True):
            group["lr"] = rate * share
        loss = torch.zeros((), device=device)
        with mixed_precision(device):
            for part in losses(batch):
                with torch.autocast(device.type, enabled=False):
                    part.backward()
                loss += part.detach().sum()
        # Gradients need no more precision than bfloat16's, which halves the traffic.
        add_up([loss, *(p.grad for p in parameters if p.grad is not None)], torch.bfloat16)
        for table, _ in tables:
            assert table.grad is not None
            add_up_rows(table.grad)
        plot(name, LOSS, step, float(loss))
        nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
        optimiser.step()
        optimiser.zero_grad()
        with torch.no_grad():
            for weight, mask in masks:
                weight.mul_(mask)
    module.eval()
