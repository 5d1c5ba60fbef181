import pytest

from oracle_hook.commands.hazards import hazard_of
from tests.detect.test_ci import commands, comments, job, workflow

TEST = "src/test/java/ATest.java"
API_TEST = "src/test/java/api/BTest.java"
BASE = "src/test/java/AbstractDbTest.java"
CONTAINER = "import org.testcontainers.Container;\n"


@pytest.fixture(autouse=True)
def programs(only_programs):
    only_programs("java", "mvn", "gradle", "make")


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


def plugin(name, goal=None, settings=""):
    execution = f"<execution><goals><goal>{goal}</goal></goals>{settings}</execution>" if goal else settings
    return f"<plugin><artifactId>{name}</artifactId>{execution}</plugin>"


def profile(name, body):
    return f"<profiles><profile><id>{name}</id>{body}</profile></profiles>"


def proposal(layout, files, *steps):
    """The commands that are on, and those that are comments."""
    layout.add({TEST: "", **files} | workflow(job(*steps)))
    return commands(layout), list(comments(layout))


CORRECTS = "detektPlugins(libs.formatting)\ndetekt {\n  reports { }\n  autoCorrect = true\n}"
COVERAGE = 'tasks.register("jacocoAllReport") {\n  dependsOn("testPlayDebugUnitTest")\n}'


@pytest.mark.parametrize(
    ("build", "steps", "expected"),
    [
        ("", ["testDemoDebug :lint:test"], ["testDemoDebug :lint:test"]),
        ("", ["packageReleaseAndroidTest", "testClasses", "updateDebugScreenshotTest"], ["test --continue"]),
        ("", ["jacocoTestPlayDebugUnitTestReport"], ["testPlayDebugUnitTest"]),
        ("", [":app:koverXmlReportDebug"], [":app:testDebugUnitTest"]),
        (COVERAGE, ["jacocoAllReport"], ["testPlayDebugUnitTest"]),
        ("", ["build -x jacocoTestReport"], ["check"]),
        ("", ["test", "clean ktlintCheck assemble", "detekt --auto-correct"], ["test", "ktlintCheck", "detekt"]),
        ("", ["build -x test", "build -x check", "test"], ["test"]),
        ("id 'pmd'", ["clean build -x test", "test"], ["check -x test", "test"]),
        ("", ["test", "functionalTest -x test"], ["test", "functionalTest"]),
        ("", ["test", "recordPaparazziDebug", "verifyPaparazziDebug"], ["test", "verifyPaparazziDebug"]),
        ("", ["test -Proborazzi.test.record=true --write-verification-metadata sha256"], ["test"]),
        ("id 'pmd'", ["build buildDeb -x test", "test"], ["check -x test", "test"]),
        ("", ["test --info", "test -q --stacktrace", "modernizer"], ["test", "modernizer"]),
        (CORRECTS, ["build detekt", "detektMain"], ["check -x detekt"]),
        (CORRECTS.replace("detekt {", "task mend {"), ["test", "detekt"], ["test", "detekt"]),
        ("android {\n  lint { abortOnError false }\n}", ["test", "lintDebug"], ["test"]),
        ("task ci { dependsOn 'jvmTest', 'apiCheck', 'publish' }", ["ci"], ["jvmTest apiCheck"]),
    ],
)
def test_the_tasks_of_gradle_that_check(layout, build, steps, expected):
    on, _ = proposal(layout, {"build.gradle": build}, *(f"gradle {step}" for step in steps))
    assert sorted(on) == sorted(f"gradle {each}" for each in expected)


@pytest.mark.parametrize(
    ("files", "step", "on", "comment"),
    [
        ({}, ":app:connectedCheck", "test --continue", ":app:connectedCheck"),
        ({}, "test -PdockerTests", "test", "test -PdockerTests"),
        ({"src/androidTest/java/BTest.java": ""}, "test", "test", "connectedCheck"),
        ({}, "test pixel6Check", "test", "test pixel6Check"),
        ({}, "uninstallAll jacocoAndroidTestReport", "test --continue", "connectedAndroidTest"),
        ({"src/intTest/java/BTest.java": CONTAINER}, "test intTest", "test", "test intTest"),
        (
            {"src/intTest/java/BTest.java": CONTAINER, "build.gradle": "check.dependsOn intTest"},
            "build",
            "check -x intTest",
            "check",
        ),
    ],
)
def test_a_gradle_suite_that_needs_more_is_set_apart(layout, files, step, on, comment):
    assert proposal(layout, {"build.gradle": "", **files}, f"gradle {step}") == (
        [f"gradle {on}"],
        [f"gradle {comment}"],
    )


