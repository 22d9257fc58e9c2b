# Rows that share a value in any of some columns stay together.
_target_: detoclass.splits.Grouped
by: [day, range]  # a column, or a list of them
folds: 5  # folds in a partition
repeats: 5  # different partitions, whose scores are averaged
train_fraction: 1.0  # share of the training groups used, for a learning curve
