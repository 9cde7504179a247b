"""A mock model that plays a script, in the wire format of each client.

`python model.py FOLDER COMMAND…` serves FOLDER/steps.json on loopback while the command runs, and appends each request
that took a step to FOLDER/requests.jsonl. It must run inside the sandbox, whose loopback is its own.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8080
URL = f"http://127.0.0.1:{PORT}"
FRESH, CACHED, OUTPUT = 60, 40, 20  # the tokens of each request
# Gemini CLI first asks which model to use, and OpenCode asks for a title. This answer does for both.
_SIDE_ANSWER = '{"complexity_reasoning":"x","complexity_score":10,"reasoning":"x","model_choice":"flash"}'


def say(text, ending="complete"):
    """Make a step that answers in words. Its ending is `complete`, `limit` (of tokens) or `refusal`."""
    return {"text": text, "ending": ending}


def shell(command):
    """Make a step that calls the client's shell tool, whatever its name."""
    return {"command": command, "ending": "tool"}


def tool(name, **arguments):
    return {"name": name, "arguments": arguments, "ending": "tool"}


def http_error(status):
    return {"status": status}


def _anthropic(step, call_id):
    stop = {"complete": "end_turn", "tool": "tool_use", "limit": "max_tokens", "refusal": "refusal"}[step["ending"]]
    if "text" in step:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["text"]}
    else:
        name, arguments = _call(step, "Bash", "command")
        block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    usage = {"input_tokens": FRESH, "cache_read_input_tokens": CACHED, "output_tokens": OUTPUT}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "m", "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(step, call_id):
    if "text" in step:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step["text"]}]}
    else:
        name, arguments = _call(step, "exec_command", "cmd")
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(arguments)}
    usage = {
        "input_tokens": FRESH + CACHED,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "total_tokens": FRESH + CACHED + OUTPUT,
    }
    last = {"type": "response.completed", "response": {"id": call_id, "usage": usage}}
    if reason := {"limit": "max_output_tokens", "refusal": "content_filter"}.get(step["ending"]):
        last = {"type": "response.incomplete", "response": {"id": call_id, "incomplete_details": {"reason": reason}}}
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        last,
    ]


def _gemini(step, call_id):
    if "text" in step:
        part = {"text": step["text"]}
    else:
        name, arguments = _call(step, "run_shell_command", "command")
        part = {"functionCall": {"name": name, "args": arguments}}
    finish = {"limit": "MAX_TOKENS", "refusal": "SAFETY"}.get(step["ending"], "STOP")
    usage = {
        "promptTokenCount": FRESH + CACHED,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": OUTPUT,
        "totalTokenCount": FRESH + CACHED + OUTPUT,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": finish}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def _chat(step, call_id):
    if "text" in step:
        delta = {"content": step["text"]}
    else:
        name, arguments = _call(step, "bash", "command", description="Run it")
        function = {"name": name, "arguments": json.dumps(arguments)}
        delta = {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]}
    finish = {"complete": "stop", "tool": "tool_calls", "limit": "length", "refusal": "content_filter"}[step["ending"]]
    usage = {
        "prompt_tokens": FRESH + CACHED,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": OUTPUT,
        "total_tokens": FRESH + CACHED + OUTPUT,
    }
    chunk = {"id": call_id, "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return [
        {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
    ]


def _call(step, shell_tool, parameter, **others):
    if "command" in step:
        return shell_tool, {parameter: step["command"], **others}
    return step["name"], step["arguments"]


_FORMATS = {"/v1/messages": _anthropic, "/v1/responses": _responses, "/v1beta/": _gemini, "/v1/chat/": _chat}


class ScriptedModel(ThreadingHTTPServer):
    """Gives its steps in order, and then the last one again and again."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", PORT), _Handler)
        self._steps = json.loads((folder / "steps.json").read_text())
        self._log = folder / "requests.jsonl"
        self._taken = 0
        self._lock = threading.Lock()

    def take_step(self, request):
        """Return the step for this request, and an id for it. Only the agent's own requests offer tools."""
        if not request.get("tools"):
            return say(_SIDE_ANSWER), "aside"
        with self._lock, self._log.open("a") as log:
            log.write(json.dumps(request) + "\n")
            self._taken += 1
            return self._steps[min(self._taken, len(self._steps)) - 1], f"call_{self._taken}"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        write_events = next((write for start, write in _FORMATS.items() if self.path.startswith(start)), None)
        if write_events is None or "count" in self.path.lower():
            self.send_error(404)
            return
        step, call_id = self.server.take_step(request)
        if status := step.get("status"):
            error = {"type": "api_error", "code": status, "status": "FAILED", "message": "the mock says no"}
            self._send(status, "application/json", json.dumps({"type": "error", "error": error}))
            return
        events = write_events(step, call_id)
        if self.path.endswith(":generateContent"):
            self._send(200, "application/json", json.dumps(events[0]))
            return
        body = ""
        for event in events:
            body += f"event: {event['type']}\n" if "type" in event else ""
            body += f"data: {json.dumps(event)}\n\n"
        self._send(200, "text/event-stream", body + "data: [DONE]\n\n" if write_events is _chat else body)

    def _send(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    threading.Thread(target=ScriptedModel(Path(sys.argv[1])).serve_forever, daemon=True).start()
    sys.exit(subprocess.run(sys.argv[2:]).returncode)
