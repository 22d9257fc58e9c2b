# Suggest the onsets that a manifest lacks, and write a page on which to review them.
data:
  manifest: ???  # the manifest, which is only read
  sample_rate: null  # search at this many Hz; unset, at each recording's own rate
out: ???  # the folder for manifest.csv, a copy with the suggestions, and review.html
