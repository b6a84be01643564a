# The first of the shipped DualTrans weights' two trainings. A CPU is enough.
model: dualtrans
folds: 1
epochs: 120
frozen_norms: 0
