# SVM against DRBM on a few preprocessings: a first look, in about a minute.
params:
  model: svm,drbm
  preprocessing.frames: 1,2,4
  preprocessing.log: true,false
  split: by_day,random
  split.repeats: 2
