"""Run folds wherever `joblib.parallel_config` says, and bring the workers' warnings home."""

import os
import platform
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from helpers.solvers.progress import with_progress

_thread_pools = cache(ThreadpoolController)  # Finding the pools takes longer than a ridge fit.


def one_blas_thread() -> AbstractContextManager:
    """On matrices as small as a fold's, BLAS threads only get in each other's way."""
    return _thread_pools().limit(limits=1, user_api="blas")


def map_folds(function: Callable[..., Any], shared: tuple, folds: Sequence[Any]) -> list[Any]:
    """`[function(*shared, fold) for fold in folds]`, perhaps in parallel.

    Every task gets the same objects, not slices of them, so that a cluster receives them once.
    """
    caller = _process()
    tasks = (delayed(_with_warnings)(caller, function, *shared, fold) for fold in folds)
    finished = Parallel(return_as="generator")(tasks)
    results = []
    for result, messages in with_progress(finished, len(folds), "fold"):
        for message in messages:
            warnings.warn(message, stacklevel=4)  # The line that called `walk_forward`.
        results.append(result)
    return results


def _with_warnings(
    caller: tuple[str, int], function: Callable[..., Any], *arguments: Any
) -> tuple[Any, list[Any]]:
    if caller == _process():
        return function(*arguments), []
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = function(*arguments)
    return result, [warning.message for warning in caught]


def _process() -> tuple[str, int]:
    return platform.node(), os.getpid()
