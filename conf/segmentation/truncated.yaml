# ARLTruncated: the audio from start_s to end_s, and nothing around it.
_target_: detoclass.segmentation.methods.Truncated
