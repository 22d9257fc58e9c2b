# Describe a dataset and list its problems. Given a folder of recordings, draft its manifest first.
defaults:
  - _self_
  - data: default

input: null  # a folder of class subfolders, or of recordings with Audacity or Raven annotations
out: null  # the manifest to draft; unset, manifest.csv in that folder
rows: 30  # the most days, ranges or warnings of one kind to list; errors are always listed in full
