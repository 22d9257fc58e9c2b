# Find the events in long recordings and, given a model, classify them.
input: ???  # an audio file, a folder, or a pattern such as 'night/*.wav'
model: null  # the folder that `detoclass train` printed, or a study folder; unset, only find events
out: null  # the CSV to write; unset, the table is printed
labels: null  # audacity or raven: also write a label file for each recording, beside out
truth: null  # a manifest of the true events: report misses and false alarms by threshold
false_alarms: null  # with truth, a CSV to write the false alarms to, as rows labelled background
threshold_db: 11.0  # how far short-term power must rise above long-term power
short_s: 0.05  # the span of the short-term power
long_s: 0.5  # the span before it, of the long-term power
gap_s: 0.25  # of two triggers this close, only the stronger is an event
decay_s: 1.0  # a rise that lasts this long counts half, as from a wave or an engine; 0 turns that off
tolerance_s: 0.05  # with truth, how far from a true onset a detection may lie
unknown: true  # call an event that is unlike anything in training unknown
sample_rate: null  # the recordings' true rate in Hz, where the header cannot hold it
block_s: 60.0  # audio read at a time; it does not change the result
trusted: []  # types from outside detoclass that the model may load, as module.Class
