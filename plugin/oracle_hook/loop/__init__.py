"""Works on a project unattended until a goal holds or a brake stops it. Unlike the hook, it fails closed."""
