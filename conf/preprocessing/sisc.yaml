# Shift-invariant sparse coding, with a dictionary learned inside each training fold.
_target_: detoclass.preprocessing.sisc.SISC
window: null  # audio coded, in samples (256) or as a duration (64ms); null: 256 samples at 1001.6 Hz, scaled to the rate
lead: 0.0  # share of the window that lies before the start point, from 0 to 1
fmax: null  # highest frequency coded, in Hz; null: half the rate, at most 2000 Hz
filters: 16  # filters in the dictionary
filter_length: null  # like window; null: an eighth of it
sparsity: 1.0  # weight of the L1 penalty, for signals of unit power
rounds: 15  # rounds of coding and updating the dictionary
