"""The one error that the product raises on purpose."""


class Refusal(Exception):
    """`reason` is a stable code for programs; the message is one sentence with the cause and the remedy."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
