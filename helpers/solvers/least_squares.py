"""OLS, ridge, lasso and elastic net from a window's cross-products.

All four minimise  w'Gw / 2 - c'w + l1 |w|_1 + l2 |w|^2 / 2,  with G = Z'Z / n and c = Z'y / n.
"""

import numpy as np
from scipy.linalg.lapack import dposv

from helpers.solvers.moments import Window, directions

DAMPING = 1e-12  # Keeps Newton steps finite when columns are exactly collinear.
TOLERANCE = 1e-10  # On the optimality conditions, as a share of the largest covariance.


def solve_least_squares(window: Window, l1: np.ndarray, l2: np.ndarray) -> np.ndarray | None:
    """A column of coefficients for each pair of penalties, or None if one can't be trusted."""
    gram, covariance = window.gram, window.covariance
    coefficients = np.zeros((len(gram), len(l1)))

    # With no L1 term, one eigendecomposition serves every penalty.
    if (smooth := l1 == 0).any():
        if (found := directions(gram)) is None:
            return None
        values, vectors = found
        along = (covariance @ vectors)[:, None] / (values[:, None] + l2[smooth])
        coefficients[:, smooth] = vectors @ along

    # With one, go from the largest penalty down, each solution starting the next.
    w, identity = np.zeros(len(gram)), np.eye(len(gram))
    for k in np.argsort(-l1)[: np.count_nonzero(l1)]:
        if not _active_set(gram + l2[k] * identity if l2[k] else gram, covariance, l1[k], w):
            return None
        coefficients[:, k] = w
    return coefficients


def _active_set(gram: np.ndarray, covariance: np.ndarray, l1: float, w: np.ndarray) -> bool:
    """Move `w` to the exact lasso solution, in place, and say whether it got there.

    Once the signs of the coefficients are known the problem is linear. So guess them, solve, and
    walk toward that solution, stopping to drop any coefficient that reaches zero on the way. On
    arrival, admit the columns whose pull exceeds the penalty, and go again.
    """
    tolerance = TOLERANCE * np.abs(covariance).max(initial=0)
    damped = gram.copy()
    damped.flat[:: len(w) + 1] += DAMPING
    signs, arrived = np.sign(w), False
    for _ in range(50 * len(w) + 1):
        pull = covariance - gram @ w
        if arrived or not np.count_nonzero(signs):
            # At the optimum, pull = l1 * sign where w isn't zero, and |pull| <= l1 where it is.
            signs = np.sign(w)
            idle = signs == 0
            wrong = np.abs(pull - l1 * signs) > tolerance + l1 * idle
            if not np.count_nonzero(wrong):
                return True
            signs += np.sign(pull) * (wrong & idle)
        active = signs.nonzero()[0]
        sign, now = signs[active], w[active]
        _, step, failed = dposv(damped.take(active, 0).take(active, 1), pull[active] - l1 * sign)
        if failed:
            return False
        goal = now + step
        crossing = (goal * sign < 0).nonzero()[0]
        arrived = not len(crossing)
        if not arrived:
            shares = -now[crossing] / step[crossing]
            share = shares[shares.argmin()]
            goal = now + share * step
            dropped = crossing[shares == share]
            goal[dropped] = signs[active[dropped]] = 0
        w[active] = goal
    return False
