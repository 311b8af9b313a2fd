import asyncio

from hypothesis import given
from hypothesis import strategies as st

from gatit.records.record import Record
from gatit.serving.batching import Batcher


def echo_batcher(batch_tokens):
    """A batcher whose model echoes what it was asked, and the list of the batches that it gets."""
    batches = []

    def predict(records, top_k, evidence):
        batches.append([record.id for record in records])
        if any("poison" in record.text for record in records):
            raise ValueError(records[0].text)
        return [{"id": record.id, "top_k": top_k} for record in records]

    return Batcher(predict, batch_tokens), batches


def request(name, size, text="cough"):
    return [Record(f"{name}{place}", text) for place in range(size)]


def together(batcher, *requests):
    async def ask():
        return await asyncio.gather(*(batcher.predict(records, top_k, False) for records, top_k in requests))

    return asyncio.run(ask())


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 2), st.integers(0, 900)), max_size=6), st.integers(1, 400))
def test_each_request_gets_its_own_results_in_order(shapes, batch_tokens):
    requests = [(request(f"{at}-", size, "x" * length), top_k) for at, (size, top_k, length) in enumerate(shapes)]
    batcher, batches = echo_batcher(batch_tokens)
    expected = [[{"id": record.id, "top_k": top_k} for record in records] for records, top_k in requests]
    assert together(batcher, *requests) == expected
    tokens = {record.id: len(record.text) // 4 for records, _ in requests for record in records}
    assert all(len(batch) == 1 or sum(map(tokens.get, batch)) <= batch_tokens for batch in batches)


def test_requests_share_a_batch_and_a_large_one_holds_up_no_other():
    batcher, batches = echo_batcher(batch_tokens=70)
    together(batcher, (request("large", 50), 1), (request("small", 1), 1))
    assert batches[0] == ["large0", "small0", "large1", "large2"]


def test_a_record_that_breaks_the_model_fails_alone_and_is_not_logged(caplog):
    batcher, _ = echo_batcher(batch_tokens=1000)
    bad, good = together(batcher, (request("bad", 1, "poison Zyxquandorf"), 1), (request("good", 5), 1))
    assert "error" in bad[0] and not any("error" in result for result in good)
    assert "ValueError" in caplog.text and "Zyxquandorf" not in caplog.text + bad[0]["error"]


def test_a_cancelled_request_is_dropped():
    batcher, batches = echo_batcher(batch_tokens=1)

    async def cancel_then_ask():
        abandoned = asyncio.create_task(batcher.predict(request("gone", 100), 1, False))
        await asyncio.sleep(0)
        abandoned.cancel()
        return await batcher.predict(request("next", 3), 1, False)

    assert len(asyncio.run(cancel_then_ask())) == 3
    assert len(batches) <= 4
