"""Phasor PSO (Ghasemi and others): no inertia, and pulls that follow each particle's turning angle."""

import numpy as np


def ppso(swarm, rng):
    angle, limit = rng.uniform(0, 2 * np.pi, (len(swarm.position), 1)), 1.0
    while True:
        sin, cos = np.sin(angle), np.cos(angle)
        own, social = np.abs(cos) ** (2 * sin), np.abs(sin) ** (2 * cos)
        velocity = own * (swarm.best - swarm.position) + social * (swarm.leader - swarm.position)
        yield np.clip(velocity, -limit, limit)
        angle += np.abs(cos + sin) * 2 * np.pi
        limit = 2 * np.cos(angle) ** 2
