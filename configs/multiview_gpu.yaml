# The recipe of the shipped multi-view weights: large batches of synthetic cases. It needs a GPU.
model: multiview
folds: 1
epochs: 60
batch_size: 64
patch_size: [128, 128, 128]
synthesis_interval: 2
augmentation#warp_probability: 0
augmentation#blur_probability: 0
