"""Speed only. Each kernel has a plain twin in the folder above, and a test that they agree.

Neighbouring folds share most of their rows, and the penalties of one fold share all of them.
`moments` sums cross-products once; `least_squares` and `logistic` solve from those sums.
"""
