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
