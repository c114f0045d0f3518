import torch

from CSliceGenLib.networks.unet import UNet
from CSliceGenLib.networks.weights import placed
from CSliceGenLib.training.optimisers import KernelMuon


def test_muon_moves_inner_kernels_downhill_and_leaves_the_rest_to_adam():
    torch.manual_seed(0)
    network = placed(UNet(1, 2, (8, 16)), torch.device("cpu"))
    network(torch.randn(2, 1, 16, 16)).square().mean().backward()
    before = {name: (weight.detach().clone(), weight.grad.clone()) for name, weight in network.named_parameters()}
    KernelMuon(network, weight_decay=0).take_step(0.01)

    moved = {name: weight for name, weight in network.named_parameters() if not torch.equal(weight, before[name][0])}
    assert set(moved) == {"down.0.0.weight", "encode.0.convolve.0.weight", "narrow.0.weight", "merge.0.0.weight"}
    assert set(moved) == {name for name, weight in network.named_parameters() if weight.grad is None}
    for name, weight in moved.items():
        start, gradient = before[name]
        assert torch.cosine_similarity((start - weight).flatten(), gradient.flatten(), dim=0) > 0.5
