# Statistics of the whole event, independent of gain. Best with segmentation=truncated.
_target_: detoclass.preprocessing.summary.Summary
fmin: null  # lowest frequency described, in Hz; null: 5 Hz at 1001.6 Hz, scaled to the rate, at most 20 Hz
fmax: null  # highest frequency described, in Hz; null: 450 Hz at 1001.6 Hz, scaled to the rate
