"""Serves a mock repository to real gh, over a Unix socket and with GitHub's own GraphQL schema."""

import functools
import json
import os
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

import graphql

from tests.conformance.tools import TOOLS

# `gh pr view` breaks this rule, and GitHub accepts it.
_RULES = [rule for rule in graphql.specified_rules if rule is not graphql.OverlappingFieldsCanBeMergedRule]


@functools.cache
def schema():
    document = json.loads((TOOLS["github-schema"].package_folder / "schema.json").read_text("utf-8"))
    return graphql.build_client_schema(document.get("data", document), assume_valid=True)


@contextmanager
def serving(github, socket_path):
    # A socket's path may have only about 100 bytes.
    with socketserver.ThreadingUnixStreamServer(os.path.relpath(socket_path), _Handler) as server:
        server.github, server.daemon_threads = github, True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        github = self.server.github
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        address = urlsplit(self.path)
        parameters = dict(parse_qsl(address.query))
        is_later_page = "page" in parameters or (body.get("variables") or {}).get("endCursor")
        if is_later_page and github.later_pages_fail:
            self._reply(502, {"message": "Server Error"})
        elif address.path.endswith("/graphql"):
            self._reply(200, self._graphql(body))
        else:
            status, answer = github.rest(self.command, address.path, parameters | body)
            self._reply_with_a_page(status, answer, address.path, parameters)

    do_POST = do_GET

    def _graphql(self, body):
        if self.server.github.is_rate_limited:
            return {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
        document = graphql.parse(body["query"])
        if errors := graphql.validate(schema(), document, _RULES):
            return {"errors": [error.formatted for error in errors]}
        root = self.server.github.graphql_root()
        return graphql.execute_sync(schema(), document, root, variable_values=body.get("variables")).formatted

    def _reply_with_a_page(self, status, answer, path, parameters):
        rows = answer if isinstance(answer, list) else answer.get("workflow_runs")
        if rows is None:
            self._reply(status, answer)
            return
        size, number = int(parameters.get("per_page", 30)), int(parameters.get("page", 1))
        page = rows[(number - 1) * size : number * size]
        following = f"https://api.github.com{path}?{urlencode(parameters | {'page': number + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if number * size < len(rows) else {}
        self._reply(status, page if rows is answer else {"total_count": len(rows), "workflow_runs": page}, **headers)

    def _reply(self, status, answer, **headers):
        content = json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        """The inherited method needs a client address, which a Unix socket lacks."""
