# Write the simulated dataset: audio and manifest.csv. data.size and data.seed choose which.
defaults:
  - _self_
  - data: default

out: ???  # the folder to write
