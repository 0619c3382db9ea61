"""The runners for ctest, Maven and Gradle, with the real programs.

Maven's plugins and JUnit are Debian's packages, so that nothing is downloaded.
"""

import shutil
from pathlib import Path

import psutil
import pytest
from invoking import invoke, shell
from support import ending, run, writes

from boundline_plugins.runners import ctest, jvm

pytestmark = pytest.mark.real_tools

REPOSITORY = Path("/usr/share/maven-repo")
PLUGINS = REPOSITORY / "org/apache/maven/plugins"
needs_debians_jars = pytest.mark.skipif(
    not (PLUGINS / "maven-surefire-plugin").exists(), reason="docs/contributing.md lists the packages."
)


def check(project, command, **options):
    """The exit status, and the tests by id. Those are None if no runner reports."""
    done, reports = invoke(
        [*ctest.boundline_runners(), *jvm.boundline_runners()], project, command, **options
    )
    if not reports:
        return done.returncode, None
    [report] = reports.values()
    assert not report.fault
    return done.returncode, {test.id: test for test in report.tests}


def outcomes(tests):
    return {id: test.outcome for id, test in tests.items()}


# ctest

CMAKE = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(calc C)
        option(CALC_TESTS "Build the tests" OFF)
        if(CALC_TESTS)
          enable_testing()
          add_executable(t tests/five.c calc.c)
          add_test(NAME "twice (5)" COMMAND t)
          include(more.cmake OPTIONAL)
        endif()
    """,
    "calc.c": "int twice(int n) { return n + 2; }\n",
    "tests/five.c": "int twice(int);\nint main(void) { return twice(5) != 10; }\n",
}
MORE = """
    add_test(NAME fine COMMAND true)
    add_test(NAME skips COMMAND sh -c "exit 77")
    add_test(NAME off COMMAND true)
    add_test(NAME gone COMMAND nowhere)
    set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
    set_tests_properties(off PROPERTIES DISABLED ON)
