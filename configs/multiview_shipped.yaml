# The second training of the shipped multi-view weights. Give it --finetune with the RUN of multiview_first_stage.yaml.
model: multiview
folds: 1
seed: 1
epochs: 86
learning_rate: 0.0015
batch_size: 16
patch_size: [128, 128, 128]
synthesis_interval: 40
frozen_norms: 0.2
