import torch
from hypothesis import given
from hypothesis import strategies as st

from CSliceGenLib.training.batches import batches
from CSliceGenLib.training.run import Run


@given(st.integers(0, 9), st.integers(1, 9), st.integers(1, 4))
def test_a_resumed_run_gets_the_same_batches_and_no_example_twice(first, further, steps_a_draw):
    def examples(steps):
        run = Run(None, None, torch.device("cpu"))
        drawn = batches(lambda: [torch.rand(3 * steps_a_draw, dtype=torch.float64)], run, steps, steps_a_draw)
        return torch.stack([batch for (batch,) in drawn])

    whole = examples(range(first + further))
    assert whole.shape == (first + further, 3)
    assert len(whole.unique()) == whole.numel()
    assert torch.equal(examples(range(first, first + further)), whole[first:])
