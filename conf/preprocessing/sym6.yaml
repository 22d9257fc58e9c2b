# The power in each level of the Symlet 6 wavelet transform of each frame.
_target_: detoclass.preprocessing.wavelets.Sym6
frames: 4  # frames from the start point on; above 1, their differences are appended
window: null  # frame length in samples (256) or as a duration (64ms); null: 256 samples at 1001.6 Hz, scaled to the rate
hop: null  # delay between frames, like window; null: 128 samples at 1001.6 Hz, scaled to the rate
lead: 0.0  # share of a window that lies before the start point, from 0 to 1
log: true  # take the logarithm of each level's power
levels: null  # octaves below half the rate; null: log2(window) - 1
