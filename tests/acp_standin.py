"""An ACP agent that asks permission for each call in a JSON file. A number in place of a call is a cost.

With a second argument it offers to load a conversation.
"""

import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(sys.argv[1])
OPTIONS = [
    {"optionId": kind[::-1], "name": kind, "kind": kind}
    for kind in ("allow_always", "allow_once", "reject_once")
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **facts):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **facts}})


def ask(name):
    params = {"sessionId": "s", "toolCall": {"toolCallId": name}, "options": OPTIONS}
    send(id=name, method="session/request_permission", params=params)
    choice = json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"][::-1]
    with SCRIPT.with_suffix(".log").open("a") as log:
        print(choice, file=log)
    return choice


def take_turn(script):
    for number, (call, command) in enumerate(script):
        if isinstance(call, int):
            update("usage_update", used=1, size=9, cost={"amount": call, "currency": "USD"})
            continue
        update("tool_call", toolCallId=str(number), **call)
        if ask(str(number)) == "allow_once":
            subprocess.run(command, shell=True, check=True, stdin=subprocess.DEVNULL)
    return {"stopReason": "end_turn", "usage": {"inputTokens": 30, "outputTokens": 5, "totalTokens": 35}}


script = json.loads(SCRIPT.read_text())
for request in map(json.loads, sys.stdin):
    match request["method"]:
        case "initialize":
            offered = {"agentCapabilities": {"loadSession": len(sys.argv) > 2}}
            send(
                id=request["id"], result={"protocolVersion": request["params"]["protocolVersion"], **offered}
            )
        case "session/load":
            update("tool_call", toolCallId="old", title="An earlier call")
            send(id=request["id"], result={})
        case "session/new" if script == "logged out":
            send(id=request["id"], error={"code": -32000, "message": "Authentication required"})
        case "session/new":
            send(id=request["id"], result={"sessionId": "s"})
        case "session/prompt":
            send(id=request["id"], result=take_turn(script))
