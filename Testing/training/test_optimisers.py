import copy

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


def test_muon_steps_as_torchs_does_and_resumes_from_its_state():
    """Checkpoints up to 0.4.0 hold the state of torch's."""
    torch.manual_seed(0)
    network = torch.nn.ModuleList([torch.nn.Conv2d(4, 8, 3, bias=False), torch.nn.Conv2d(4, 16, 1, bias=False)])
    kernels = list(placed(network, torch.device("cpu")).parameters())
    rows = [kernel.detach().permute(0, 2, 3, 1).flatten(1) for kernel in kernels]
    twins = [one.clone() for one in rows]
    theirs, ours = torch.optim.Muon(twins, 0.1, 0.5, adjust_lr_fn="match_rms_adamw"), KernelMuon(network, 0.5)
    for step in range(3):
        for kernel, twin in zip(kernels, twins, strict=True):
            kernel.grad = torch.randn_like(kernel)
            twin.grad = kernel.grad.permute(0, 2, 3, 1).flatten(1).clone()
        theirs.step()
        if step:
            ours.take_step(0.1)
        else:
            ours.load_state_dict(copy.deepcopy(theirs.state_dict()))
            torch._foreach_copy_(rows, twins)
    for own, twin in zip(rows, twins, strict=True):
        torch.testing.assert_close(own, twin, atol=0.006, rtol=0)
