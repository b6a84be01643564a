"""One 128x128x128 window through DualTrans and through MONAI's SwinUNETR, on the CPU."""

import resource
from collections.abc import Iterator

from .measuring import Cost, apart, gigabytes, seconds_of

PEER = "SwinUNETR(48)"
NETWORKS = {PEER: None, "DualTrans, the paper's size": "paper", "DualTrans, compact": "compact"}


def rows() -> Iterator[list[str]]:
    """Network, precision, seconds, peak memory, and their ratios to the peer's at the same precision."""
    for precision in ("fp32", "bf16"):
        costs = {name: apart(_cost, size, precision) for name, size in NETWORKS.items()}
        for name, cost in costs.items():
            ratios = f"{costs[PEER].seconds / cost.seconds:.1f}x", f"{cost.gigabytes / costs[PEER].gigabytes:.2f}x"
            yield [name, precision, f"{cost.seconds:.3g} s", f"{cost.gigabytes:.2f} GB", *ratios]


def _cost(size: str | None, precision: str) -> Cost:
    """The faster of two passes. Every network gets the same tuning: norms folded, cast whole, channels last."""
    # Imported here, to keep the parent process small.
    import torch
    from monai.networks.nets import SwinUNETR

    from ..devices import choose_dtype
    from ..networks import DualTrans
    from ..networks.layers import fold_norms, to_channels_last

    network = (DualTrans(size=size) if size else SwinUNETR(in_channels=4, out_channels=4, feature_size=48)).eval()
    dtype = choose_dtype(precision, torch.device("cpu"))
    fold_norms(network)
    to_channels_last(network.to(dtype))
    window = torch.randn(1, 4, 128, 128, 128).to(dtype, memory_format=torch.channels_last_3d)
    with torch.inference_mode():
        seconds = seconds_of(lambda: network(window), passes=2)
    return Cost(seconds, gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
