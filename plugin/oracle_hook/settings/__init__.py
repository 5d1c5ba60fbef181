"""The toolkit with which a runner or a linter says how its settings got weaker. It knows no tool.

A tool's module is given an `Edit`, reads its table of settings on both sides into a `Pair`, and yields a `Loss` for
each way in which less is checked. Its command-line options are described by a `Tool`.
"""
