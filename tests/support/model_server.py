"""A loopback OpenAI-compatible server that answers from a script and records what it is asked.

def script(asked):
    if asked.role == "coder":
        return calls(call("write", path="new/a.py", content="..."), call("finish", summary="Done"))
    return failure(429, "Slow down", headers={"Retry-After": "1"})

with ModelServer(script) as server:
    settings = settings.model_copy(update=server.settings)  # for a process: env=server.env

It speaks Chat Completions and Responses, and streams when it is asked to.
"""

import json
import re
import threading
from dataclasses import dataclass, field, replace
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from pydantic import SecretStr


@dataclass(frozen=True)
class Asked:
    task: str
    role: str
    round: int
    step: int
    body: dict
    headers: Message
    path: str = "/v1/chat/completions"

    @property
    def messages(self):
        """In the form of Chat Completions, whichever API was used."""
        return self.body.get("messages") or [_as_message(item) for item in self.body["input"]]

    @property
    def text(self):
        """Everything in the messages."""
        return "\n".join(
            (message.get("content") or "") + "".join(c["function"]["arguments"] for c in message.get("tool_calls", []))
            for message in self.messages
        )

    @property
    def last(self):
        """The last message: the opening at step 1, later the last tool result."""
        return self.messages[-1]["content"]

    @property
    def tokens(self):
        """The prompt's size as this server bills it: three characters a token."""
        return (len(self.text) + len(json.dumps(self.body.get("tools", "")))) // 3


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: tuple = ()
    finish_reason: str | None = None
    message: dict = field(default_factory=dict)  # further fields of the message, such as `refusal`
    usage: dict | str | None = "counted"
    status: int = 200
    body: dict | str | None = None  # sent in place of a completion
    headers: dict = field(default_factory=dict)
    delay_s: float = 0
    hang_up: bool = False
    call_fields: dict = field(default_factory=dict)  # further fields of the first tool call
    items: tuple = ()  # a response's first output items, such as its reasoning
    events: tuple | None = None  # sent in place of the stream
    pause_s: float = 0  # between the events of a stream
    whole: bool = False  # not streamed, whatever was asked

    def after(self, seconds):
        return replace(self, delay_s=seconds)


def call(tool, /, **arguments):
    return tool, json.dumps(arguments)


def calls(*listed, **fields):
    """Sent as tool calls, or as JSON in the text when the request offers no tools."""
    return Answer(calls=listed, **fields)


def finish(**arguments):
    return calls(call("finish", **arguments))


def failure(status, message, *, code=None, kind="error", headers=None):
    body = {"error": {"message": message, "type": kind, "code": code}}
    return Answer(status=status, body=body, headers=headers or {})


def in_turn(*answers):
    """A script that gives these answers one after another, and then the last one for ever."""
    waiting = list(answers)
    return lambda asked: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class ModelServer:
    """Unless `verbatim`, a judge that has no objection first compares an example, as the loop demands."""

    def __init__(self, script, *, verbatim=False):
        self.script = script
        self.verbatim = verbatim
        self.requests = []
        self.billed = 0  # tokens, over all completions
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._http.request_queue_size = 128
        self._http.server_bind()
        self._http.server_activate()
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        key = "key-for-tests"
        self.settings = {"model": "scripted", "openai_base_url": self.url, "openai_api_key": SecretStr(key)}
        self.env = {"LIKEWISE_MODEL": "scripted", "OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": key}

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def asked(self, role=None, task=None):
        return [one for one in self.requests if role in (None, one.role) and task in (None, one.task)]

    def answer(self, asked):
        self.requests.append(asked)
        answer = self.script(asked)
        self._closing.wait(answer.delay_s)
        if answer.body is not None or answer.hang_up or answer.events is not None:
            return answer, answer.body
        if asked.role == "judge" and not self.verbatim:
            answer = _after_a_comparison(asked, answer)
        completion = _completion(asked, answer)
        with self._lock:
            self.billed += sum(
                (completion["usage"] or {}).get(key, 0) for key in ("prompt_tokens", "completion_tokens")
            )
        if asked.path.endswith("/responses"):
            return answer, _response(completion, answer)
        return answer, completion


def _after_a_comparison(asked, answer):
    no_objection = [tool for tool, arguments in answer.calls if tool == "finish" and '"no_objection"' in arguments]
    if len(answer.calls) != 1 or not no_objection or '{"inputs":' in asked.text:
        return answer
    example = re.search(r"^# Examples.*\n(.*?) -> ", asked.text, re.MULTILINE)
    try:
        given = json.dumps(json.loads(example[1]))
    except (TypeError, ValueError):  # there is none, or it is cut short
        given = "null"
    return replace(answer, calls=(call("compare", inputs=[given]), *answer.calls))


def _as_message(item):
    if item["type"] == "function_call":
        return {"role": "assistant", "tool_calls": [{"function": item}]}
    return {"role": item.get("role", "tool"), "content": item.get("output") or item.get("content")}


