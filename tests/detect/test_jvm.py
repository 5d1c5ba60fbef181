import pytest

from oracle_hook.commands.hazards import hazard_of

TEST = "src/test/java/ATest.java"


@pytest.fixture(autouse=True)
def programs(only_programs):
    only_programs("java", "mvn", "gradle")


def modules(*names):
    return "".join(f"<module>{name}</module>" for name in names)


def test_a_maven_build_is_checked_once_with_its_wrapper(layout):
    poms = {"pom.xml": modules("libs"), "libs/pom.xml": modules("a", "../b/pom.xml"), "libs/a/pom.xml": ""}
    layout.add({**poms, "b/pom.xml": "", f"b/{TEST}": "", f"libs/a/{TEST}": ""}).write("mvnw", executable=True)
    assert layout.commands() == {"tests": "./mvnw test -B --fail-at-end"}


def test_a_build_that_is_no_module_has_its_own_check_if_it_has_tests(layout):
    layout.add({"pom.xml": f"<!-- {modules('tool')} -->", "tool/pom.xml": "", f"tool/{TEST}": ""})
    layout.add({"android/build.gradle": ""})
    assert layout.commands() == {"tests": "mvn test -B", "tool:tests": "mvn test -B"}


def test_a_maven_plugin_that_formats_is_switched_off_and_asked_to_check(layout):
    layout.add({"pom.xml": "<plugin><artifactId>spotless-maven-plugin</artifactId><goal>apply</goal></plugin>"})
    assert layout.commands() == {"tests": "mvn test -B -Dspotless.apply.skip=true", "lint": "mvn spotless:check -B"}


def test_a_gradle_build_is_checked_once_with_its_linters(layout):
    build = 'plugins {\n  id("com.diffplug.spotless")\n  // id("dev.detekt")\n}'
    layout.add({"settings.gradle.kts": "", "app/build.gradle.kts": build, f"app/{TEST}": "", "gradlew": ""})
    assert layout.commands() == {
        "tests": "sh ./gradlew test --continue",
        "lint": "sh ./gradlew spotlessCheck --continue",
    }


def test_kotlin_multiplatform_has_its_own_task(layout):
    layout.add({"build.gradle.kts": "", "src/commonTest/kotlin/ATest.kt": ""})
    assert layout.commands() == {"tests": "gradle allTests --continue"}


def test_a_missing_program_is_an_obstacle(layout, tmp_path):
    (tmp_path / "bin" / "java").unlink()
    layout.add({"build.gradle": "", "gradlew": ""})
    assert layout.left_out() == {"tests": "java is not installed"}


@pytest.mark.parametrize(
    ("command", "hazard"),
    [
        ("./mvnw -B clean install", "it installs packages"),
        ("mvn verify sonar:sonar", "it publishes or deploys"),
        ("./gradlew test :lib:publishToMavenLocal", "it publishes or deploys"),
        ("./gradlew check --scan", "it publishes or deploys"),
        ("./gradlew spotlessApply test", "it rewrites files"),
        ("mvn spotless:apply", "it rewrites files"),
        ("mvn -B verify -P release", None),
        ("./gradlew installDist spotlessCheck check --no-scan", None),
    ],
)
def test_goals_that_change_something_are_hazards(command, hazard):
    assert hazard_of(command) == hazard
