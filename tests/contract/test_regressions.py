"""What the fuzzers found."""

from tests.support.conversations import assistant, call, chat, result, text, user
from thinwire import repair


def test_a_number_among_a_results_blocks_is_mended_once():
    done = repair(chat(user("Hi"), assistant(call()), user(result(content=[7]))), unsafe=True)
    assert done.request["messages"][2]["content"][0]["content"] == [text("7")]
    assert len(done.changes) == 1
