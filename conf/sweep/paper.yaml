# The paper's section 6: 192 SVM and 144 DRBM runs under each realistic split.
#
# The SVM grid is complete. The DRBM's is a quarter of its 576 cells: each of the 36 settings of the
# model meets every frame count once, and both segmentations and both windows twice. The pairing
# differs between learning rates, so every term of the paper's ANOVA tables can be estimated.
params:
  split: by_day,by_range
  model: drbm
grids:
  - model: svm
    model.kernel: linear,poly,rbf
    model.multiclass: ovo,ova
    segmentation: peak,truncated
    preprocessing.frames: 1,2,4,6
    preprocessing.window: 256,512
    preprocessing.log: true,false
  - {model.learning_rate: 0.001, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 1, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.001, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 2, preprocessing.window: 256, segmentation: truncated}
  - {model.learning_rate: 0.001, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 4, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.001, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 6, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.001, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 1, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.001, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 2, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.001, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 4, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.001, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 6, preprocessing.window: 256, segmentation: truncated}
  - {model.learning_rate: 0.001, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 1, preprocessing.window: 256, segmentation: truncated}
  - {model.learning_rate: 0.001, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 2, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.001, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 4, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.001, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 6, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.001, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 1, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.001, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 2, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.001, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 4, preprocessing.window: 256, segmentation: truncated}
  - {model.learning_rate: 0.001, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 6, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.003, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 1, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.003, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 2, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.003, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 4, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.003, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 6, preprocessing.window: 256, segmentation: truncated}
  - {model.learning_rate: 0.003, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 1, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.003, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 2, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.003, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 4, preprocessing.window: 256, segmentation: truncated}
  - {model.learning_rate: 0.003, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 6, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.003, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 1, preprocessing.window: 256, segmentation: truncated}
  - {model.learning_rate: 0.003, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 2, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.003, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 4, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.003, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 6, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.003, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 1, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.003, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 2, preprocessing.window: 256, segmentation: truncated}
  - {model.learning_rate: 0.003, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 4, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.003, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 6, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.01, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 1, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.01, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 2, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.01, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 4, preprocessing.window: 256, segmentation: truncated}
  - {model.learning_rate: 0.01, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 50, preprocessing.frames: 6, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.01, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 1, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.01, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 2, preprocessing.window: 256, segmentation: truncated}
  - {model.learning_rate: 0.01, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 4, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.01, model.gen_weight: [0, 0.003, 0.03], model.n_hidden: 150, preprocessing.frames: 6, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.01, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 1, preprocessing.window: 256, segmentation: truncated}
  - {model.learning_rate: 0.01, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 2, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.01, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 4, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.01, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 50, preprocessing.frames: 6, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.01, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 1, preprocessing.window: 512, segmentation: truncated}
  - {model.learning_rate: 0.01, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 2, preprocessing.window: 256, segmentation: peak}
  - {model.learning_rate: 0.01, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 4, preprocessing.window: 512, segmentation: peak}
  - {model.learning_rate: 0.01, model.gen_weight: [0.001, 0.01, 0.1], model.n_hidden: 150, preprocessing.frames: 6, preprocessing.window: 256, segmentation: truncated}
