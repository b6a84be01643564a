# The multi-view paper's best model, with its recipe. It trains on whole volumes, and needs a GPU.
model: multiview
backbone: unet
widths: [64, 128, 256, 256]
depths: [3, 3, 3, 3]
dropout: 0.2
classes: 5
shared_weights: false
context_slices: 0
supplementary: true

# A step is one patient on the padded grid, every slice in every view, 16 slices at a time.
epochs: 35
steps_per_epoch: null
val_interval: 1
slices_first: false
patch_size: [240, 240, 160]
fusion_patch_size: [240, 240, 160]
fusion_batch_size: 1
checkpointing: true
augmentation: {}

optimizer_name: adam  # The paper names none.
learning_rate: 0.0001
weight_decay: 0
schedule: halving
warmup: 0

criterion: weighted_ce
stage_decay: 1
alpha: 0.5
beta: 1
fusion_start_epoch: 3

# Post-processing, for evaluating and inference. The shares are ours.
threshold: null
speck_ml: 0
min_component_share: 0.1
fill_holes: true
low_enhancement_share: 0.05
