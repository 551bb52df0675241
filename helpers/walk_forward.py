"""Fit a model on each training window and forecast the dates that follow."""

import os
import platform
import warnings
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import ThreadpoolController

from helpers.cv import MultipleTimeSeriesCV
from helpers.data.panel import level_codes, require_unique, values_on
from helpers.progress import with_progress
from helpers.solvers.coverage import covered, run_to_convergence
from helpers.solvers.dispatch import Fit, fast_fits

_thread_pools = cache(ThreadpoolController)  # Finding the pools takes longer than a ridge fit.


@dataclass(frozen=True, eq=False)
class WalkForward:
    """What `walk_forward` returns.

    predictions: the test rows, in date order, with a column per grid value (or `prediction`).
    coefficients: per standard deviation of each feature, by `fold` and grid value; or None.
    """

    predictions: pd.DataFrame
    coefficients: pd.DataFrame | None


def walk_forward(
    estimator: BaseEstimator, X: pd.DataFrame, y: pd.Series, cv: MultipleTimeSeriesCV, **grid: Any
) -> WalkForward:
    """In each fold, standardise on the training rows that have a label, fit, and predict.

    `grid` varies one parameter, as in `alpha=[1, 10, 100]`. A classifier gives the probability
    of class 1, or its decision function if it has no probabilities. Any scikit-learn estimator
    works; OLS, ridge, lasso, elastic net and L2 logistic regression go through `helpers.solvers`,
    which finds the same optimum much sooner.
    """
    if not isinstance(cv, MultipleTimeSeriesCV):
        raise TypeError("cv must be a MultipleTimeSeriesCV: other splitters train on the future.")
    models, labels = _candidates(estimator, grid)
    dates, day = level_codes(X, "date", "X")
    features, index = _complete_values(X), X.index
    target = values_on(y, index, "y")
    cv.check_label(y.name)

    # With rows in date order, every window is a slice, and nothing needs copying.
    if (np.diff(day) < 0).any():
        order = np.argsort(day, kind="stable")
        features, target = features.T.take(order, axis=1).T, target[order]
        index, day = index[order], day[order]
    first_row = np.searchsorted(day, np.arange(len(dates) + 1))
    folds = [
        (slice(*first_row[[train.start, train.stop]]), slice(*first_row[[test.start, test.stop]]))
        for train, test in cv.folds(len(dates))
    ]
    _check_labels(target, folds, dates, day, is_classifier(estimator))

    fits: list[Any] = [None] * len(folds)
    # On matrices this small, BLAS threads only get in each other's way.
    with _thread_pools().limit(limits=1, user_api="blas"):
        if fast := covered(models, target):
            solved = fast_fits(models, features, target, day, folds)
            fits = list(with_progress(solved, len(folds), "fold"))
        if left := [number for number, fit in enumerate(fits) if fit is None]:
            models = [run_to_convergence(model) for model in models] if fast else models
            solved = _general_fits(models, features, target, X.columns, [folds[n] for n in left])
            for number, fit in zip(left, with_progress(solved, len(left), "fold"), strict=True):
                fits[number] = fit

    predictions, coefficients = zip(*fits, strict=True)
    forecasts = pd.DataFrame(np.vstack(predictions), index[folds[0][1].start :], labels, copy=False)
    if any(block is None for block in coefficients):
        return WalkForward(forecasts, None)
    numbers = pd.RangeIndex(len(folds), name="fold")
    rows = pd.MultiIndex.from_product([numbers, labels]) if grid else numbers
    return WalkForward(forecasts, pd.DataFrame(np.vstack(coefficients), rows, X.columns))


def _fit_fold(
    models: list[BaseEstimator], X: np.ndarray, y: np.ndarray, names: pd.Index,
    train: slice, test: slice,
) -> Fit:  # fmt: skip
    """The plain recipe for one fold, which the fast solvers must reproduce."""
    labelled = ~np.isnan(y[train])
    scaler = StandardScaler()
    Z_train, Z_test = scaler.fit_transform(X[train][labelled]), scaler.transform(X[test])
    predictions: list[np.ndarray] = []
    coefficients: list[Any] = []
    for candidate in models:
        # Fresh frames: a pipeline may pick columns by name, and a model may overwrite its input.
        seen, unseen = pd.DataFrame(Z_train, columns=names), pd.DataFrame(Z_test, columns=names)
        model = clone(candidate).fit(seen, y[train][labelled])
        weights = _coefficients(model, names)
        if not is_classifier(model):
            predictions.append(np.ravel(model.predict(unseen)))
        else:
            one = list(model.classes_).index(1)
            scores = getattr(model, "predict_proba", None) or model.decision_function
            predictions.append(_for_class(scores(unseen).reshape(len(unseen), -1).T, one))
            # Between classes, SVC has a row of weights per pair and not per class.
            if weights is not None:
                by_class = len(weights) == 1 or not hasattr(model, "support_")
                weights = _for_class(weights, one) if by_class else None
        coefficients.append(weights)
    linear = all(weights is not None for weights in coefficients)
    return Fit(np.column_stack(predictions), np.vstack(coefficients) if linear else None)


