# The paper's spectral features: log-spaced triangular filters on Hamming frames.
_target_: detoclass.preprocessing.fft.FFT
frames: 4  # frames from the start point on; above 1, their differences are appended
window: null  # frame length in samples (256) or as a duration (64ms); null: 256 samples at 1001.6 Hz, scaled to the rate
hop: null  # delay between frames, like window; null: 128 samples at 1001.6 Hz, scaled to the rate
lead: 0.0  # share of a window that lies before the start point, from 0 to 1
log: true  # take the logarithm of each band's power
filters: 35  # triangular filters
fmin: null  # bottom of the bank in Hz; null: 5 Hz at 1001.6 Hz, scaled to the rate, at most 50 Hz
fmax: null  # top of the bank in Hz; null: 450 Hz at 1001.6 Hz, scaled to the rate
