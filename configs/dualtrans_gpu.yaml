# The recipe of the shipped DualTrans weights: large crops of synthetic cases. It needs a GPU.
model: dualtrans
folds: 1
epochs: 30
steps_per_epoch: 250
batch_size: 4
patch_size: [128, 128, 128]
synthesis_interval: 1
augmentation#warp_probability: 0
augmentation#blur_probability: 0
