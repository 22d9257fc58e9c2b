# The paper's fig. 2: five preprocessings under the baseline SVM, with a random split as there.
params:
  model: svm
  split: random
  split.repeats: 1
  preprocessing: fft,mfcc,haar,sym6,sisc
  preprocessing.frames: 1,2,4
  preprocessing.window: 256ms,512ms
  preprocessing.log: true,false
  preprocessing.sparsity: 0.5,1,2
