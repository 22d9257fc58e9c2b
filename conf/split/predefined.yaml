# The manifest gives each row's fold.
_target_: detoclass.splits.Predefined
by: fold  # the column that holds the fold
repeats: 1  # passes over the same folds, with other model seeds
train_fraction: 1.0  # share of the training folds used, for a learning curve
