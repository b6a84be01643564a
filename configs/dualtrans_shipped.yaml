# The recipe of the shipped DualTrans weights: the defaults, on every case. A CPU is enough.
model: dualtrans
folds: 1
epochs: 120
