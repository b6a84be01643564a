# DualTrans at the paper's size, with the paper's recipe. It needs a GPU.
model: dualtrans
size: paper
window: [128, 128, 128]

# 7000 steps on batches of 12 crops, two at a time. The processes of torchrun share that work.
epochs: 70
steps_per_epoch: 100
patch_size: [128, 128, 128]
batch_size: 2
+imports: [$import os]
accumulation: $max(6 // int(os.environ.get('WORLD_SIZE', 1)), 1)

optimizer_name: adam
learning_rate: 0.0002
weight_decay: 0
schedule: polynomial
warmup: 0
frozen_norms: 0
stage_decay: 0  # The paper supervises the output alone.

# The paper gives no probability for smoothing, so it takes that of scaling.
augmentation:
  flip_probability: 0.5
  warp_probability: 0.15
  scale: 0.2
  noise: 0.1
  blur_probability: 0.15
  blur_sigma: [0.5, 1.15]

threshold: null
