"""The 23 classic test functions (Yao, Liu and Lin 1999), each on [particles, dimensions]."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hedgerow.swarm.rules import Array

N = 30
PLACES = np.arange(1, N + 1)
HOLES = np.stack(np.meshgrid(*[np.arange(-32, 33, 16)] * 2), -1).reshape(-1, 2)
KOWALIK = (
    np.array([0.1957, 0.1947, 0.1735, 0.16, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246]),
    1 / np.array([0.25, 0.5, 1, 2, 4, 6, 8, 10, 12, 14, 16]),
)
# fmt: off
HARTMANN_3 = (
    [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381.5, 5743, 8828]],
)
HARTMANN_6 = (
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14],
     [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]],
    [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991],
     [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]],
)
SHEKEL = (
    np.array([[4, 4, 4, 4], [1, 1, 1, 1], [8, 8, 8, 8], [6, 6, 6, 6], [3, 7, 3, 7],
              [2, 9, 2, 9], [5, 5, 3, 3], [8, 1, 8, 1], [6, 2, 6, 2], [7, 3.6, 7, 3.6]]),
    np.array([0.1, 0.2, 0.2, 0.4, 0.4, 0.6, 0.3, 0.7, 0.5, 0.5]),
)
# fmt: on


@dataclass(frozen=True)
class Function:
    value: Callable[[Array], Array]
    low: float | tuple[float, ...]
    high: float | tuple[float, ...]
    optimum: list[float]
    noisy: bool = False  # a search sees it with uniform noise added

    @property
    def half_range(self):
        return float(np.mean(np.subtract(self.high, self.low))) / 2

    def errors(self, positions, moved_to=None):
        """Above the minimum, at positions in [-1, 1]. With `moved_to`, that position is the optimum."""
        if moved_to is None:
            x = self.low + self.half_range * (positions + 1)
        else:
            x = self.optimum + self.half_range * (positions - moved_to)
        return self.value(x) - self.value(np.array([self.optimum]))


def rosenbrock(x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, :-1] - 1) ** 2).sum(1)


def schwefel(x):
    x = np.clip(x, -500, 500)  # a shift would otherwise bring deeper minima into range
    return -(x * np.sin(np.sqrt(np.abs(x)))).sum(1)


def ackley(x):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(1))) - np.exp(np.cos(2 * np.pi * x).mean(1))


def _penalty(x, free):
    return 100 * (np.maximum(np.abs(x) - free, 0) ** 4).sum(1)


def penalised_1(x):
    y = (x + 1) / 4
    waves = 10 * np.sin(np.pi * (y + 1)) ** 2
    chain = (y[:, :-1] ** 2 * (1 + waves[:, 1:])).sum(1)
    return np.pi / N * (waves[:, 0] + chain + y[:, -1] ** 2) + _penalty(x, 10)


def penalised_2(x):
    waves, last = np.sin(3 * np.pi * x) ** 2, (x[:, -1] - 1) ** 2 * (1 + np.sin(2 * np.pi * x[:, -1]) ** 2)
    return 0.1 * (waves[:, 0] + ((x[:, :-1] - 1) ** 2 * (1 + waves[:, 1:])).sum(1) + last) + _penalty(x, 5)


def foxholes(x):
    return 1 / (1 / 500 + (1 / (PLACES[:25] + ((x[:, None] - HOLES) ** 6).sum(2))).sum(1))


def kowalik(x):
    (a, b), (x1, x2, x3, x4) = KOWALIK, x.T[..., None]
    return ((a - x1 * (b**2 + b * x2) / (b**2 + b * x3 + x4 + 1e-30)) ** 2).sum(1)


def camel(x):
    a, b = x.T
    return 4 * a**2 - 2.1 * a**4 + a**6 / 3 + a * b - 4 * b**2 + 4 * b**4


def branin(x):
    a, b = x.T
    return (
        (b - 5.1 * (a / 2 / np.pi) ** 2 + 5 * a / np.pi - 6) ** 2 + 10 * (1 - 1 / 8 / np.pi) * np.cos(a) + 10
    )


def goldstein_price(x):
    a, b = x.T
    first = 1 + (a + b + 1) ** 2 * (19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2)
    return first * (30 + (2 * a - 3 * b) ** 2 * (18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2))


def hartmann(widths, centres, x):
    return -np.exp(-(widths * (x[:, None] - np.divide(centres, 10_000)) ** 2).sum(2)) @ [1, 1.2, 3, 3.2]


def shekel(peaks, x):
    centres, widths = (table[:peaks] for table in SHEKEL)
    return -(1 / (((x[:, None] - centres) ** 2).sum(2) + widths)).sum(1)


def _scalable(value, bound, optimum=0.0, noisy=False):
    return Function(value, -bound, bound, [optimum] * N, noisy)


FUNCTIONS = {
    "sphere": _scalable(lambda x: (x**2).sum(1), 100),
    "Schwefel 2.22": _scalable(lambda x: np.abs(x).sum(1) + np.abs(x).prod(1), 10),
    "Schwefel 1.2": _scalable(lambda x: (x.cumsum(1) ** 2).sum(1), 100),
    "Schwefel 2.21": _scalable(lambda x: np.abs(x).max(1), 100),
    "Rosenbrock": _scalable(rosenbrock, 30, 1),
    "step": _scalable(lambda x: (np.floor(x + 0.5) ** 2).sum(1), 100),
    "quartic": _scalable(lambda x: x**4 @ PLACES, 1.28, noisy=True),
    "Schwefel 2.26": _scalable(schwefel, 500, 420.968746),
    "Rastrigin": _scalable(lambda x: (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(1), 5.12),
    "Ackley": _scalable(ackley, 32),
    "Griewank": _scalable(lambda x: (x**2).sum(1) / 4000 - np.cos(x / np.sqrt(PLACES)).prod(1) + 1, 600),
    "penalised 1": _scalable(penalised_1, 50, -1),
    "penalised 2": _scalable(penalised_2, 50, 1),
    "foxholes": Function(foxholes, -65.536, 65.536, [-31.97833] * 2),
    "Kowalik": Function(kowalik, -5, 5, [0.192833, 0.190836, 0.123117, 0.135766]),
    "camel": Function(camel, -5, 5, [0.089842, -0.712656]),
    "Branin": Function(branin, (-5, 0), (10, 15), [np.pi, 2.275]),
    "Goldstein-Price": Function(goldstein_price, -2, 2, [0, -1]),
    "Hartmann 3": Function(partial(hartmann, *HARTMANN_3), 0, 1, [0.114614, 0.555649, 0.852547]),
    "Hartmann 6": Function(
        partial(hartmann, *HARTMANN_6), 0, 1, [0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573]
    ),
    "Shekel 5": Function(partial(shekel, 5), 0, 10, [4.00004, 4.00013, 4.00004, 4.00013]),
    "Shekel 7": Function(partial(shekel, 7), 0, 10, [4.00057, 4.00069, 3.99949, 3.99961]),
    "Shekel 10": Function(partial(shekel, 10), 0, 10, [4.00075, 4.00059, 3.99966, 3.99951]),
}
