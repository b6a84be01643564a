"""Training: the split, the crops, the batches, the optimisers and the engine."""
