import pytest

from oracle_hook.languages.project import MAX_PACKAGES

CMAKE = {"CMakeLists.txt": "project(a C)\nenable_testing()\n"}


@pytest.fixture(autouse=True)
def programs(only_programs):
    only_programs("cmake", "make")


def in_folder(name):
    ctest = f"ctest --test-dir {name} --output-on-failure --no-tests=error"
    return f"cmake -S . -B {name} && cmake --build {name} --parallel 4 && {ctest}"


def ci(*commands):
    steps = "".join(f"      - run: {command}\n" for command in commands)
    return {".github/workflows/ci.yml": f"on: push\njobs:\n  main:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({**CMAKE, ".gitignore": "/build/\n"}, in_folder("build")),
        ({**CMAKE, ".gitignore": "_build\n"}, in_folder("_build")),
        (CMAKE, f"mkdir -p build && echo '*' > build/.gitignore && {in_folder('build')}"),
        ({**CMAKE, "build/ci.sh": ""}, f"mkdir -p _build && echo '*' > _build/.gitignore && {in_folder('_build')}"),
    ],
)
def test_the_build_folder_is_one_that_git_ignores(layout, files, command):
    assert layout.add(files).commands() == {"tests": command}


def test_a_build_folder_is_reused_only_if_it_is_this_projects(layout):
    layout.add({**CMAKE, ".gitignore": "*build*\n", "build/CMakeCache.txt": "CMAKE_HOME_DIRECTORY:INTERNAL=/other\n"})
    assert layout.commands() == {"tests": in_folder("_build")}
    layout.add({"cmake-build-debug/CMakeCache.txt": f"CMAKE_HOME_DIRECTORY:INTERNAL={layout.root}\n"})
    assert layout.commands() == {"tests": in_folder("cmake-build-debug")}


def test_an_everyday_preset_for_this_system_is_used(layout):
    elsewhere = {"type": "equals", "lhs": "${hostSystemName}", "rhs": "Windows"}
    presets = {
        "configurePresets": [
            {"name": "base", "hidden": True, "binaryDir": "${sourceDir}/out/${presetName}", "inherits": "dev"},
            {"name": "default", "inherits": "base", "condition": elsewhere},
            {"name": "asan", "inherits": "base"},
            {"name": "dev", "inherits": ["base"]},
        ],
        "testPresets": [{"name": name, "configurePreset": name} for name in ("default", "asan", "dev")],
    }
    layout.add({**CMAKE, "CMakePresets.json": presets, ".gitignore": "out\n"})
    assert layout.commands() == {
        "tests": "cmake --preset dev && cmake --build out/dev --parallel 4"
        " && ctest --preset dev --output-on-failure --no-tests=error"
    }


def test_tests_are_switched_on_and_their_own_target_is_built(layout):
    text = 'project(a)\noption(A_BUILD_TESTS "Tests" OFF)\noption(A_FUZZ_TESTS "Slow" OFF)\n'
    layout.add({"CMakeLists.txt": text, "t/CMakeLists.txt": "add_custom_target (test ./run)", ".gitignore": "build"})
    assert layout.commands()["tests"].split(" && ") == [
        "cmake -S . -B build -DA_BUILD_TESTS=ON",
        "cmake --build build --parallel 4",
        "cmake --build build --parallel 4 --target test",
    ]


def test_a_cmake_project_of_many_folders_is_one_package_and_is_built_even_with_no_tests(layout):
    layout.add({f"part{number}/CMakeLists.txt": "project(part)" for number in range(MAX_PACKAGES + 1)})
    layout.add({"CMakeLists.txt": "project(a)", ".gitignore": "build"})
    assert layout.commands() == {"types": "cmake -S . -B build && cmake --build build --parallel 4"}


BUILD, CTEST = "cmake --build build --parallel 4", "ctest --test-dir build --output-on-failure --no-tests=error"
BELOW = {"t/CMakeLists.txt": "enable_testing()\nadd_custom_target(check)", "t/u/CMakeLists.txt": "enable_testing()"}
LEFT_OUT = "enable_testing()\nadd_executable(a_test EXCLUDE_FROM_ALL a.c)\n"


