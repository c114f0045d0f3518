import threading

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from CSliceGenLib.networks.batching import Batched, in_batches


@given(st.lists(st.lists(st.integers(1, 7), max_size=3), max_size=9), st.integers(1, 5), st.integers(2, 6))
def test_each_caller_gets_its_own_rows_from_passes_of_one_shape(calls, size, rows):
    shapes = set()

    def add(first, second):
        shapes.add(first.shape)
        return first + second

    one_output, two_outputs = Batched(add, rows), Batched(lambda values: [values, 2 * values], rows)

    def work(number):
        inputs = [100 * number + torch.arange(count)[:, None] for count in calls[number]]
        return number, [(values, one_output(*two_outputs(values))) for values in inputs]

    answers = list(in_batches(work, range(len(calls)), lambda: size))
    assert [number for number, _ in answers] == list(range(len(calls)))
    assert all(torch.equal(3 * values, tripled) for _, pairs in answers for values, tripled in pairs)
    assert shapes <= {(rows, 1)}


def test_a_batch_shares_one_pass_and_does_not_wait_for_an_item_that_was_refused():
    passes, started, answers = [], threading.Barrier(4), []
    network = Batched(lambda values: passes.append(sorted(values.tolist())) or values, 4)

    def work(number):
        started.wait()
        if number == 4:
            raise ValueError("refused")
        return int(network(torch.tensor([number])))

    with pytest.raises(ValueError, match="refused"):
        answers.extend(in_batches(work, [1, 2, 3, 4], lambda: 4))
    assert (answers, passes) == ([1, 2, 3], [[0, 1, 2, 3]])


def test_a_failed_pass_reaches_every_caller():
    def out_of_memory(_values):
        raise torch.OutOfMemoryError

    network = Batched(out_of_memory, 4)

    def work(number):
        with pytest.raises(torch.OutOfMemoryError):
            network(torch.tensor([number]))
        return number

    assert list(in_batches(work, range(6), lambda: 4)) == list(range(6))
