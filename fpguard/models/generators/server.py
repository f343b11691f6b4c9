"""Any server with OpenAI's chat completions API: `vllm serve`, llama.cpp or a hosted service."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import openai

from fpguard.base.errors import InputError, ModelError
from fpguard.base.files import hash_value
from fpguard.models.encoding import well_formed
from fpguard.models.generators.backend import (
    TOO_LONG,
    Finished,
    conclude,
    item_seed,
    split_opening,
)
from fpguard.models.generators.protocol import Conversation, Decoding, Generation
from fpguard.models.generators.settings import GeneratorSettings

_CONCURRENCY = 16
_RETRIES = 8  # the client backs off on 429, 5xx and lost connections, and obeys Retry-After
_HEADERS = {"accept", "accept-encoding", "content-length", "content-type", "host", "user-agent"}
_MOST_STOPS = 4  # that OpenAI accepts; fpguard applies them all to the answer anyway

# Servers disagree on these fields. One that a server refuses by name is left out from then on.
_OPTIONAL = "chat_template_kwargs", "continue_final_message", "add_generation_prompt", "seed", "max_tokens"

_TOO_LONG = re.compile(r"context[ _](length|size|window)|maximum model length|prompt is too long", re.I)
_FILTERED = re.compile(r"content[ _](filter|policy)", re.I)
# The server's tokenizer is unknown, so this covers the spellings of the common families' control tokens.
_CONTROL_START = re.compile(r"<(?=[|｜]\S|\w+\|>|/?s>|[be]os>|(start|end)_of_\w+>|/?think>)|\[(?=/?INST\])")

_REFUSED = Generation("", "refused")


class ServerBackend:
    def __init__(self, settings: GeneratorSettings) -> None:
        self._settings = settings
        self._key = os.environ.get(settings.api_key_env, "").strip()
        if not self._key and settings.api_key_env != GeneratorSettings.model_fields["api_key_env"].default:
            raise InputError("The variable that `api_key_env` names is not set. Put the server's key in it.")
        self._unsupported: set[str] = set()
        self.identity = hash_value(["openai", settings.base_url, settings.model])

    def stream(self, conversations: Sequence[Conversation], decoding: Decoding) -> Iterator[Finished]:
        client = self._client()
        workers = ThreadPoolExecutor(self._settings.batch_size or _CONCURRENCY)
        errors: list[ModelError] = []

        def answer(position: int) -> Finished:
            try:
                return {} if errors else {position: self._answer(client, conversations[position], decoding)}
            except ModelError as error:
                errors.append(error)  # raised below, once the answers in flight have been saved
                return {}

        try:
            for future in as_completed([workers.submit(answer, i) for i in range(len(conversations))]):
                if finished := future.result():
                    yield finished
        finally:
            workers.shutdown(wait=False, cancel_futures=True)
            client.close()
        if errors:
            raise errors[0]

    def _client(self) -> openai.OpenAI:
        """By default it would follow redirects, and send any server the user's OPENAI_* credentials."""
        key = self._key or "none"

        def with_our_headers(request: Any) -> None:
            for name in set(request.headers) - _HEADERS:
                del request.headers[name]
            request.headers["Authorization"] = f"Bearer {key}"

        http = openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [with_our_headers]})
        return openai.OpenAI(
            base_url=self._settings.base_url, api_key=key, max_retries=_RETRIES, http_client=http
        )

    def _answer(self, client: openai.OpenAI, conversation: Conversation, decoding: Decoding) -> Generation:
        body = self._body(conversation, decoding)
        try:
            reply = client.post("/chat/completions", body=body, cast_to=object)
        except openai.APIStatusError as error:
            if error.status_code in (400, 413, 422):
                if _TOO_LONG.search(error.message):
                    return TOO_LONG
                if _FILTERED.search(error.message):
                    return _REFUSED
                if refused := {name for name in _OPTIONAL if name in body and name in error.message}:
                    self._unsupported |= refused
                    return self._answer(client, conversation, decoding)
            raise self._error(error.message, self._advice(error.status_code)) from None
        except (openai.APIError, ValueError) as error:
            raise self._error(str(error), "Check the address, and that the server is up") from None
        return self._read(reply, split_opening(conversation)[1], decoding)

    def _body(self, conversation: Conversation, decoding: Decoding) -> dict[str, Any]:
        asked, opening = split_opening(conversation)
        messages = [{"role": message.role, "content": _as_text(message.content)} for message in asked]
        limit = "max_completion_tokens" if "max_tokens" in self._unsupported else "max_tokens"
        body: dict[str, Any] = {
            "model": self._settings.model,
            "messages": messages,
            limit: decoding.max_tokens,
            "temperature": decoding.temperature,
            # Some hosted APIs refuse `top_p` beside a temperature.
            **({"top_p": decoding.top_p} if decoding.top_p < 1 else {}),
            "seed": item_seed(conversation, decoding),
            "chat_template_kwargs": {"enable_thinking": False},
        }
        if decoding.stop:
            body["stop"] = decoding.stop[:_MOST_STOPS]
        continuing = {"continue_final_message": True, "add_generation_prompt": False}
        if opening and self._unsupported.isdisjoint(continuing):
            messages.append({"role": "assistant", "content": _as_text(opening)})
            body |= continuing
        elif opening:
            messages[-1]["content"] += f"\n\nBegin your answer with exactly this:\n{_as_text(opening)}"
        return {name: value for name, value in body.items() if name not in self._unsupported}

    def _read(self, reply: Any, opening: str, decoding: Decoding) -> Generation:
        match reply:
            case {"choices": [{"finish_reason": "content_filter"}, *_]}:
                return _REFUSED
            case {"choices": [{"message": {"refusal": str(refusal)}}, *_]} if refusal:
                return Generation(refusal, "refused")
            case {
                "choices": [{"finish_reason": "stop" | "length" | "eos" as why, "message": dict(said)}, *_]
            }:
                text = str(said.get("content") or "")
                for echo in (_as_text(opening), _as_text(opening).strip()):
                    if text.startswith(echo):
                        return conclude(text.removeprefix(echo), why != "length", decoding)
                return conclude(text, why != "length", decoding)
        raise self._error(f"this is no finished chat completion: {reply}", "Check the base URL")

    def _advice(self, status: int) -> str:
        if status in (401, 403):
            return f"Put a valid key in {self._settings.api_key_env}"
        if status == 429 or status >= 500:
            return "Wait, or lower the batch size"
        return "Check the model's name and the base URL, which usually ends in /v1"

    def _error(self, cause: str, advice: str) -> ModelError:
        cause = cause.replace(self._key, "[key]") if self._key else cause
        return ModelError(
            f"{self._settings.base_url} failed: {cause[:300].rstrip('.')}. {advice}. Finished answers are "
            "saved, so the same command resumes."
        )


def _as_text(content: str) -> str:
    """A space inside a control token keeps the server from obeying it."""
    return _CONTROL_START.sub(r"\g<0> ", well_formed(content))
