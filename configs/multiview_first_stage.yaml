# The first of the shipped multi-view weights' two trainings: large batches of synthetic cases. It needs a GPU.
model: multiview
folds: 1
epochs: 13
batch_size: 128
patch_size: [128, 128, 128]
synthesis_interval: 1

# Synthetic cases are warped and blurred as a whole, so their crops need not be.
augmentation:
  flip_probability: 0.5
  gain: 0.2
  offset: 0.2
  bias_field: 0.15
  noise: 0.15
  sequence_dropout: 0.06
