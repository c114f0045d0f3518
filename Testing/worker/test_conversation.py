import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from CSliceGenLib import read_scan
from CSliceGenLib.resources import MODELS, SAMPLE
from CSliceGenLib.worker.conversation import WORKER_ARGUMENTS, Conversation, Job
from CSliceGenLib.worker.messages import Decoder, encode
from Testing.making import corrected, scan_of, upright_hu


class Worker:
    def __init__(self):
        self.process = subprocess.Popen(
            [sys.executable, *WORKER_ARGUMENTS], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.conversation, self.answers, self.stages = Conversation(self.send), [], []

    def send(self, message):
        self.process.stdin.write(message)
        self.process.stdin.flush()

    def submit(self, kind, scan, **options):
        ends = self.answers.append, self.answers.append, lambda stage, *_: self.stages.append(stage)
        self.conversation.submit(Job(kind, options | {"models": str(MODELS)}, scan, *ends))

    def listen(self):
        chunk = self.process.stdout.read1(50_000)
        assert chunk, "the worker ended"
        self.conversation.receive(chunk)

    def answer(self):
        while self.conversation.wanted:
            self.listen()
        return self.answers.pop()


@pytest.fixture(scope="module")
def worker():
    worker = Worker()
    with worker.process:
        yield worker


def test_the_worker_gives_what_the_library_gives(worker, analyser, result):
    edited = corrected(result.acquired)
    result = analyser.analyse(read_scan(SAMPLE), corrections={0: edited})
    worker.submit("survey", read_scan(SAMPLE))
    worker.submit("analyse", read_scan(SAMPLE), survey=worker.answer()[0], corrected=[(0, edited)])
    answer = worker.answer()
    assert np.array_equal(answer.acquired.axial.hu, result.acquired.axial.hu)
    assert answer.generated.areas_cm2 == pytest.approx(result.generated.areas_cm2, rel=0.02)
    assert "Generating" in worker.stages


def test_it_goes_on_after_a_refusal_and_a_failure(worker):
    worker.submit("survey", scan_of(upright_hu() + 1024))
    assert "Hounsfield" in worker.answer()
    worker.submit("survey", read_scan(SAMPLE), unknown=1)
    assert worker.answer().startswith("TypeError")
    worker.submit("survey", read_scan(SAMPLE))
    assert len(worker.answer()[0].levels) == 1


def test_the_answer_to_a_replaced_job_is_dropped(worker):
    for target in ("L2", "L4"):
        worker.submit("analyse", read_scan(SAMPLE), target=target)
    assert worker.answer().target == "L4"
    assert not worker.answers


def test_a_foreseen_result_is_given_once_and_only_for_the_same_request_and_pixels(worker):
    hu = upright_hu()

    def is_worked_out(pixels, **options):
        worker.stages.clear()
        worker.submit("analyse", scan_of(pixels), **options)
        answer = worker.answer()
        assert np.array_equal(answer.acquired.axial.hu, pixels.squeeze())
        assert answer.target == options["target"]
        return "Generating" in worker.stages

    worker.submit("foresee", scan_of(hu), target="L4", slice=0)
    worker.answer()
    assert is_worked_out(hu, target="L2", slice=0)
    assert not is_worked_out(hu, slice=0, target="L4")
    worker.submit("foresee", scan_of(hu), target="L4", slice=0)
    worker.answer()
    assert is_worked_out(hu + 1, target="L4", slice=0)
    assert is_worked_out(hu, target="L4", slice=0)


@given(st.lists(st.floats(width=32) | st.integers(-40_000, 40_000), max_size=6))
def test_pixels_cross_the_pipe_unchanged(values):
    pixels = np.array(values, np.float32)
    (message,) = Decoder().feed(encode("pixels", pixels=pixels))
    assert message["pixels"].dtype == np.float32
    assert np.array_equal(message["pixels"], pixels, equal_nan=True)


def test_a_spare_job_waits_for_the_wanted_one(worker):
    worker.submit("survey", read_scan(SAMPLE))
    worker.conversation.submit_when_idle(Job("prepare", {"models": str(MODELS), "folder": "nowhere", "number": 0}))
    assert len(worker.answer()[0].levels) == 1
    assert not worker.conversation.is_idle
    while not worker.conversation.is_idle:
        worker.listen()
    assert not worker.answers


def test_it_ends_in_the_middle_of_work_when_its_input_closes():
    worker = Worker()
    with worker.process:
        worker.submit("analyse", read_scan(SAMPLE))
        worker.listen()
        worker.process.stdin.close()
        assert worker.process.wait(60) == 0
        assert b'"done", "value"' not in worker.process.stdout.read()


@given(st.integers(1, 400))
def test_messages_come_whole_however_the_pipe_cuts_them(size):
    arrays = [np.arange(6, dtype=np.uint8).reshape(2, 3).T, np.empty(0), np.linspace(0, 1, 7, dtype=np.float32)]
    stream, decoder = encode("one", arrays=arrays) + encode("two", text="a\nb"), Decoder()
    first, second = (one for start in range(0, len(stream), size) for one in decoder.feed(stream[start : start + size]))
    np.testing.assert_equal(first["arrays"], tuple(arrays))
    assert second == {"kind": "two", "text": "a\nb"}
