# DualTrans instead of the multi-view network: for training from scratch, or with its shipped weights.
# Its own batch, crop and epoch sizes are under `model_defaults` in train.json.
model: dualtrans