"""


def test_ctest_reports_each_test_however_it_is_started(project):
    project.write({**CMAKE, "more.cmake": MORE, ".gitignore": "build/\n"})
    assert shell(project, "cmake -B build -DCALC_TESTS=ON && cmake --build build").returncode == 0
    expected = {
        "twice (5)": "failed",
        "fine": "passed",
        "skips": "skipped",
        "off": "skipped",
        "gone": "failed",
    }
    for command in ("make -C build test", "cd build && ctest -j2 --stop-on-failure"):
        _, tests = check(project, command)
        assert outcomes(tests) == expected
    five = tests["twice (5)"]
    assert (five.path, five.conclusive, tests["gone"].conclusive) == ("tests/five.c", True, False)
    assert "1 tests failed out of 1" in shell(project, five.command).stdout

    assert outcomes(check(project, "ctest --test-dir build", only=[five])[1]) == {five.id: "failed"}
    _, tests = check(project, "ctest -R fine; ctest -R off", cwd="build")
    assert outcomes(tests) == {"fine": "passed", "off": "skipped"}
    assert check(project, "ctest --test-dir build -R nothing")[1] == {}
    assert check(project, "cmake --build build") == (0, None)


def test_ctest_tells_of_a_test_that_passes_when_it_is_repeated(project):
    tests = 'add_test(second sh -c "test -e tried || ! touch tried")\n'
    project.write({"CTestTestfile.cmake": tests})
    status, tests = check(project, "ctest --repeat until-pass:2")
    assert (status, tests["second"].outcome, tests["second"].flaky) == (0, "passed", True)


@pytest.mark.parametrize("bug", ["n + 2", "m * 2"], ids=["it fails", "it does not compile"])
def test_a_cmake_project_is_proven_with_the_check_that_init_finds(project, bug):
    project.write(CMAKE | {"calc.c": CMAKE["calc.c"].replace("n + 2", bug)})
    project.commit()
    result = run(project, writes({"calc.c": CMAKE["calc.c"].replace("+", "*")}), check=None)
    assert ending(result) == (0, "completed", "proven")
    assert result.json["changed"] == ["calc.c"]


# Maven and Gradle

CALC = "package calc;\npublic class Calc {\n  public static int twice(int n) { return n + 2; }\n}\n"
TEST = """package calc;
import org.junit.*;
public class CalcTest {
  @Test public void two() { Assert.assertEquals(4, Calc.twice(2)); }
  @Test public void five() { Assert.assertEquals(10, Calc.twice(5)); }
  @Test @Ignore public void later() {}
}
"""
APP_TEST = """package app;
public class AppTest {
  @org.junit.Test public void starts() { calc.Calc.twice(1); }
}
"""
SOURCES = {
    "core/src/main/java/calc/Calc.java": CALC,
    "core/src/test/java/calc/CalcTest.java": TEST,
    "app/src/test/java/app/AppTest.java": APP_TEST,
    ".gitignore": "target/\nbuild/\n.gradle/\n",
}
FIVE = "core/calc.CalcTest::five"
ALL = {
    "core/calc.CalcTest::two": "passed",
    FIVE: "failed",
    "core/calc.CalcTest::later": "skipped",
    "app/app.AppTest::starts": "passed",
}
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def with_wrapper(project, tool):
    project.write({f"{tool}w": f'#!/bin/sh\nexec {shutil.which(tool)} "$@"\n'})
    (project.root / f"{tool}w").chmod(0o755)
    project.env["JAVA_TOOL_OPTIONS"] = QUICK_START


def assert_is_located(five):
    assert five.path == "core/src/test/java/calc/CalcTest.java"
    assert (five.frames[-1].path, five.frames[-1].line) == (five.path, 5)
    assert five.conclusive and "expected:<10> but was:<7>" in five.message


def pom(name, body):
    return (
        f"<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>{name}</artifactId>"
        f"<version>1</version>{body}</project>"
    )


def coordinates(tag, name):
    return "<{0}><groupId>{1}</groupId><artifactId>{2}</artifactId><version>{3}</version></{0}>".format(
        tag, *name.split(":")
    )


def maven_project():
    plugins = ""
    for name in ("resources", "compiler", "surefire"):
        jar = max(PLUGINS.glob(f"maven-{name}-plugin/*/*.jar"))
        plugins += coordinates("plugin", f"org.apache.maven.plugins:maven-{name}-plugin:{jar.parent.name}")
    top = (
        "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"
        "<properties><maven.compiler.source>8</maven.compiler.source>"
        "<maven.compiler.target>8</maven.compiler.target></properties>"
        f"<dependencies>{coordinates('dependency', 'junit:junit:4.x')}</dependencies>"
        f"<build><plugins>{plugins}</plugins></build>"
    )
    parent = coordinates("parent", "shop:top:1")
    return {
        "pom.xml": pom("top", top),
        "core/pom.xml": pom("core", parent),
        "app/pom.xml": pom(
            "app", f"{parent}<dependencies>{coordinates('dependency', 'shop:core:1')}</dependencies>"
        ),
        # A forked JVM of this Surefire takes ten seconds to end.
        ".mvn/maven.config": f"--offline\n-DforkCount=0\n-Dmaven.repo.local={REPOSITORY}\n",
    }


@needs_debians_jars
def test_maven_reports_every_module_and_nothing_stale(project):
    project.write(SOURCES | maven_project() | {"Makefile": "test:\n\tmvn -q test\n"})
    with_wrapper(project, "mvn")
    status, tests = check(project, "make test")
    assert status != 0
    assert outcomes(tests) == ALL
    assert_is_located(tests[FIVE])

    status, tests = check(project, "./mvnw -B test", only=[tests["app/app.AppTest::starts"]])
    assert (status, outcomes(tests)) == (0, {"app/app.AppTest::starts": "passed"})

    project.write({"core/src/main/java/calc/Calc.java": "broken"})
    assert check(project, "mvn test") == (1, None)


GRADLE = {
    "settings.gradle": "include 'core', 'app'\n",
    "gradle.properties": "org.gradle.caching=true\n",
    "build.gradle": """
        def jar(name) { "/usr/share/java/${name}.jar" }
        subprojects {
            apply plugin: 'java'
            dependencies { testImplementation files(['junit4', 'hamcrest'].collect { jar(it) }) }
            test.failFast = true
        }
        project(':app') { dependencies { implementation project(':core') } }
    """,
}


@needs_debians_jars
def test_gradle_reports_every_project_and_leaves_no_daemon(project):
    project.write(SOURCES | GRADLE)
    with_wrapper(project, "gradle")
    project.env["GRADLE_USER_HOME"] = home = str(project.home / "gradle")
    status, tests = check(project, "./gradlew test")
    assert (status, outcomes(tests)) == (1, ALL)
    assert_is_located(tests[FIVE])
    assert tests[FIVE].command == "./gradlew -p core test --tests calc.CalcTest.five"

    assert outcomes(check(project, "gradle test", only=[tests[FIVE]])[1]) == {FIVE: "failed"}

    left = [
        each for each in psutil.process_iter(["environ"]) if home in (each.info["environ"] or {}).values()
    ]
    assert psutil.wait_procs(left, timeout=10)[1] == []