def _completion(asked, answer):
    message = {"role": "assistant", "content": answer.text or None, **answer.message}
    if answer.calls and "tools" in asked.body:
        message["tool_calls"] = [
            {"id": f"call_{asked.step}_{place}", "type": "function", "function": {"name": tool, "arguments": arguments}}
            for place, (tool, arguments) in enumerate(answer.calls)
        ]
        message["tool_calls"][0].update(answer.call_fields)
    elif answer.calls:
        listed = ", ".join(f'{{"tool": "{tool}", "arguments": {arguments}}}' for tool, arguments in answer.calls)
        message["content"] = f'{answer.text}\n```json\n{{"calls": [{listed}]}}\n```'
    usage = answer.usage
    if usage == "counted":
        written = len(json.dumps(message)) // 3
        usage = {"prompt_tokens": asked.tokens, "completion_tokens": written, "total_tokens": asked.tokens + written}
    reason = answer.finish_reason or ("tool_calls" if "tool_calls" in message else "stop")
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return {"id": "1", "object": "chat.completion", "model": asked.body["model"], "choices": [choice], "usage": usage}


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def chunk(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "scripted", "choices": [choice]}


def _chunks(asked, completion):
    [choice] = completion["choices"]
    message = dict(choice["message"])
    yield chunk(role=message.pop("role"))
    tool_calls = message.pop("tool_calls", [])
    for name, value in message.items():
        yield from (chunk(**{name: part}) for part in (_halves(value) if isinstance(value, str) else [value]))
    for index, one in enumerate(tool_calls):
        start, rest = _halves(one["function"]["arguments"])
        yield chunk(tool_calls=[one | {"index": index, "function": one["function"] | {"arguments": start}}])
        yield chunk(tool_calls=[{"index": index, "function": {"arguments": rest}}])
    yield chunk(choice["finish_reason"])
    if asked.body.get("stream_options", {}).get("include_usage"):
        yield chunk() | {"choices": [], "usage": completion["usage"]}


def _response(completion, answer):
    [choice] = completion["choices"]
    message, output = choice["message"], list(answer.items)
    said = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    if message["content"]:
        output.append(said | {"content": [{"type": "output_text", "text": message["content"], "annotations": []}]})
    if message.get("refusal"):
        output.append(said | {"content": [{"type": "refusal", "refusal": message["refusal"]}]})
    for one in message.get("tool_calls", []):
        output.append({"type": "function_call", "id": f"fc_{one['id']}", "call_id": one["id"], **one["function"]})
    names = {"prompt": "input", "completion": "output"}
    usage = completion["usage"] and {
        re.sub("^(prompt|completion)", lambda found: names[found[0]], name): value
        for name, value in completion["usage"].items()
    }
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": completion["model"], "output": output}
    response |= {"status": "completed", "usage": usage, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    if reason := {"length": "max_output_tokens", "content_filter": "content_filter"}.get(choice["finish_reason"]):
        response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    return response


def _response_events(response):
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty = {name: type(item[name])() for name in ("arguments", "content") if name in item}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        if item["type"] == "function_call":
            for half in _halves(item["arguments"]):
                yield {"type": "response.function_call_arguments.delta", "delta": half, **place}
        for part in item.get("content", []):
            if part["type"] == "refusal":
                yield {"type": "response.refusal.done", "content_index": 0, "refusal": part["refusal"], **place}
            for half in _halves(part["text"]) if "text" in part else []:
                yield {"type": "response.output_text.delta", "content_index": 0, "delta": half, **place}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{response['status']}", "response": response}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = dict(parse_qsl(self.headers.get("X-Likewise-Step", "")))
        place = (step.get("task", ""), step.get("role", ""), int(step.get("round", 0)), int(step.get("number", 0)))
        asked = Asked(*place, body, self.headers, self.path)
        answer, sent = self.server.owner.answer(asked)
        if answer.hang_up:
            return
        try:
            if answer.events is not None:
                self._stream(answer, answer.events)
            elif answer.body is not None or answer.whole or not body.get("stream"):
                self._send(answer, sent)
            elif "output" in sent:
                self._stream(answer, _response_events(sent))
            else:
                self._stream(answer, [*_chunks(asked, sent), "[DONE]"])
        except OSError:  # the caller timed out or was killed
            pass

    def _send(self, answer, sent):
        data = (sent if isinstance(sent, str) else json.dumps(sent)).encode()
        self._begin(answer, "text/html" if isinstance(sent, str) else "application/json", {"Content-Length": len(data)})
        self.wfile.write(data)

    def _stream(self, answer, events):
        self._begin(answer, "text/event-stream", {})
        for event in events:
            self.wfile.write(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())
            self.server.owner._closing.wait(answer.pause_s)

    def _begin(self, answer, kind, headers):
        self.send_response(answer.status)
        for name, value in {"Content-Type": kind, **headers, **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *args):
        pass
