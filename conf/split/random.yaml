# Signatures dealt at random. Optimistic wherever recordings are correlated.
_target_: detoclass.splits.Random
folds: 5  # folds in a partition
repeats: 5  # different partitions, whose scores are averaged
train_fraction: 1.0  # share of the training groups used, for a learning curve
