"""A small project with two independent parts, whose check costs almost nothing to run."""

import sys

CHECK = f"{sys.executable} -B -S -m unittest -v"
TEST = "import unittest\nimport {0}\n\n\nclass Test(unittest.TestCase):\n{1}"
CASE = "    def test_{0}_{1}(self):\n        self.assertEqual({0}.double({1}), {2})\n\n"
GOOD, BAD = "def double(n):\n    return n * 2\n", "def double(n):\n    return n * 3\n"
HARMLESS = GOOD + "\n\nVERSION = 2\n"


def tests_of(module, numbers=(1, 2, 3)):
    return TEST.format(module, "".join(CASE.format(module, number, number * 2) for number in numbers))


tests_of.__test__ = False


def make_shop(project, **hook):
    for module in ("cart", "tax"):
        project.write(f"{module}.py", GOOD)
        project.write(f"test_{module}.py", tests_of(module))
    project.write(".gitignore", ".claude/worktrees/\n")
    project.configure(CHECK, hook=hook)
    project.commit()
    project.check()
    return project
