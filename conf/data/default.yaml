# The recordings.
manifest: null  # a table with a path and a label for each signature; unset, the simulated set
sample_rate: null  # resample to this many Hz; unset, the recordings' own (lowest) rate
size: 636  # signatures in the simulated set
seed: 0  # of the simulated set
