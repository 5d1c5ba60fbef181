"""Stands in for an agent CLI. Its first argument is a folder, whose plan.json has a version and a list of calls.

A call has `events` to print, and may have `shell` to run first, `stderr`, `exit`, and `hang`. The last call repeats.
`{session}` in an event is the session that was asked for. What each call was given is added to calls.jsonl.
"""

import json
import os
import sys
import time


def main(folder, *words):
    with open(f"{folder}/plan.json") as file:
        plan = json.load(file)
    if words == ("--version",):
        return print(plan["version"])
    with open(f"{folder}/calls.jsonl", "a+") as file:
        file.seek(0)
        number = len(file.readlines())
        print(json.dumps({"words": words, "prompt": sys.stdin.read(), "pid": os.getpid()}), file=file)
    call = plan["calls"][min(number, len(plan["calls"]) - 1)]
    session = next((words[words.index(flag) + 1] for flag in ("--resume", "--session-id") if flag in words), "unnamed")
    if "shell" in call:
        os.system(call["shell"])
    for event in call["events"]:
        print(event if isinstance(event, str) else json.dumps(event).replace("{session}", session), flush=True)
    sys.stderr.write(call.get("stderr", ""))
    time.sleep(600 * call.get("hang", False))
    return call.get("exit", 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
