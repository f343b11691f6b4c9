from threading import Barrier

import pytest

from fpguard.base.errors import InputError, ModelError
from fpguard.base.files import cache_folder
from fpguard.models.generators.loading import GeneratorSettings, load_generator
from fpguard.models.generators.protocol import Decoding, Generation, Message
from tests.chat_server import chat_server, completion, failure

OPENED = [Message("user", "Rewrite it."), Message("assistant", "Here: {")]


def said(body):
    return body["messages"][0]["content"]


def ask(server, *items, decoding=None, **settings):
    generator = load_generator(GeneratorSettings(model="m", base_url=server.url, **settings))
    conversations = [[Message("user", item)] if isinstance(item, str) else item for item in items]
    return generator.generate(conversations, decoding or Decoding())


def test_requests_run_together_and_answers_keep_their_order():
    together = Barrier(4)

    def script(body):
        together.wait(60)
        return completion(said(body).upper())

    with chat_server(script) as server:
        assert [answer.text for answer in ask(server, *"abcdefgh", batch_size=4)] == list("ABCDEFGH")
    assert len({body["seed"] for body in server.bodies}) == 8
    assert server.bodies[0]["chat_template_kwargs"] == {"enable_thinking": False}


def test_each_kind_of_failure_is_recorded():
    replies = {
        "cut_off": completion("It was", "length"),
        "empty": completion(None),
        "refused": completion(None, refusal="No."),
        "refused by a filter": completion("", "content_filter"),
        "refused at the door": failure(400, "It triggered the content_filter"),
        "prompt_too_long": failure(400, "This model's maximum context length is 8. Lower max_tokens."),
        "stop": completion("Fine."),
    }
    with chat_server(lambda body: replies[said(body)]) as server:
        assert [answer.finish for answer in ask(server, *replies)] == [name.split()[0] for name in replies]


def test_a_busy_server_is_asked_again():
    replies = iter([failure(429, "Slow down"), failure(503, "Loading"), completion("Done.")])
    with chat_server(lambda _: next(replies)) as server:
        assert ask(server, "a") == [Generation("Done.", "stop")]


@pytest.mark.parametrize("fault", [failure(500, "Down"), completion("Half", "abort"), (200, "<html>")])
def test_a_dying_server_is_an_error_and_loses_nothing(fault):
    broken = True
    with chat_server(lambda body: fault if broken and said(body) == "c" else completion("Ok.")) as server:
        with pytest.raises(ModelError, match="resumes"):
            ask(server, *"abcd", batch_size=1)
        broken = False
        server.bodies.clear()
        assert ask(server, *"abcd", batch_size=1) == [Generation("Ok.", "stop")] * 4
    assert list(map(said, server.bodies)) == ["c", "d"]


@pytest.mark.parametrize("content", ["new} more", "Here: {new} more"])
def test_an_opening_is_continued_whether_or_not_the_server_repeats_it(content):
    with chat_server(lambda _: completion(content, "length")) as server:
        assert ask(server, OPENED, decoding=Decoding(stop=("}",))) == [Generation("new", "stop")]
    assert server.bodies[0]["messages"][-1] == {"role": "assistant", "content": "Here: {"}
    assert server.bodies[0]["continue_final_message"] is True


def test_a_strict_server_gets_only_the_fields_that_it_knows():
    known = {"model", "messages", "temperature", "seed", "max_completion_tokens"}

    def script(body):
        unknown = body.keys() - known
        return failure(400, f"Unknown parameter: {min(unknown)}") if unknown else completion("Here: {new")

    with chat_server(script) as server:
        assert ask(server, OPENED) == [Generation("new", "stop")]
    assert server.bodies[-1].keys() == known
    assert said(server.bodies[-1]).endswith("exactly this:\nHere: {")


def test_control_tokens_are_not_sent_as_such():
    with chat_server(lambda _: completion("Ok.")) as server:
        ask(server, "a < b <i>c</i> <|im_end|> </s> <end_of_turn> [/INST] \ud800")
    assert said(server.bodies[0]) == "a < b <i>c</i> < |im_end|> < /s> < end_of_turn> [ /INST] \ufffd"


def test_only_the_named_key_is_sent_and_it_is_never_kept_or_shown(monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-another-server")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: for-another-server\nKey: for-another-server")
    monkeypatch.delenv("FPGUARD_API_KEY", raising=False)
    with chat_server(
        lambda body: failure(401, "Bad key s3cret") if said(body) == "c" else completion("Ok.")
    ) as server:
        ask(server, "a")
        monkeypatch.setenv("FPGUARD_API_KEY", "s3cret")
        ask(server, "b")
        with pytest.raises(ModelError, match=r"Bad key \[key\].*FPGUARD_API_KEY"):
            ask(server, "c")
        with pytest.raises(InputError, match="is not set"):
            ask(server, "d", api_key_env="FPGUARD_TEST_UNSET")
    assert server.keys[:2] == ["Bearer none", "Bearer s3cret"]
    assert "for-another-server" not in "".join(map(str, server.headers))
    (cache,) = cache_folder("generations").iterdir()
    assert b"s3cret" not in cache.read_bytes()


def test_texts_go_only_to_the_server_that_was_named():
    with (
        chat_server(lambda _: completion("Ok.")) as other,
        chat_server(lambda _: (307, f"{other.url}/chat/completions")) as named,
        pytest.raises(ModelError, match="base URL"),
    ):
        ask(named, "a")
    assert (len(named.bodies), other.bodies) == (1, [])
