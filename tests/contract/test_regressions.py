"""What the fuzzers found."""

from tests.support.conversations import assistant, call, chat, result, system, text, user
from thinwire import check, repair


def test_a_number_among_a_results_blocks_is_mended_once():
    done = repair(chat(user("Hi"), assistant(call()), user(result(content=[7]))), unsafe=True)
    assert done.request["messages"][2]["content"][0]["content"] == [text("7")]
    assert len(done.changes) == 1


def test_the_content_of_a_message_with_no_role_is_not_trusted():
    findings = check(chat({"content": ["a string"]}, system("Be brief")))
    assert [finding.code for finding in findings] == ["missing-field"]
