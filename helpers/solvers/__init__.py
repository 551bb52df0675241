"""The fast way through `walk_forward`, for scikit-learn's penalised linear models.

Neighbouring folds share most of their rows, and the penalties of one fold share all of them.
`moments` sums cross-products once; `least_squares` and `logistic` solve from those sums.
"""