@pytest.mark.parametrize(
    ("text", "files", "options", "steps"),
    [
        ("", {"pyproject.toml": "[tool.codespell]"}, "", []),
        ("", {"package.json": {}, **ci("cmake -B out")}, "", []),
        (f"{LEFT_OUT}add_custom_target(build_tests)", {}, "", [f"{BUILD} --target build_tests", CTEST]),
        (LEFT_OUT + "add_custom_target(go COMMAND ${CMAKE_CTEST_COMMAND})", {}, "", [f"{BUILD} --target go"]),
        ("add_custom_target(run-tests COMMAND a)", {}, "", [f"{BUILD} --target run-tests"]),
        ('option(A_B_TESTING "" OFF)\nif(A_B_TESTING)\nenable_testing()', {}, " -DA_B_TESTING=ON", [CTEST]),
        (
            "if(UNITTESTS OR FUZZ_TESTS)\nenable_testing()",
            ci("cmake -B b -DUNITTESTS=1 -DFUZZ_TESTS=ON"),
            " -DUNITTESTS=ON",
            [CTEST],
        ),
        ("enable_testing()", ci("ctest --test-dir b -LE slow"), "", [f"{CTEST} -LE slow"]),
        ("add_executable(a_tests a.c)", ci("cmake -B build", "./build/t/a_tests"), "", ["build/t/a_tests"]),
        (
            "set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/bin)\nadd_executable(a_test a.c)",
            ci("cmake -B out", "./bin/a_test"),
            "",
            ["bin/a_test"],
        ),
        ("add_executable(a_tests a.c)", ci("cmake -B out", "out/a_tests"), "", ["build/a_tests"]),
        (LEFT_OUT, ci("cmake -B b", "cmake --build b -t a_test pot", "ctest"), "", [f"{BUILD} --target a_test", CTEST]),
        (
            f"if(WITH_GTEST AND A_ASAN)\n{LEFT_OUT}",
            ci("cd b && cmake .. -DWITH_GTEST=on -DA_ASAN=ON && ninja a_test install && CI=true ./t/a_test"),
            " -DWITH_GTEST=ON",
            [f"{BUILD} --target a_test", "build/t/a_test"],
        ),
        (
            "add_custom_target(test_a COMMAND a)",
            {**ci("sh go.sh"), "go.sh": "mkdir b\ncd b\ncmake ..\nmake -j2\nmake test_a\n"},
            "",
            [f"{BUILD} --target test_a"],
        ),
        ("enable_testing()", ci("cmake -B b", "cd b/t && ctest"), "", [CTEST.replace("build", "build/t")]),
        ("if(X)\nenable_testing()", ci("cmake -S dep -B d -DX=ON", "cmake -B b", "make -C b test"), "", [CTEST]),
        ("", ci("cmake -B b", "ctest --test-dir b"), "", []),
        (
            "if(WERROR)\nenable_testing()",
            ci("cmake -B ${{github.workspace}}/o -DWERROR=ON", "cd ${{github.workspace}}/o && ctest -C X -L unit"),
            " -DWERROR=ON",
            [f"{CTEST} -L unit"],
        ),
        (
            "if(A)\nenable_testing()",
            ci("cmake -Bb -H. -GNinja -D A:BOOL=TRUE", "ninja -C b", "ctest --test-dir b --exclude-regex=net"),
            " -DA=ON",
            [f"{CTEST} --exclude-regex net"],
        ),
        ("enable_testing()", ci("cmake -B b", "cmake --build b -t check-format update-tests", "ctest"), "", [CTEST]),
        ("", BELOW, "", [CTEST.replace("build", "build/t")]),
        ("include(CTest)", BELOW, "", [CTEST]),
        ("", BELOW | ci("cmake --build b --target check"), "", [f"{BUILD} --target check"]),
        ("enable_testing()", ci("cmake -B b", "redis-server &", "ctest --test-dir b"), "", []),
    ],
)
def test_the_steps_of_a_cmake_check(layout, text, files, options, steps):
    layout.add({"CMakeLists.txt": f"project(a)\n{text}", ".gitignore": "build", **files})
    [command] = layout.commands().values()
    assert command.split(" && ") == [f"cmake -S . -B build{options}", BUILD, *steps]


def test_options_and_exclusions_follow_ci(layout):
    text = 'project(a)\nenable_testing()\noption(LIB_BUILD_TESTS "Of a library" OFF)\n'
    for name, more in {"UTILS": "", "LEAKS": "", "SSL": "find_package(OpenSSL)"}.items():
        text += f'option({name} "" FALSE)\nif({name})\n  if(X)\n  endif()\n  {more}\n  add_test(t t)\nendif()\n'
    steps = ci("cmake -B c -DLEAKS=OFF", "cmake -B b -DUTILS=ON -DLEAKS=ON -DSSL=ON", 'ctest --test-dir b -E "^a|b$"')
    layout.add({"CMakeLists.txt": text, ".gitignore": "build", **steps})
    assert layout.commands() == {"tests": f"cmake -S . -B build -DUTILS=ON && {BUILD} && {CTEST} -E '^a|b$'"}


def test_a_preset_that_installs_packages_is_passed_over(layout):
    presets = [
        {"name": "base", "hidden": True, "binaryDir": "build", "cacheVariables": {"CONAN_AUTO_INSTALL": True}},
        {"name": "debug", "inherits": "base", "cacheVariables": {"CMAKE_BUILD_TYPE": "Debug"}},
        {"name": "plain", "inherits": "debug", "cacheVariables": {"CONAN_AUTO_INSTALL": False}},
    ]
    layout.add({**CMAKE, "CMakePresets.json": {"configurePresets": presets}, ".gitignore": "build"})
    assert layout.commands() == {"tests": f"cmake --preset plain && {BUILD} && {CTEST}"}


def test_the_preset_with_which_ci_tests_is_followed(layout):
    presets = [{"name": name, "binaryDir": "build"} for name in ("dev", "ci")]
    layout.add(ci("cmake --preset dev", "cmake --preset=ci", "ctest --test-dir build"))
    layout.add({**CMAKE, "CMakePresets.json": {"configurePresets": presets}, ".gitignore": "build"})
    assert layout.commands() == {"tests": f"cmake --preset ci && {BUILD} && {CTEST}"}
