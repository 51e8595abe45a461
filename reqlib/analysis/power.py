"""What a study of a given size can detect, known before anything is spent on it."""

from __future__ import annotations

from bisect import bisect_left

STEPS = 10_000  # the answer is a multiple of 1 / STEPS


def smallest_detectable(
    n: int, tests: int, discordance: float = 0.2, alpha: float = 0.05, power: float = 0.8
) -> float | None:
    """The least difference in accuracy that the exact McNemar test finds on `n` paired items.

    `alpha` is shared between `tests`, as in Bonferroni's correction and the first step of Holm's.
    `discordance` is the share of items that just one arm gets right. A difference cannot exceed it,
    so for a larger difference it rises to match. None if not even a difference of 1 would be found.
    Items count as independent: an effect that varies between projects is harder to find.
    """
    import numpy as np
    from scipy.special import bdtr, bdtrik

    tail = alpha / max(tests, 1) / 2
    pairs = np.arange(1, n + 1)
    pairs = pairs[0.5**pairs <= tail]  # fewer discordant pairs than these can never be significant
    most_losses = np.floor(bdtrik(tail, pairs, 0.5) + 1e-9)

    def found(step: int) -> bool:
        differing = max(discordance, step / STEPS)
        likelihood = bdtr(pairs, n, differing) - bdtr(pairs - 1, n, differing)
        losing = (1 - step / STEPS / differing) / 2
        return bool(likelihood @ bdtr(most_losses, pairs, losing) >= power)

    least = bisect_left(range(STEPS + 1), True, lo=1, key=found)
    return least / STEPS if least <= STEPS else None
