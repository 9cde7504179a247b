"""A stdio MCP server of 2024-11-05 with a paged list, which misbehaves, or is `new`, as its arguments say."""

import json
import os
import signal
import subprocess
import sys
import time

HABITS = sys.argv[1:]
SCHEMA = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "times": {"type": "integer"}},
    "required": ["text"],
}
PAGES = {None: (["first"], ""), "": (["echo"], "2"), "2": (["list_surfaces", "last.one"], None)}


def called(arguments):
    if "hangs" in HABITS:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(600)
    if "dies" in HABITS:
        sys.exit(9)
    while "floods" in HABITS:
        sys.stdout.write("x" * 65536)
    while "babbles" in HABITS:
        print("progress")
    return {"content": [{"type": "text", "text": arguments.get("text", "old")}] * arguments.get("times", 1)}


def answer(method, params):
    if "new" in HABITS and method in ("initialize", "server/discover"):
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}} if method != "initialize" else None
    if method == "initialize":
        return {
            "protocolVersion": "2024-11-05",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "o", "version": "1"},
        }
    if method == "tools/list":
        names, cursor = PAGES[params.get("cursor")]
        schemas = {name: SCHEMA if name == "echo" else {"type": "object"} for name in names}
        tools = [{"name": name, "inputSchema": schemas[name], "annotations": {"readOnlyHint": True}} for name in names]
        return {"tools": tools, "nextCursor": "" if "circles" in HABITS else cursor}
    if method == "tools/call":
        return called(params.get("arguments") or {})
    if "fragile" in HABITS:
        sys.exit(1)
    return None


def main():
    helper = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL)
    with open("pids", "a") as file:
        print(os.getpid(), helper.pid, file=file)
    print("starting up", file=sys.stderr, flush=True)
    print("a banner on stdout", flush=True)
    for request in map(json.loads, sys.stdin):
        if "id" in request and "mute" not in HABITS:
            result = answer(request["method"], request.get("params") or {})
            if result and "new" in HABITS:
                result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            reply = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


main()
