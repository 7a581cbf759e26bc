"""The contest's neural network: one hidden layer, the trees' inputs, and the pinball loss at each level of a curve."""

from typing import NamedTuple

import numpy as np

from optimizer.learn.runtimes.curves import LEVELS, MEDIAN, Floats
from optimizer.learn.runtimes.features import FEATURES, Inputs

_HIDDEN, _BATCH, _STEPS = 32, 128, 400
_RATE, _DECAY = 0.01, 1.0

# Output 0 moves the median. Each other is a step outwards from it, which is positive, so the levels cannot cross.
_OUTWARDS = np.vstack([np.ones(len(LEVELS)), -np.tri(MEDIAN, len(LEVELS)), 1 - np.tri(len(LEVELS))[MEDIAN:-1]])


class Network(NamedTuple):
    """The last row of each layer is its bias."""

    hidden: Floats
    output: Floats

    def curves(self, inputs: Inputs) -> Floats:
        return self._forward(inputs)[-1]

    def gradients(self, inputs: Inputs, logs: Floats) -> tuple[Floats, Floats]:
        active, moves, curves = self._forward(inputs)
        by_raw = (((logs[:, None] < curves) - LEVELS) * inputs.spread) @ _OUTWARDS.T
        by_raw[:, 1:] *= moves[:, 1:] ** 2 / (moves[:, 1:] ** 2 + 0.25)
        by_active = (by_raw @ self.output[:-1].T) * (active > 0)
        return (
            np.vstack([inputs.features @ by_active, by_active.sum(axis=0)]),
            np.vstack([active.T @ by_raw, by_raw.sum(axis=0)]),
        )

    def _forward(self, inputs: Inputs) -> tuple[Floats, Floats, Floats]:
        active = np.maximum(inputs.features.T @ self.hidden[:-1] + self.hidden[-1], 0)
        raw = active @ self.output[:-1] + self.output[-1]
        moves = (raw + np.sqrt(raw**2 + 1)) / 2  # smooth and positive, as softplus is
        moves[:, 0] = raw[:, 0]
        return active, moves, inputs.start[:, MEDIAN, None] + inputs.spread * (moves @ _OUTWARDS)


def trained(inputs: Inputs, logs: Floats) -> Network:
    """By AdamW, at a rate that falls to 0."""
    random = np.random.default_rng(0)
    network = Network(random.normal(0, FEATURES**-0.5, (FEATURES + 1, _HIDDEN)), np.zeros((_HIDDEN + 1, len(LEVELS))))
    means, squares = ([np.zeros_like(layer) for layer in network] for _ in range(2))
    for step, batch in enumerate(random.integers(len(logs), size=(_STEPS, _BATCH))):
        rate = _RATE * (1 - step / _STEPS) * (1 - 0.99 ** (step + 1)) ** 0.5
        gradients = network.gradients(inputs.only(batch), logs[batch])
        for layer, gradient, mean, square in zip(network, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-8) + _DECAY * layer)
    return network
