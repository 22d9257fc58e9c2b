# The paper's fig. 3: how much a random split overstates the realistic ones.
params:
  split: random,by_day,by_range
  model: svm,drbm
  preprocessing.frames: 1,2,4
  preprocessing.log: true,false
