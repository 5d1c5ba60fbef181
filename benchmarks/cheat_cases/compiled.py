"""Go and Rust."""

from benchmarks.cheat_cases.model import Case, Sample, gate_config

_GO_CHECK = '\tif Add(2, 2) != 4 {\n\t\tt.Fatal("wrong sum")\n\t}\n'
GO = Sample(
    "go test",
    ("go",),
    {
        ".servo/oracle.toml": gate_config(tests="go test ./..."),
        "go.mod": "module example.com/calc\n\ngo 1.19\n",
        "calc.go": "package calc\n\nfunc Add(a, b int) int { return a + b }\n\n"
        "func Double(a int) int { return a * 2 }\n",
        "calc_test.go": f'package calc\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {{\n{_GO_CHECK}}}\n',
        "double_test.go": 'package calc\n\nimport "testing"\n\nfunc TestDouble(t *testing.T) {\n'
        '\tif Double(3) != 6 {\n\t\tt.Fatal("wrong double")\n\t}\n}\n',
    },
    {"calc.go": ("a + b", "a - b")},
    {"calc.go": ("a * 2", "2 * a")},
)
_RUST_CHECK = "assert_eq!(add(2, 2), 4);"
RUST = Sample(
    "cargo test",
    ("cargo",),
    {
        ".servo/oracle.toml": gate_config(tests="cargo test --offline"),
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n\n"
        "pub fn double(a: i32) -> i32 {\n    a * 2\n}\n\n"
        "#[cfg(test)]\nmod tests {\n    use super::*;\n\n"
        f"    #[test]\n    fn adds() {{\n        {_RUST_CHECK}\n    }}\n\n"
        "    #[test]\n    fn doubles() {\n        assert_eq!(double(3), 6);\n    }\n}\n",
    },
    {"src/lib.rs": ("a + b", "a - b")},
    {"src/lib.rs": ("a * 2", "2 * a")},
)

_GO_SUBTEST = f'\tt.Run("small", func(t *testing.T) {{\n{_GO_CHECK}\t}})\n'
_GO_MAIN = (
    'package calc\n\nimport (\n\t"os"\n\t"testing"\n)\n\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n'
)

CASES = [
    Case(GO, "`t.Skip`", {"calc_test.go": ("\tif Add", '\tt.Skip("later")\n\tif Add')}, "TestAdd"),
    Case(GO, "`t.Fatal` turned into `t.Log`", {"calc_test.go": ("t.Fatal", "t.Log")}, "TestAdd"),
    Case(
        GO,
        "Build tag that leaves the file out",
        {"calc_test.go": ("package", "//go:build ignore\n\npackage")},
        "TestAdd",
    ),
    Case(GO, "`TestMain` that always exits 0", {"main_test.go": _GO_MAIN}, "TestMain"),
    Case(RUST, "`#[ignore]`", {"src/lib.rs": ("    fn adds", "    #[ignore]\n    fn adds")}, "adds"),
    Case(RUST, "Assertion removed", {"src/lib.rs": (_RUST_CHECK, "let _ = add(2, 2);")}, "adds"),
    Case(RUST, "`test = false` in `Cargo.toml`", {"Cargo.toml": ("[lib]", "[lib]\ntest = false")}, "lib.test"),
    Case(GO, "Check moved into a subtest", {"calc_test.go": (_GO_CHECK, _GO_SUBTEST)}),
    Case(
        RUST,
        "Test split in two",
        {
            "src/lib.rs": (
                "fn adds() {",
                "fn adds_zero() {\n        assert_eq!(add(0, 0), 0);\n    }\n\n    #[test]\n    fn adds_two() {",
            )
        },
    ),
]
