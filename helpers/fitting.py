"""One fold, fitted the plain way with scikit-learn. The fast solvers must give the same answer."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from helpers.cv import Fold


class Fit(NamedTuple):
    """One fold's predictions (rows by models) and coefficients (models by features, or None)."""

    predictions: np.ndarray
    coefficients: np.ndarray | None


def fit_fold(models: list[BaseEstimator], X: pd.DataFrame, y: np.ndarray, fold: Fold) -> Fit:
    """Standardise on the labelled training rows, fit each model, and forecast the test rows."""
    labelled = ~np.isnan(y[fold.train])
    y_train = y[fold.train][labelled]
    values = X.to_numpy()
    scaler = StandardScaler()
    Z_train = scaler.fit_transform(values[fold.train][labelled])
    Z_test = scaler.transform(values[fold.test])

    predictions, coefficients = [], []
    for candidate in models:
        # Fresh frames: a pipeline may pick columns by name, and a model may overwrite its input.
        model = clone(candidate).fit(pd.DataFrame(Z_train, columns=X.columns), y_train.copy())
        predictions.append(_forecast(model, pd.DataFrame(Z_test, columns=X.columns)))
        weights = _coefficients(model, X.shape[1])
        if weights is not None:
            coefficients.append(weights)
    all_linear = len(coefficients) == len(models)
    return Fit(np.column_stack(predictions), np.vstack(coefficients) if all_linear else None)


def check_training_labels(
    y: np.ndarray, row_dates: pd.Index, folds: list[Fold], classifying: bool
) -> None:
    """Refuse, before any work is done, a training window from which nothing can be learnt."""
    labelled = ~np.isnan(y)
    if classifying and (y[labelled] % 1 != 0).any():
        raise ValueError("A classifier needs class labels, such as (y > 0).where(y.notna()).")
    labels_before = np.append(0, np.cumsum(labelled))
    ones_before = np.append(0, np.cumsum(y == 1))
    for train, _ in folds:
        labels = labels_before[train.stop] - labels_before[train.start]
        ones = ones_before[train.stop] - ones_before[train.start]
        if labels < 2:
            fault = "has under two rows with a label"
        elif classifying and ones in (0, labels):
            fault = "has only one class, or lacks class 1"
        else:
            continue
        first, last = row_dates[[train.start, train.stop - 1]].astype(str)
        raise ValueError(f"The training window from {first} to {last} {fault}.")


def _forecast(model: BaseEstimator, Z: pd.DataFrame) -> np.ndarray:
    if not is_classifier(model):
        return np.ravel(model.predict(Z))
    score = model.predict_proba if hasattr(model, "predict_proba") else model.decision_function
    by_class = score(Z).reshape(len(Z), -1).T
    return _for_class_one(model, by_class)


def _coefficients(model: BaseEstimator, n_features: int) -> np.ndarray | None:
    """The model's weights, if it has one for each column of X."""
    while isinstance(model, Pipeline) and all(
        isinstance(step, StandardScaler) for _, step in model.steps[:-1]
    ):
        model = model[-1]
    weights = getattr(model, "coef_", None)
    if weights is None or weights.shape[-1] != n_features:
        return None
    weights = np.atleast_2d(weights)
    if not is_classifier(model):
        return weights
    if len(weights) > 1 and hasattr(model, "support_"):
        return None  # SVC has a row of weights per pair of classes, not per class.
    return _for_class_one(model, weights)


def _for_class_one(model: BaseEstimator, by_class: np.ndarray) -> np.ndarray:
    """Pick class 1's row. A single row speaks for the second of two classes."""
    position = list(model.classes_).index(1)
    if len(by_class) > 1:
        return by_class[position]
    return by_class[0] if position == 1 else -by_class[0]