def _for_class(rows: np.ndarray, position: int) -> np.ndarray:
    """Pick a class's row. A single row speaks for the second of two classes."""
    return rows[position] if len(rows) > 1 else rows[0] * (1 if position else -1)


def _coefficients(model: BaseEstimator, names: pd.Index) -> np.ndarray | None:
    """The model's weights, a row per output, if they belong to the columns of X."""
    while isinstance(model, Pipeline) and all(
        isinstance(step, StandardScaler) for _, step in model.steps[:-1]
    ):
        model = model[-1]
    weights = getattr(model, "coef_", None)
    return None if weights is None or weights.shape[-1] != len(names) else np.atleast_2d(weights)


def _general_fits(
    models: list[BaseEstimator], X: np.ndarray, y: np.ndarray, names: pd.Index,
    folds: Iterable[tuple[slice, slice]],
) -> Iterator[Fit]:  # fmt: skip
    """Run `_fit_fold` wherever `joblib.parallel_config` says, and pass on workers' warnings."""
    # Every task gets the same X, not a slice of it, so that a cluster receives it once.
    tasks = (delayed(_with_warnings)(_process(), models, X, y, names, *fold) for fold in folds)
    for fit, messages in Parallel(return_as="generator")(tasks):
        for message in messages:
            warnings.warn(message, stacklevel=3)
        yield fit


def _with_warnings(caller: tuple[str, int], *arguments: Any) -> tuple[Fit, list[Any]]:
    if caller == _process():
        return _fit_fold(*arguments), []
    with warnings.catch_warnings(record=True, action="always") as caught:
        return _fit_fold(*arguments), [warning.message for warning in caught]


def _process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def _candidates(estimator: BaseEstimator, grid: dict[str, Any]) -> tuple[list[Any], pd.Index]:
    """One model per grid value, and the labels of their columns."""
    if not grid:
        return [clone(estimator)], pd.Index(["prediction"])
    if len(grid) > 1:
        raise ValueError(f"The grid varies one parameter, not {list(grid)}. Loop over the others.")
    ((name, values),) = grid.items()
    values = list(values) if pd.api.types.is_list_like(values) else [values]
    dtype = object if None in values else None  # pandas would turn None into NaN.
    labels = pd.Index(values, dtype, name=name, tupleize_cols=False)
    if labels.empty or labels.has_duplicates:
        raise ValueError(f"The grid for {name} needs at least one value, and no value twice.")
    blank = clone(estimator)
    return [deepcopy(blank).set_params(**{name: value}) for value in values], labels


def _complete_values(X: pd.DataFrame) -> np.ndarray:
    if not isinstance(X, pd.DataFrame) or X.columns.empty:
        raise TypeError("X must be a DataFrame with at least one column.")
    require_unique(X, "X")
    if text := [name for name, dtype in X.dtypes.items() if dtype.kind not in "biuf"]:
        raise ValueError(f"X has columns that aren't numbers: {text}.")
    values = X.to_numpy(float)
    if not (finite := np.isfinite(values)).all():
        raise ValueError(
            f"X has NaN or infinity in {list(X.columns[~finite.all(axis=0)])}, first at "
            f"{X.index[~finite.all(axis=1)][0]}. Fill or drop those rows."
        )
    return values


def _check_labels(
    y: np.ndarray, folds: list[tuple[slice, slice]], dates: pd.Index, day: np.ndarray, classes: bool
) -> None:
    """Refuse, before any work is done, a training window from which nothing can be learnt."""
    labelled = ~np.isnan(y)
    if classes and (y[labelled] % 1 != 0).any():
        raise ValueError("A classifier needs class labels, such as (y > 0).where(y.notna()).")
    n_labelled, n_ones = (np.append(0, np.cumsum(flags)) for flags in (labelled, y == 1))
    for train, _ in folds:
        n, ones = (count[train.stop] - count[train.start] for count in (n_labelled, n_ones))
        if n < 2:
            fault = "has under two rows with a label"
        elif classes and ones in (0, n):
            fault = "has only one class, or lacks class 1"
        else:
            continue
        first, last = dates[day[[train.start, train.stop - 1]]].astype(str)
        raise ValueError(f"The training window from {first} to {last} {fault}.")
