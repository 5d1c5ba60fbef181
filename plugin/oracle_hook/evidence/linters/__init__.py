"""Reads the default output of linters and type checkers."""

from oracle_hook.evidence.linters.eslint import EslintReader
from oracle_hook.evidence.linters.mypy import MypyReader
from oracle_hook.evidence.linters.ruff import RuffReader
from oracle_hook.evidence.linters.tsc import TscReader
from oracle_hook.evidence.model import OutputReader

READERS: tuple[type[OutputReader], ...] = (RuffReader, MypyReader, EslintReader, TscReader)
