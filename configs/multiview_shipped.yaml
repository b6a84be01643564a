# The recipe of the shipped multi-view weights: large batches of synthetic cases. It needs a GPU.
model: multiview
folds: 1
epochs: 13
batch_size: 128
patch_size: [128, 128, 128]
synthesis_interval: 1
augmentation#warp_probability: 0
augmentation#blur_probability: 0
