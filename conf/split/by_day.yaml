# No day is in both training and test.
_target_: detoclass.splits.ByDay
folds: 5  # folds in a partition
repeats: 5  # different partitions, whose scores are averaged
train_fraction: 1.0  # share of the training groups used, for a learning curve
