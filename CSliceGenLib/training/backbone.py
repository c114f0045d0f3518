"""ImageNet weights, to start the level network from and for the painter's critic to look through."""

from pathlib import Path

from safetensors.torch import load_file

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.networks.resnet import ResNetTrunk

_FILE = "model.safetensors"


def load_backbone(trunk: ResNetTrunk, source: str) -> ResNetTrunk:
    """`source` is a folder that holds a ResNet-18 as model.safetensors, or its name on the Hugging Face hub."""
    path = Path(source, _FILE)
    if not path.exists():
        try:
            from huggingface_hub import hf_hub_download
        except ImportError as error:
            raise RefusedError(f"downloading {source} needs the `train` extra: pip install '.[train]'") from error
        path = Path(hf_hub_download(source, _FILE))
    weights = load_file(path)
    weights["conv1.weight"] = weights["conv1.weight"].sum(dim=1, keepdim=True)
    trunk.load_state_dict({key: weights[key] for key in trunk.state_dict()})
    return trunk
