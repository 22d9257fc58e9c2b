# Suggest the onsets that data.manifest lacks, and write a page on which to review them.
defaults:
  - _self_
  - data: default

out: ???  # the folder for manifest.csv, a copy with the suggestions, and review.html
