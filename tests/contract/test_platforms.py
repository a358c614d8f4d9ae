"""What a cloud lacks."""

import pytest

from tests.support import clouds, wire
from tests.support.conversations import MARK, WEB_SEARCH, chat, text, tool, user
from thinwire import check, check_tools, repair
from thinwire.models.catalogue import CatalogueError, hostings

BEDROCK, MANTLE, AWS, VERTEX, GOOGLE, FOUNDRY = clouds.CLOUDS
CODE = {"type": "code_execution_20260120", "name": "code_execution"}
OLDER = "claude-haiku-4-5-20251001"
THREE = {BEDROCK, MANTLE, VERTEX}


def source(kind, **fields):
    return {"messages": [user({"type": "image", "source": {"type": kind, **fields}})]}


def tools(*declared):
    return {"tools": list(declared)}


def found(request, platform, code="unavailable-feature", **terms):
    return {
        each.severity for each in check(request, platform=platform, **terms) if each.code == code
    }


@pytest.mark.parametrize(
    ("fields", "errors", "warnings"),
    [
        ({}, set(), set()),
        (tools(WEB_SEARCH), {BEDROCK, MANTLE}, set()),
        (tools(WEB_SEARCH | {"type": "web_search_20260209"}), {BEDROCK, MANTLE}, {FOUNDRY}),
        (tools({"type": "web_fetch_20250910", "name": "web_fetch"}), THREE, set()),
        (tools(CODE), THREE, {FOUNDRY}),
        (tools(tool() | {"allowed_callers": [CODE["type"]]}), THREE, {FOUNDRY}),
        (
            tools({"type": "advisor_20260301", "name": "advisor", "model": "claude-opus-5"}),
            THREE | {FOUNDRY},
            set(),
        ),
        ({"mcp_servers": [{"type": "url", "name": "m", "url": "https://a"}]}, THREE, set()),
        ({"container": {"skills": [{"type": "anthropic", "skill_id": "pdf"}]}}, THREE, {FOUNDRY}),
        ({"fallbacks": "default"}, THREE | {FOUNDRY}, set()),
        (source("url", url="https://a"), THREE, set()),
        (source("file", file_id="file_1"), THREE, {FOUNDRY}),
        (MARK, set(), {BEDROCK}),
        (MARK | {"model": OLDER}, {BEDROCK}, set()),
        (tools(tool() | {"eager_input_streaming": True}), set(), set()),
        (tools(tool() | {"eager_input_streaming": True}) | {"model": OLDER}, set(), {BEDROCK}),
    ],
)
def test_each_feature_is_missed_only_where_it_is_lacking(fields, errors, warnings):
    expected = dict.fromkeys(errors, {"error"}) | dict.fromkeys(warnings, {"warning"})  # noqa: RUF024
    verdicts = {name: found(wire.request(**fields), name) for name in hostings()}
    assert {name: verdict for name, verdict in verdicts.items() if verdict} == expected


def test_models_batches_betas_and_sizes():
    for model, expected in (
        ("claude-opus-4-6", {"error"}),
        ("claude-fable-5-2", {"error"}),
        ("claude-haiku-4-5", set()),
    ):
        assert found(wire.request(model=model), MANTLE, "unavailable-model") == expected
    assert [found(wire.request(), name, endpoint="batch") for name in (FOUNDRY, AWS)] == [
        {"error"},
        set(),
    ]
    assert [
        found(wire.request(), name, "refused-beta", betas=["effort-2025-11-24"])
        for name in (VERTEX, BEDROCK)
    ] == [{"warning"}, set()]
    large = wire.request("x" * 25_000_000)
    assert [found(large, name, "too-large-for-platform") for name in (BEDROCK, VERTEX)] == [
        {"error"},
        set(),
    ]
    assert [each.path for each in check_tools([tool(), WEB_SEARCH], platform=BEDROCK)] == ["1"]
    fast = wire.request(model="claude-opus-5-6", speed="fast")
    assert [found(fast, name, "unsupported-speed") for name in (GOOGLE, AWS)] == [set(), {"error"}]


@pytest.mark.parametrize(
    ("platform", "id"),
    [
        (BEDROCK, f"us.anthropic.{OLDER}-v1:0"),
        (
            BEDROCK,
            f"arn:aws:bedrock:us-east-1:123456789012:inference-profile/eu.anthropic.{OLDER}-v1:0",
        ),
        (MANTLE, "anthropic.claude-haiku-4-5"),
        (VERTEX, "claude-haiku-4-5@20251001"),
    ],
)
def test_a_clouds_id_is_judged_as_its_model(platform, id):
    findings = check(wire.request(model=id, max_tokens=100_000), platform=platform)
    assert [each.code for each in findings] == ["max-tokens-too-large"]


def test_repair_moves_the_marker_and_drops_a_tool_only_if_allowed():
    request = chat(user("Hi"), model=OLDER, tools=[tool(), WEB_SEARCH], **MARK)
    marked = chat(user(text("Hi", **MARK)), model=OLDER, tools=request["tools"])
    assert repair(request, platform=BEDROCK).request == marked
    assert repair(request, platform=BEDROCK, unsafe=True).request == marked | tools(tool())
    assert repair(request).changes == []


def test_an_unknown_platform_lists_the_known():
    with pytest.raises(ValueError, match="bedrock-mantle"):
        check(wire.request(), platform="aws")


def test_a_catalogue_file_corrects_a_platform(tmp_path, monkeypatch, request):
    def use(text):
        (tmp_path / "models.toml").write_text(text)
        hostings.cache_clear()

    monkeypatch.setenv("THINWIRE_MODELS", str(tmp_path / "models.toml"))
    request.addfinalizer(hostings.cache_clear)
    use("[platforms.bedrock]\nlacks = []\nbetas = { new = false }")
    findings = check(
        wire.request(tools=[WEB_SEARCH]), platform=BEDROCK, betas=["new", "oauth-2025-04-20"]
    )
    assert [each.code for each in findings] == ["refused-beta"] * 2
    use("[platforms.bedrok]\nlacks = []")
    with pytest.raises(CatalogueError, match="platform bedrok: the platforms are"):
        hostings()


def test_an_id_that_the_platform_may_not_take_is_a_warning():
    cases = (
        (VERTEX, f"us.anthropic.{wire.MODEL}"),
        (BEDROCK, "claude-haiku-4-5@20251001"),
        (BEDROCK, f"anthropic.{wire.MODEL}"),
    )
    assert [found(wire.request(model=id), name, "unavailable-model") for name, id in cases] == [
        {"warning"}
    ] * 3