@pytest.mark.parametrize(
    ("pom", "step", "expected"),
    [
        (profile("fast", "<properties><skipTests>true</skipTests></properties>"), "package -Pdist,fast", "test -B"),
        ("", "-D skipTests package", "test -B"),
        ("", "verify -P sonar,ci -s /home/ci/settings.xml -Dmaven.test.failure.ignore", "verify -Pci"),
        ("", "package -Dquarkus.container-image.push=true", "package"),
        ("", "-q -V integration-test", "verify"),
        ("", "-e deploy -Prelease", "test -B"),
        ("<defaultGoal>clean verify pmd:check site</defaultGoal>", "-B", "verify pmd:check -B"),
        (plugin("license-maven-plugin", "format"), "test", "test -Dlicense.skip=true"),
        (profile("headers", plugin("license-maven-plugin", "format")), "test", "test"),
        (
            profile("headers", plugin("license-maven-plugin", "format")),
            "test -Pheaders",
            "test -Pheaders -Dlicense.skip=true",
        ),
        (profile("image", plugin("jib-maven-plugin", "build")), "package", "package"),
    ],
)
def test_a_maven_command_is_read_with_its_pom(layout, pom, step, expected):
    assert proposal(layout, {"pom.xml": pom}, f"mvn {step}") == ([f"mvn {expected}"], [])


def test_verify_without_tests_stands_for_the_linters_that_it_runs(layout):
    pom = plugin("maven-checkstyle-plugin", "check", "<id>style</id><configuration></configuration>")
    on, _ = proposal(layout, {"pom.xml": pom}, "mvn test", "mvn verify -DskipTests")
    assert on == ["mvn test", "mvn test-compile checkstyle:check@style -DskipTests"]


def test_a_linter_does_without_the_install_before_it(layout):
    on, _ = proposal(layout, {"pom.xml": ""}, "mvn test", "mvn install -DskipTests spotbugs:check")
    assert on == ["mvn test", "mvn test-compile spotbugs:check -DskipTests"]


FAILSAFE = plugin("maven-failsafe-plugin", settings="<includes>browser/*Test</includes>")
EXCLUDES = plugin("maven-surefire-plugin", settings="<exclude>**/api/**</exclude>")
IMAGE_MODULE = {"pom.xml": profile("docker", modules("image")), "image/pom.xml": plugin("docker-maven-plugin", "build")}


@pytest.mark.parametrize(
    ("files", "step", "on"),
    [
        ({"pom.xml": FAILSAFE + plugin("maven-pmd-plugin", "check")}, "verify", "test pmd:check"),
        ({"pom.xml": plugin("spring-boot-maven-plugin", "build-image")}, "package", "test"),
        ({"pom.xml": ""}, "test -DrunIntegrationTests=true", "test"),
        (
            {"pom.xml": modules("app", "e2e"), f"app/{TEST}": "", f"e2e/{TEST}": CONTAINER},
            "test",
            "test -pl app -am",
        ),
        (IMAGE_MODULE, "verify -Pdocker", "test"),
        (
            {"pom.xml": EXCLUDES + profile("api", plugin("maven-surefire-plugin")), API_TEST: CONTAINER},
            "verify -Papi",
            "test",
        ),
    ],
)
def test_maven_stops_before_what_needs_more(layout, files, step, on):
    assert proposal(layout, files, f"mvn {step}") == ([f"mvn {on}"], [f"mvn {step}"])


def test_a_target_that_goes_on_to_failsafe_is_opened(layout):
    files = {"pom.xml": FAILSAFE, "Makefile": "verify:\n\tmvn clean verify\n"}
    assert proposal(layout, files, "make verify") == (["mvn test"], ["mvn verify"])


def test_a_target_that_records_screenshots_is_not_on(layout):
    files = {"build.gradle": "", "Makefile": "test:\n\tgradle test -Proborazzi.test.record=true\n"}
    assert "make test" not in proposal(layout, files, "make test")[0]


@pytest.mark.parametrize("build", ["pom.xml", "build.gradle"])
@pytest.mark.parametrize(
    ("files", "is_on"),
    [
        ({API_TEST: f'{CONTAINER}@Tag("db")'}, False),
        ({API_TEST: f'{CONTAINER}@Tag("db")', "tags.gradle": "excludeTags 'db'"}, True),
        ({API_TEST: 'assertEquals(List.of("docker", "run"), words);'}, True),
        ({API_TEST: 'new ProcessBuilder("docker", "run").start();'}, False),
        ({API_TEST: f"{CONTAINER}@MockBean Shop shop;"}, False),
        ({API_TEST: f"{CONTAINER}@Testcontainers(disabledWithoutDocker = true)"}, True),
        ({"src/test/java/DbConfiguration.java": CONTAINER, TEST: "@Import(DbConfiguration.class)"}, False),
        ({BASE: f"{CONTAINER}abstract class AbstractDbTest", TEST: "class ATest extends AbstractDbTest"}, False),
        ({BASE: f"{CONTAINER}abstract class AbstractDbTest", "src/test/java/BIT.java": "AbstractDbTest"}, True),
    ],
)
def test_a_container_counts_if_a_test_that_runs_uses_it(layout, build, files, is_on):
    layout.add({build: "test { exclude '**/*IT*' }", TEST: "", **files})
    assert bool(commands(layout)) == is_on


