# The second training of the shipped DualTrans weights. Give it --finetune with the RUN of dualtrans_first_stage.yaml.
model: dualtrans
folds: 1
seed: 1
epochs: 197
learning_rate: 0.001
frozen_norms: 1
frozen_swin: true
