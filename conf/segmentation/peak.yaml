# ApPeakNoTrunc: from onset_s, or else from the suggested onset, with no end point.
_target_: detoclass.segmentation.methods.Peak
