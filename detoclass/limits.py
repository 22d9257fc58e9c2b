"""The largest inputs accepted. Each is checked before the memory it would take is allocated."""

RUNS = 20_000
ROWS = 200_000
CLASSES = 200
FOLDS = 1_000
REPEATS = 100
WINDOW_SAMPLES = 262_144
FRAMES = 64
FILTERS = 512
FEATURES = 16_384
FEATURE_VALUES = 250_000_000  # signals × features
HIDDEN_UNITS = 4_096
ANOVA_CELLS = 4_000
SIMULATED_RECORDING_S = 4 * 3600

# A clip holds this much of its file on either side of the event, and frames reach no further.
CONTEXT_S = 10.0
