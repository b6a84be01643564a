"""What every network promises."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import nn

from ..errors import GliofuseError


class SegmentationNetwork(nn.Module):
    """`forward` takes (B, sequences, X, Y, Z) in RAS at 1 mm, of any size, z-scored and zero outside the brain.

    It gives (B, classes, X, Y, Z) probabilities of the `Tissue` values, and passes `torch.jit.script`.

    Args:
        sequences: the input's channels, in order.
        classes: 4, or 5 to tell the non-enhancing core from necrosis.
        window: the size in voxels of the sliding window for inference; -1 takes the whole axis.
    """

    def __init__(self, sequences: Sequence[str], classes: int, window: Sequence[int]) -> None:
        super().__init__()
        self.sequences = list(sequences)
        self.classes = classes
        self.window = list(window)

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """Load strictly whatever `strict` says: MONAI Label's lenient loading would leave random weights in place."""
        expected = {name: tuple(tensor.shape) for name, tensor in self.state_dict().items()}
        found = {name: tuple(getattr(tensor, "shape", ())) for name, tensor in state_dict.items()}
        misfits = [name for name in {**expected, **found} if expected.get(name) != found.get(name)]
        if misfits:
            name = misfits[0]
            raise GliofuseError(
                f"The weights do not fit the network: {len(misfits)} tensors differ, such as {name} "
                f"(found {found.get(name, 'none')}, expected {expected.get(name, 'none')}). "
                "Use the weights together with the settings.json that they were trained with."
            )
        return super().load_state_dict(state_dict, True, assign)