@pytest.mark.parametrize(
    ("build", "wrapper", "step", "expected"),
    [
        ("build.gradle", "gradlew", "cd app && bash ./gradlew testDebug", "./gradlew testDebug"),
        ("build.gradle", "gradlew", "./app/gradlew -p app build", "./gradlew check"),
        ("pom.xml", "mvnw", "mvnd package --file app/pom.xml", "./mvnw package"),
    ],
)
def test_a_build_is_started_in_its_folder_with_its_wrapper(layout, build, wrapper, step, expected):
    layout.add({f"app/{build}": "", f"app/{TEST}": ""} | workflow(job(step))).write(f"app/{wrapper}", executable=True)
    assert layout.commands() == {"app:tests": expected}


@pytest.mark.parametrize(
    ("files", "step", "linters"),
    [
        ({"pom.xml": plugin("maven-pmd-plugin", "check")}, "mvn verify", "mvn test-compile pmd:check"),
        ({"build.gradle": "id 'com.diffplug.spotless'"}, "gradle check detekt", "gradle detekt spotlessCheck"),
    ],
)
def test_the_linters_of_a_build_stay_on_when_its_tests_cannot(layout, files, step, linters):
    assert proposal(layout, {**files, API_TEST: CONTAINER}, step) == ([linters], [step])


@pytest.mark.parametrize(
    ("choice", "is_on"), [("app", True), (":db", False), ("app -am", False), ("lib -am", True), ("'!db'", True)]
)
def test_a_container_counts_in_the_modules_that_are_chosen(layout, choice, is_on):
    poms = {f"{name}/pom.xml": f"<artifactId>{name}</artifactId>" for name in ("app", "db", "lib")}
    poms["app/pom.xml"] += "<dependency><artifactId>db</artifactId></dependency>"
    step = f"mvn test -pl {choice}"
    on, _ = proposal(layout, {"pom.xml": modules("app", "db", "lib"), **poms, f"db/{TEST}": CONTAINER}, step)
    assert (step in on) == is_on


def test_validate_stands_for_the_linters_that_are_bound_to_it(layout):
    pom = plugin("spotless-maven-plugin", "check", "<phase>validate</phase>")
    assert proposal(layout, {"pom.xml": pom}, "mvn test", "mvn validate")[0] == ["mvn test", "mvn spotless:check"]


def test_tests_that_the_pom_skips_and_ci_never_asks_for_stay_skipped(layout):
    layout.add({"pom.xml": "<properties><skipTests>true</skipTests></properties>", TEST: ""})
    assert layout.commands() == {"tests": "mvn test -B -DskipTests=false"}
    assert layout.add(workflow(job("mvn package"))).commands() == {"types": "mvn package"}


def test_a_suite_that_both_build_tools_run_is_on_once(layout):
    files = {"pom.xml": "", "build.gradle": ""}
    assert proposal(layout, files, "gradle build", "mvn verify") == (["mvn verify"], ["gradle check"])


@pytest.mark.parametrize(
    ("files", "is_on"),
    [
        ({}, False),
        ({"src/test/resources/application.yml": ""}, True),
        ({TEST: '@SpringBootTest @ActiveProfiles("test")'}, True),
        ({TEST: ""}, True),
    ],
)
def test_a_spring_test_that_would_use_the_applications_database_is_left_out(layout, files, is_on):
    settings = {"src/main/resources/application.yml": "url: jdbc:mysql://localhost/shop"}
    layout.add({"pom.xml": "", TEST: "@SpringBootTest", **settings, **files})
    assert bool(commands(layout)) == is_on


EARLY = "<plugin><artifactId>maven-checkstyle-plugin</artifactId><execution><phase>validate</phase><goal>check</goal>"


@pytest.mark.parametrize(
    ("files", "steps", "wanted", "unwanted"),
    [
        ({"pom.xml": ""}, ["mvn test-compile org.pitest:pitest-maven:mutationCoverage"], "mvn test", "pitest"),
        ({"pom.xml": ""}, ["mvn package", "mvn -B verify sonar:sonar"], "mvn package", "verify"),
        ({"pom.xml": ""}, ["mvn -Pprod verify"], "verify", "prod"),
        (
            {"pom.xml": f"<profiles><profile><id>style</id>{EARLY}</profile></profiles>"},
            ["mvn verify -Pstyle -DskipTests"],
            "checkstyle:check",
            "verify",
        ),
        (
            {"build.gradle": "apply plugin: 'checkstyle'"},
            ["gradle build -x test -Pfrontend=true", "gradle test"],
            "check -x test",
            "frontend",
        ),
        (
            {"build.gradle": "apply plugin: 'com.github.spotbugs'", TEST: CONTAINER},
            ["gradle build"],
            "spotbugsMain spotbugsTest",
            "gradle check",
        ),
    ],
)
def test_a_build_keeps_only_what_checks(layout, files, steps, wanted, unwanted):
    runs = "".join(f"      - run: {step}\n" for step in steps)
    ci = f"on: push\njobs:\n  main:\n    runs-on: ubuntu-latest\n    steps:\n{runs}"
    chosen = "\n".join(layout.add({TEST: "", **files, ".github/workflows/ci.yml": ci}).commands().values())
    assert wanted in chosen
    assert unwanted not in chosen
