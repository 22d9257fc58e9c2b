# From the onset that the edge detector suggests, whatever onset_s says.
_target_: detoclass.segmentation.methods.Auto
