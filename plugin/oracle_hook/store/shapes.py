"""Tells a stored record that is whole from one that is still JSON, but has been damaged inside."""

from typing import Any


def has_shape(value: object, shape: Any) -> bool:
    """A shape is a type, `[shape]` for a list, `{str: shape}` for a table, or the shapes of a record's fields.

    A tuple of shapes allows any of them.
    """
    if isinstance(shape, tuple):
        return any(has_shape(value, each) for each in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(has_shape(item, shape[0]) for item in value)
    if not isinstance(shape, dict):
        return isinstance(value, shape)
    if not isinstance(value, dict):
        return False
    if str in shape:
        return all(has_shape(item, shape[str]) for item in value.values())
    return all(name in value and has_shape(value[name], field) for name, field in shape.items())
