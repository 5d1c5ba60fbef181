import pytest

XUNIT = '<Project><PackageReference Include="xunit" />%s</Project>'


@pytest.fixture(autouse=True)
def programs(only_programs):
    only_programs("java", "mvn", "gradle", "dotnet")


def solution(*paths):
    return "\ufeff" + "".join(f'Project("{{1}}") = "A", "{path}", "{{2}}"\r\nEndProject\r\n' for path in paths)


def test_a_missing_program_is_an_obstacle(layout, tmp_path):
    for name in ("java", "dotnet"):
        (tmp_path / "bin" / name).unlink()
    layout.add({"build.gradle": "", "gradlew": "", "net/A.csproj": XUNIT})
    assert layout.left_out() == {"tests": "java is not installed", "net:tests": "dotnet is not installed"}


def test_a_solution_is_checked_once_and_named_where_there_are_two(layout):
    layout.add({"All.sln": solution(r"tests\A\A.csproj", r"tests\B\B.Tests.fsproj"), "tests/A/A.csproj": XUNIT})
    layout.add({"tests/B/B.Tests.fsproj": "", "spike/C.csproj": XUNIT})
    assert layout.commands() == {"tests": "dotnet test"}
    layout.add({"A.slnx": '<Project Path="tests/A/A.csproj" />'})
    assert layout.commands() == {"tests": "dotnet test All.sln"}
    layout.add({"global.json": {"test": {"runner": "Microsoft.Testing.Platform"}}})
    assert layout.commands() == {"tests": "dotnet test --solution All.sln"}


def test_a_lone_test_project_depends_on_what_it_refers_to_and_formats_nothing(layout):
    layout.add({"tests/A/A.csproj": XUNIT % r'<ProjectReference Include="..\..\src\Lib\Lib.csproj" />'})
    layout.add({"src/Lib/Lib.csproj": '<PackageReference Include="CSharpier.MsBuild" />', "Directory.Build.props": ""})
    [check] = layout.checks().values()
    assert (check.cwd, check.command) == ("tests/A", "dotnet test -p:CSharpier_Bypass=true")
    assert list(check.paths) == ["tests/A/**", "src/Lib/**", "/Directory.Build.props"]


def two_suites(manifest, source=""):
    files = {"All.sln": solution(r"A\A.csproj", r"B\B.csproj"), "A/A.csproj": XUNIT}
    return {**files, "B/B.csproj": XUNIT % manifest, "B/Fixture.cs": source}


def ci(command):
    return {".github/workflows/ci.yml": {"on": "push", "jobs": {"main": {"steps": [{"run": command}]}}}}


CONTAINERS = two_suites('<PackageReference Include="Testcontainers" />', "using Testcontainers.Redis;")


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (two_suites("<TargetFramework>net472</TargetFramework>"), "only on Windows"),
        (two_suites("<TargetFrameworks>net48;net8.0-windows</TargetFrameworks>"), "only on Windows"),
        (two_suites('<Sdk Name="Aspire.AppHost.Sdk" />', "DistributedApplication.CreateBuilder()"), "containers"),
        (two_suites('<PackageReference Include="Selenium.WebDriver" />', "using OpenQA.Selenium;"), "browser"),
        (CONTAINERS, "containers"),
    ],
)
def test_an_unfit_test_project_is_set_apart(layout, files, why):
    assert [*layout.add(files).commands().values()] == ["dotnet test A/A.csproj"]
    [caution] = layout.left_out().values()
    assert why in caution


@pytest.mark.parametrize(
    ("files", "commands", "comments"),
    [
        (two_suites('<PackageReference Include="Testcontainers" />'), ["dotnet test"], 0),
        (two_suites("<TargetFrameworks>net48;net8.0</TargetFrameworks>"), ["dotnet test"], 0),
        ({**CONTAINERS, **ci("dotnet test All.sln -c Release")}, ["dotnet test A/A.csproj -c Release"], 1),
        ({**CONTAINERS, **ci("dotnet test --filter Kind=Unit")}, ["dotnet test --filter Kind=Unit"], 1),
        ({**CONTAINERS, **ci("dotnet test B")}, ["dotnet build"], 1),
        (
            {**CONTAINERS, "All.sln": solution("A/A.csproj", "B/B.csproj", "C/C.csproj"), "C/C.csproj": XUNIT},
            ["dotnet test A/A.csproj && dotnet test C/C.csproj"],
            1,
        ),
        (
            {**CONTAINERS, "B/Slow.cs": '[Category("Slow")]', "test.sh": "WHERE='Category!=Slow&Category!=Linux'"},
            ["dotnet test --filter 'Category!=Slow'"],
            1,
        ),
        ({"All.sln": solution("a.vcxproj")}, [], 0),
    ],
)
def test_the_rest_of_a_solution_stays_on(layout, files, commands, comments):
    assert ([*layout.add(files).commands().values()], len(layout.left_out())) == (commands, comments)


IN_SRC = {f"src/{name}": text for name, text in two_suites("").items()}


@pytest.mark.parametrize(
    ("command", "check"),
    [
        ("dotnet test -c Release", ("src", "dotnet test -c Release")),
        ("dotnet cake --target=Test", ("src", "dotnet test")),
        ("cd src; dotnet test -c Release; dotnet test -c Other", ("src", "dotnet test -c Release")),
        ("dotnet test src/A; dotnet test src/B", (".", "dotnet test src/A && dotnet test src/B")),
        ("cd src; dotnet test B --filter ClassName~Fixture; dotnet test A", ("src", "dotnet test A")),
    ],
)
def test_one_build_has_one_check(layout, command, check):
    assert [(each.cwd, each.command) for each in layout.add({**IN_SRC, **ci(command)}).checks().values()] == [check]


def test_the_command_of_ci_needs_dotnet_too(layout, tmp_path):
    (tmp_path / "bin/dotnet").unlink()
    assert layout.add({**two_suites(""), **ci("dotnet test")}).left_out() == {"tests": "dotnet is not installed"}


def test_a_category_that_is_named_for_a_database_is_a_comment(layout):
    layout.add({**two_suites(""), **ci("dotnet test --filter TestCategory=MsSql")})
    assert any("database" in why for why in layout.left_out().values())
    assert not any("MsSql" in command for command in layout.commands().values())


def test_a_browser_is_only_for_the_project_that_uses_it(layout):
    files = {**two_suites("Microsoft.Playwright"), "B/PageTests.cs": "using Microsoft.Playwright;"}
    layout.add({**files, **ci("pwsh playwright.ps1 install; dotnet test")})
    assert [*layout.commands().values()] == ["dotnet test A/A.csproj"]
