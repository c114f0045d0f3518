"""ImageNet weights, by their name on the Hugging Face hub or from a folder."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.networks.resnet import ResNetTrunk

_FILE = "model.safetensors"


def backbone_file(source: str) -> Path:
    if Path(source, _FILE).exists():
        return Path(source, _FILE)
    try:
        return Path(hf_hub_download(source, _FILE))
    except (OSError, ValueError) as error:
        raise RefusedError(f"{source} is not a folder with a {_FILE}, and the hub did not give one") from error


def load_resnet(trunk: ResNetTrunk, source: str) -> ResNetTrunk:
    weights = load_file(backbone_file(source))
    try:
        weights["conv1.weight"] = weights["conv1.weight"].sum(dim=1, keepdim=True)
        trunk.load_state_dict({key: weights[key] for key in trunk.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise RefusedError(f"{source} is not a ResNet-18") from error
    return trunk
