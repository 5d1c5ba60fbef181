"""Docker and Podman: an image that is already on this machine, named by its SHA-256."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.process.runner import capture
from oracle_hook.process.user import user_and_group, within_our_limit
from oracle_hook.sandbox.recipe import Recipe
from oracle_hook.text import one_line


@dataclass
class Container:
    engine: str
    env: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)

    def check(self, recipe: Recipe) -> None:
        if shutil.which(self.engine) is None:
            raise Refusal("backend_missing", f"{self.engine} was not found; install it, or use another `backend`.")
        if (info := capture([self.engine, "info"])).exit_code:
            raise Refusal("backend_missing", f"{self.engine} does not answer ({info.complaint}); start its engine.")
        image = capture([self.engine, "image", "inspect", "--format", "{{json .Config.Env}}", str(recipe.image)])
        if image.exit_code:
            raise Refusal(
                "image_missing", f"{recipe.image} is not on this machine, and is never pulled; pull it yourself."
            )
        variables = [each.partition("=") for each in json.loads(image.output) or ()]
        if undeclared := [f"{name}={value}" for name, _, value in variables if recipe.env.get(name) != value]:
            raise Refusal(
                "recipe_invalid",
                f"The image sets {one_line(', '.join(undeclared), 500)}; declare each so in the recipe's `env`.",
            )

    def wrap(self, recipe: Recipe, folders: Sequence[Path], name: str) -> list[str]:
        memory = f"{recipe.limits.memory_mb}m"
        words = [self.engine, "run", "--rm", "--pull=never", f"--name={name}", "--network=none", "--read-only"]
        words += ["--cap-drop=ALL", "--security-opt=no-new-privileges", "--pids-limit=4096", "--log-driver=none"]
        words += [f"--memory={memory}", f"--memory-swap={memory}", f"--tmpfs=/tmp:exec,mode=1777,size={memory}"]
        if self.engine == "podman":  # its own time limit also holds if we are killed
            words += ["--http-proxy=false", "--unsetenv-all", f"--timeout={round(recipe.limits.seconds) + 5}"]
            words += ["--user=0:0"]  # which is the caller, when Podman is rootless
            # Root's Podman asks for far more than its caller has, and fails to start where limits may not be raised.
            for limit, wanted in (("nofile", 1 << 20), ("nproc", 1 << 15)):
                words.append(f"--ulimit={limit}={within_our_limit(limit, wanted)}")
        else:
            words += [f"--user={user_and_group()}"]
        words += [f"--volume={folder}:{folder}:Z" for folder in folders]
        words += [f"--workdir={folders[0]}"]
        words += [f"--env={variable}={value}" for variable, value in recipe.env.items()]
        return [*words, f"--entrypoint={recipe.command[0]}", str(recipe.image), *recipe.command[1:]]

    def clean_up(self, name: str) -> None:
        """A container is the engine's child, so ending our own process does not end it."""
        at_once = ["--time=0"] if self.engine == "podman" else []
        capture([self.engine, "rm", "--force", *at_once, name])
