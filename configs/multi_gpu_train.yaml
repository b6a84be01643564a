# For torchrun on GPUs. Any config joins torchrun's processes by itself; this one refuses to fall back to the CPU.
device: cuda
