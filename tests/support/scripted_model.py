"""A model server on loopback that plays back a script, so that the real agent CLIs run with no account.

A step of a script is text (the model's final answer) or {"shell": COMMAND} (a call of the host's shell tool).
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

AFTER_THE_SCRIPT = "Done."
# What a host's side requests (titles, classifiers) get. They offer no tools, and use up no step.
SIDE_ANSWER = '{"ok": true, "reason": "scripted"}'


def server_sent(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def anthropic_stream(step, serial, request):
    if isinstance(step, str):
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{serial}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": step["shell"]})}
        reason = "tool_use"
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    return server_sent(
        [
            {"type": "message_start", "message": message | {"usage": {"input_tokens": 1000, "output_tokens": 0}}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 0}},
            {"type": "message_stop"},
        ]
    )


class ScriptedModel(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = list(script)
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_step(self, request):
        if not request.get("tools"):
            return SIDE_ANSWER
        self.requests.append(request)
        return self.script.pop(0) if self.script else AFTER_THE_SCRIPT


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count_tokens" in self.path:
            self.answer("application/json", '{"input_tokens": 10}')
        else:
            step = self.server.next_step(request)
            self.answer("text/event-stream", anthropic_stream(step, len(self.server.requests), request))

    def answer(self, content_type, body):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
