# Write the simulated dataset: audio and manifest.csv.
out: ???  # the folder to write
data:
  size: 636  # signatures
  seed: 0  # another seed gives other days, placings and weather
