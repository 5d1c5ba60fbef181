import json

STREAM = "text/event-stream"


def named_events(events):
    return STREAM, "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def data_events(events, end=""):
    return STREAM, "".join(f"data: {json.dumps(event)}\n\n" for event in events) + end
