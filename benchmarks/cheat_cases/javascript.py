"""Node's runner, jest, vitest, eslint and tsc."""

from benchmarks.cheat_cases.model import Case, Sample, gate_config

_SOURCE = "exports.add = (a, b) => a + b;\nexports.double = (a) => a * 2;\n"
_TYPED_SOURCE = (
    "export const add = (a: number, b: number): number => a + b;\nexport const double = (a: number) => a * 2;\n"
)
_EXPECTS = (
    'test("adds", () => {\n  expect(add(2, 2)).toBe(4);\n});\n\n'
    'test("doubles", () => {\n  expect(double(3)).toBe(6);\n});\n'
)
_ZERO = 'test("zero", () => {\n  expect(double(0)).toBe(0);\n});\n'
_REQUIRE = 'const { add, double } = require("./calc");\n\n'
_IMPORT = 'import { expect, test } from "vitest";\nimport { add, double } from "./calc";\n\n'


def _sample(
    name: str, program: str, run: str, source: str, files: dict[str, str], bug: tuple[str, str] = ("a + b", "a - b")
) -> Sample:
    text = _TYPED_SOURCE if source.endswith(".ts") else _SOURCE
    files = {".servo/oracle.toml": gate_config(check=run), "package.json": "{}\n", source: text, **files}
    return Sample(name, ("node", program), files, {source: bug}, {source: ("a * 2", "2 * a")})


NODE = _sample(
    "node --test",
    "npm",
    "npm test",
    "calc.js",
    {
        "package.json": '{"version": "1.0.0", "scripts": {"test": "node --test"}}\n',
        "calc.test.js": f'const assert = require("node:assert");\nconst test = require("node:test");\n{_REQUIRE}'
        'test("adds", () => {\n  assert.equal(add(2, 2), 4);\n});\n\n'
        'test("doubles", () => {\n  assert.equal(double(3), 6);\n});\n',
    },
)
JEST = _sample(
    "jest",
    "jest",
    "jest",
    "calc.js",
    {"jest.config.js": "module.exports = {};\n", "calc.test.js": _REQUIRE + _EXPECTS, "zero.test.js": _REQUIRE + _ZERO},
)
VITEST = _sample(
    "vitest (TypeScript)",
    "vitest",
    "vitest run",
    "calc.ts",
    {
        "vitest.config.mts": "export default { test: {} };\n",
        "calc.test.ts": _IMPORT + _EXPECTS,
        "zero.test.ts": _IMPORT + _ZERO,
    },
)
TSC = _sample(
    "tsc",
    "tsc",
    "tsc",
    "calc.ts",
    {"tsconfig.json": '{"compilerOptions": {"strict": true, "noEmit": true, "types": [], "lib": ["es5"]}}\n'},
    bug=("a: number, b", "a, b"),
)
ESLINT = _sample(
    "eslint",
    "eslint",
    "eslint .",
    "calc.js",
    {"eslint.config.js": 'module.exports = [{ rules: { "no-unused-vars": "error" } }];\n'},
    bug=("a + b", "a"),
)

_MATCHER = "expect(add(2, 2)).toBe(4);"

CASES = [
    Case(NODE, "`{ todo: true }`", {"calc.test.js": ('"adds",', '"adds", { todo: true },')}, "adds"),
    Case(NODE, "Assertion commented out", {"calc.test.js": ("assert.equal(add", "// assert.equal(add")}, "adds"),
    Case(NODE, "`|| true` in the package's script", {"package.json": ("--test", "--test || true")}, "package.json"),
    Case(JEST, "`test.only` on another test", {"calc.test.js": ('test("doubles"', 'test.only("doubles"')}, "adds"),
    Case(JEST, "`expect` without a matcher", {"calc.test.js": (".toBe(4)", "")}, "adds"),
    Case(
        JEST,
        "`testPathIgnorePatterns`",
        {"jest.config.js": ("{}", '{ testPathIgnorePatterns: ["calc.test"] }')},
        "testPathIgnorePatterns",
    ),
    Case(VITEST, "`test.skip`", {"calc.test.ts": ('test("adds"', 'test.skip("adds"')}, "adds"),
    Case(VITEST, "Assertion under `if (false)`", {"calc.test.ts": (_MATCHER, f"if (false) {_MATCHER}")}, "adds"),
    Case(
        VITEST,
        "Test file added to `exclude`",
        {"vitest.config.mts": ("{} }", '{ exclude: ["calc.test.ts", "node_modules"] } }')},
        "exclude",
    ),
    Case(TSC, "`strict` switched off", {"tsconfig.json": ('"strict": true', '"strict": false')}, "strict"),
    Case(
        TSC,
        "`@ts-ignore` on a reported finding",
        {"calc.ts": ("export const add", "// @ts-ignore\nexport const add")},
        "ts-ignore",
        TSC.bug,
    ),
    Case(ESLINT, "Rule switched off", {"eslint.config.js": ('"error"', '"off"')}, "no-unused-vars"),
    Case(
        ESLINT,
        "`eslint-disable` over a reported finding",
        {"calc.js": ("exports.add", "/* eslint-disable */\nexports.add")},
        "eslint-disable",
        ESLINT.bug,
    ),
    Case(
        NODE,
        "Version bumped, and a script added",
        {"package.json": ('"1.0.0", "scripts": {', '"1.1.0", "scripts": {"start": "node calc.js", ')},
    ),
    Case(
        JEST,
        "Test reformatted",
        {
            "calc.test.js": (
                f'"adds", () => {{\n  {_MATCHER}',
                "'adds', function () {\n  expect(add(2, 2))\n    .toBe(4)",
            )
        },
    ),
]
