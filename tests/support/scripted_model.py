"""A model server on loopback that plays back a script, so that the real agent CLIs run with no account.

A step of a script is text (the model's final answer) or {"shell": COMMAND} (a call of the host's shell tool).
protocols/anthropic.py has more kinds.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from protocols import anthropic, chat, gemini, responses

AFTER_THE_SCRIPT = "Done."
# What a host's side requests (titles, classifiers) get. They offer no tools, and use up no step.
SIDE_ANSWER = '{"ok": true, "reason": "scripted"}'
# A part of the request's path -> the protocol. Any other path is Anthropic's.
PROTOCOLS = {"/responses": responses, "/chat/completions": chat, "/models/": gemini}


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
        protocol = next((module for part, module in PROTOCOLS.items() if part in self.path), anthropic)
        self.answer(*protocol.answer(self.path, request, self.server))

    def answer(self, content_type, body, status=200):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass
