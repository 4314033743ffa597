"""Concurrent requests share batches, and neither delay nor fail each other."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkb_index.inference.backends.protocol import BatchPolicy
from pkb_index.inference.batcher import DocumentBatcher
from testkit.polling import wait_until


def embed_numbers(texts):
    return np.array([[float(text)] for text in texts], np.float32)


def run_behind_blocked_batch(requests, batch_size):
    """Queue `requests` in order while the backend is busy. Return their futures and the batches."""
    batches, release_event = queue.SimpleQueue(), threading.Event()

    def embed_batch(texts):
        batches.put(texts)
        assert release_event.wait(60)
        return embed_numbers(texts)

    batcher = DocumentBatcher(embed_batch, lambda: BatchPolicy(batch_size, 1, 2520))
    with ThreadPoolExecutor(len(requests) + 1) as executor:
        executor.submit(batcher.embed_texts, ["0"])
        assert batches.get(timeout=60) == ["0"]
        futures = []
        for texts in requests:
            futures.append(executor.submit(batcher.embed_texts, texts))
            wait_until(lambda: batcher.suggest_request_size() == 2520 // (len(futures) + 2))
        release_event.set()
    assert batcher.suggest_request_size() == 2520
    return futures, [batches.get() for _ in range(batches.qsize())]


def test_queued_requests_share_one_batch():
    futures, batches = run_behind_blocked_batch([["1", "2"], ["3"], ["4", "5"]], 8)
    assert batches == [["1", "2", "3", "4", "5"]]
    assert [future.result().ravel().tolist() for future in futures] == [[1, 2], [3], [4, 5]]


def test_small_request_does_not_wait_for_the_end_of_a_large_one():
    _, batches = run_behind_blocked_batch([list("1234567"), ["9"]], 4)
    assert batches == [["1", "2", "3", "9"], ["4", "5", "6", "7"]]


def test_failing_text_fails_only_its_request_and_cancels_the_rest_of_it():
    futures, batches = run_behind_blocked_batch([["1"], ["x", "2", "3", "4"], ["5"]], 4)
    assert [futures[0].result().item(), futures[2].result().item()] == [1, 5]
    with pytest.raises(ValueError, match="'x'"):
        futures[1].result()
    assert batches == [["1", "x", "2", "5"], ["1"], ["x", "2"], ["5"]]


def test_one_request_uses_all_of_the_concurrency():
    barrier = threading.Barrier(3)

    def embed_batch(texts):
        barrier.wait(60)
        return embed_numbers(texts)

    batcher = DocumentBatcher(embed_batch, lambda: BatchPolicy(2, 3, 12))
    assert batcher.embed_texts(list("123456")).ravel().tolist() == [1, 2, 3, 4, 5, 6]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.integers(0, 999), min_size=1, max_size=20), min_size=1, max_size=8),
    st.integers(1, 9),
    st.integers(1, 4),
)
def test_every_request_gets_its_own_vectors_in_order(requests, batch_size, concurrency):
    def embed_batch(texts):
        assert len(texts) <= batch_size
        return embed_numbers(texts)

    batcher = DocumentBatcher(embed_batch, lambda: BatchPolicy(batch_size, concurrency, 8))
    with ThreadPoolExecutor(len(requests)) as executor:
        results = executor.map(batcher.embed_texts, ([str(n) for n in r] for r in requests))
    assert [vectors.ravel().tolist() for vectors in results] == requests
