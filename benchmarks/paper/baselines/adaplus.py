"""AdaPlus (Guan): Nesterov's momentum, with steps scaled by how far gradients stray from it."""

import torch

FIRST, SECOND, EPSILON = 0.9, 0.999, 1e-8


class AdaPlus(torch.optim.Optimizer):
    def __init__(self, weights, lr):
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for weight in group["params"]:
                steps, mean, stray = self.state[weight].get("moments", (0, 0, 0))
                steps, mean = steps + 1, FIRST * mean + (1 - FIRST) * weight.grad
                stray = SECOND * stray + (1 - SECOND) * (weight.grad - mean) ** 2 + EPSILON
                self.state[weight]["moments"] = steps, mean, stray
                ahead = (FIRST * mean + (1 - FIRST) * weight.grad) / (1 - FIRST**steps)
                weight -= group["lr"] * ahead / ((stray / (1 - SECOND**steps)).sqrt() + EPSILON)
