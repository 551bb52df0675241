"""Fit a model on each training window and forecast the dates that follow."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier

from helpers.cv import Fold, MultipleTimeSeriesCV
from helpers.fitting import Fit, check_training_labels, fit_fold
from helpers.panel import complete_values, level_codes, values_on
from helpers.solvers.coverage import covered, run_to_convergence
from helpers.solvers.dispatch import fast_fits
from helpers.solvers.workers import map_folds, one_blas_thread


@dataclass(frozen=True, eq=False)
class WalkForward:
    """What `walk_forward` returns."""

    predictions: pd.DataFrame
    coefficients: pd.DataFrame | None


def walk_forward(
    estimator: BaseEstimator, X: pd.DataFrame, y: pd.Series, cv: MultipleTimeSeriesCV, **grid: Any
) -> WalkForward:
    """In each fold, standardise on the training rows that have a label, fit, and predict.

    Parameters
    ----------
    estimator : any scikit-learn regressor or classifier. For OLS, ridge, lasso, elastic net and
        L2 logistic regression, `helpers.solvers` finds the same optimum much sooner.
    X : features by (`date`, `ticker`), with no NaN.
    y : the label, matched to `X` by index. A row with none is forecast but not trained on.
    cv : the folds.
    **grid : values of one of the estimator's parameters, as in `alpha=[1, 10, 100]`.

    Returns
    -------
    A run with two attributes.
    predictions : the test rows, in date order, with a column per grid value, or one named
        `prediction`. A classifier gives the probability of class 1, or its decision function if
        it has no probabilities.
    coefficients : per standard deviation of each feature, by `fold` and grid value. None if the
        model has no weight for each column of `X`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from helpers import build_features, simulate_market
    >>> X, y = build_features(simulate_market(n_tickers=30, n_days=300).prices, universe=20)
    >>> cv = MultipleTimeSeriesCV(5, train_period_length=63, test_period_length=10, lookahead=1)
    >>> run = walk_forward(Ridge(), X, y["target_1d"], cv, alpha=[1, 100])
    >>> run.predictions.shape  # 5 folds of 10 dates of 20 stocks, and 2 penalties.
    (1000, 2)
    >>> run.coefficients.index.names
    FrozenList(['fold', 'alpha'])
    """
    if not isinstance(cv, MultipleTimeSeriesCV):
        raise TypeError("cv must be a MultipleTimeSeriesCV: other splitters train on the future.")
    models, settings = _expand_grid(estimator, grid)
    dates, day = level_codes(X, "date", "X")
    features = pd.DataFrame(complete_values(X), columns=X.columns, copy=False)
    target = values_on(y, X.index, "y")
    cv.check_label(y.name)

    # With rows in date order, every window is a slice, and nothing needs copying.
    index = X.index
    if (np.diff(day) < 0).any():
        order = np.argsort(day, kind="stable")
        features, target, index, day = features.take(order), target[order], index[order], day[order]
    folds = cv.row_folds(day)
    check_training_labels(target, dates[day], folds, is_classifier(estimator))

    with one_blas_thread():
        fits = _fit_folds(models, features, target, day, folds)

    first_fold = folds[0]
    test_rows = index[first_fold.test.start :]
    forecasts = np.vstack([fit.predictions for fit in fits])
    predictions = pd.DataFrame(forecasts, test_rows, settings, copy=False)

    weights = [fit.coefficients for fit in fits if fit.coefficients is not None]
    if len(weights) < len(fits):
        return WalkForward(predictions, None)
    numbers = pd.RangeIndex(len(folds), name="fold")
    rows = pd.MultiIndex.from_product([numbers, settings]) if grid else numbers
    return WalkForward(predictions, pd.DataFrame(np.vstack(weights), rows, X.columns))


def _fit_folds(
    models: list[BaseEstimator], X: pd.DataFrame, y: np.ndarray, day: np.ndarray, folds: list[Fold]
) -> list[Fit]:
    """`fit_fold` for each fold, unless a fast solver can give the same answer."""
    fits = {}
    if covered(models, y):
        solved = fast_fits(models, X.to_numpy(), y, day, folds)
        fits = {number: Fit(*found) for number, found in enumerate(solved) if found is not None}
        if len(fits) < len(folds):
            models = [run_to_convergence(model) for model in models]

    left = {number: fold for number, fold in enumerate(folds) if number not in fits}
    if left:
        fitted = map_folds(fit_fold, (models, X, y), list(left.values()))
        fits.update(zip(left, fitted, strict=True))
    return [fits[number] for number in range(len(folds))]


def _expand_grid(
    estimator: BaseEstimator, grid: dict[str, Any]
) -> tuple[list[BaseEstimator], pd.Index]:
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
