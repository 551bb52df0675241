"""Run the fast solver that covers a list of models over the folds."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from joblib.parallel import get_active_backend
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge

from helpers.solvers.coverage import inverse_penalty
from helpers.solvers.least_squares import solve_least_squares
from helpers.solvers.logistic import solve_logistic
from helpers.solvers.moments import Window, windows
from helpers.solvers.progress import with_progress

ROWS_PER_TASK = 600_000  # About a tenth of a second, so that an interrupt is answered promptly.


def fast_fits(
    models: list[BaseEstimator],
    X: np.ndarray,
    y: np.ndarray,
    day: np.ndarray,
    folds: Sequence[tuple[slice, slice]],
) -> Iterator[tuple[np.ndarray, np.ndarray] | None]:
    """Each fold's predictions and coefficients, as `fitting.fit_fold` would give them.

    A fold that is too ill-conditioned to trust gives None.
    """
    logistic = type(models[0]) is LogisticRegression
    spans = [train for train, _ in folds]
    if logistic:
        solved = _logistic(models, X, np.where(np.isnan(y), np.nan, y == 1), spans)
    else:
        solved = _least_squares(models, X, y, spans)
    solved = with_progress(solved, len(folds), "fold")
    for (_, test), (window, solution) in zip(folds, solved, strict=True):
        if solution is None:
            yield None
            continue
        coefficients = np.zeros((len(models), X.shape[1]))
        coefficients[:, window.varying] = solution[:-1].T
        scores = _scores(X[test], day[test], window, solution)
        yield expit(scores) if logistic else scores, coefficients


def _scores(X: np.ndarray, day: np.ndarray, window: Window, solution: np.ndarray) -> np.ndarray:
    """Z w + intercept, measured from each date's first row.

    A forecast that uses only calendar columns then ties exactly, with no rounding error to rank.
    """
    slopes = solution[:-1].T / window.scale
    sizes = np.bincount(day - day[0])
    columns = X.T[window.varying]
    first = columns[:, sizes.cumsum() - sizes]
    columns -= first.repeat(sizes, axis=1)
    level = slopes @ (first.T - window.origin - window.offset).T + solution[-1:].T
    return (slopes @ columns + level.repeat(sizes, axis=1)).T


def _least_squares(
    models: list[BaseEstimator], X: np.ndarray, y: np.ndarray, spans: list[slice]
) -> Iterator[tuple[Window, np.ndarray | None]]:
    alpha = np.array([getattr(model, "alpha", 0) for model in models], dtype=float)
    l1 = alpha * [getattr(model, "l1_ratio", 0) for model in models]
    for window in windows(X, y, spans):
        # Ridge penalises the sum of squared errors; the other two penalise their mean.
        l2 = alpha / window.n if type(models[0]) is Ridge else alpha - l1
        slopes = solve_least_squares(window, l1, l2)
        intercepts = np.full(len(models), window.y_mean * models[0].fit_intercept)
        yield window, None if slopes is None else np.vstack([slopes, intercepts])


def _logistic(
    models: list[BaseEstimator], X: np.ndarray, y: np.ndarray, spans: list[slice]
) -> Iterator[tuple[Window, np.ndarray | None]]:
    C = np.array([inverse_penalty(model) for model in models], dtype=float)
    tolerance = max(min(model.tol for model in models), 1e-10)
    longest = max(span.stop - span.start for span in spans)
    pending = zip(spans, windows(X, y, spans), strict=True)
    batches = iter(lambda: list(islice(pending, max(ROWS_PER_TASK // longest, 1))), [])
    # Unless `parallel_config` says otherwise, use as many threads as cores and memory allow.
    _, n_jobs = get_active_backend()
    n_jobs = n_jobs or min(cpu_count(), 2 * len(X) // longest)
    # Every task gets the same X, not a slice of it, so that a cluster receives it once.
    tasks = (
        delayed(_logistic_batch)(X, y, batch, C, bool(models[0].fit_intercept), tolerance)
        for batch in batches
    )
    for results in Parallel(n_jobs, prefer="threads", return_as="generator")(tasks):
        yield from results


def _logistic_batch(
    X: np.ndarray, y: np.ndarray, folds: list[tuple[slice, Window]], *settings: Any
) -> list[tuple[Window, np.ndarray | None]]:
    return list(zip((w for _, w in folds), solve_logistic(X, y, folds, *settings), strict=True))
