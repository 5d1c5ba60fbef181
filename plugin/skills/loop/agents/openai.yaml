# Codex's way to say that only the user may start this skill.
policy:
  allow_implicit_invocation: false
