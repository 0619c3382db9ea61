"""Reading SARIF, and telling a change's issues from those that were there."""

import json

import pytest

from boundline_core.api import Entry, FileChange, Issue, new_issues, read_sarif

RULES = [
    {"id": "A", "messageStrings": {"m": {"text": "{0} in {{braces}}"}}, "helpUri": "https://example.org/a"},
    {"id": "B", "defaultConfiguration": {"level": "note"}},
]


def at(uri=None, **more):
    artifact = {"uri": uri, **more} if uri else more
    return [{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": 2}}}]


def report(*results, **run):
    usual = {"ruleId": "X", "message": {"text": "Bad"}, "locations": at("a.py")}
    results = [{key: value for key, value in (usual | each).items() if value is not None} for each in results]
    return json.dumps(
        {"runs": [{"tool": {"driver": {"name": "t", "rules": RULES}}, "results": results, **run}]}
    )


def notified(**notification):
    errors = [{"level": "error", "message": {"text": "Cannot parse."}, **notification}]
    return [{"executionSuccessful": False, "toolExecutionNotifications": errors}]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "my root/src").mkdir(parents=True)
    for name in ("a.py", "src/b #é.py"):
        (tmp_path / "my root" / name).touch()
    return tmp_path / "my root"


@pytest.mark.parametrize(
    ("location", "path"),
    [
        (at("./a.py"), "a.py"),
        (at("ROOT/src/b%20%23%C3%A9.py"), "src/b #é.py"),
        (at("src/b #é.py", uriBaseId="%SRCROOT%"), "src/b #é.py"),
        (at("b%20%23%C3%A9.py", uriBaseId="SRC"), "src/b #é.py"),
        (at(index=0), "a.py"),
        (at("file:///in/a/container/a.py"), ""),
        (at("missing.py"), ""),
        (None, ""),
    ],
)
def test_a_location_becomes_a_path_in_the_workspace(root, location, path):
    bases = {"SRC": {"uri": "src/", "uriBaseId": "TOP"}, "TOP": {"uri": "ROOT/"}}
    text = report(
        {"locations": location}, originalUriBaseIds=bases, artifacts=[{"location": {"uri": "a.py"}}]
    )
    (issue,) = read_sarif("\ufeff" + text.replace("ROOT/", f"{root.as_uri()}/"), root)
    assert (issue.path, issue.line) == (path, 2 if path else 0)


@pytest.mark.parametrize(
    ("result", "minor"),
    [
        ({}, [False]),
        ({"level": "note"}, [True]),
        ({"ruleId": "B"}, [True]),
        ({"ruleId": None, "ruleIndex": 1}, [True]),
        ({"ruleId": "B", "level": "error"}, [False]),
        ({"ruleId": "A"}, [True]),
        ({"kind": "review"}, [True]),
        ({"kind": "pass"}, []),
        ({"baselineState": "absent"}, []),
        ({"suppressions": []}, [False]),
        ({"suppressions": [{"kind": "inSource"}]}, []),
        ({"suppressions": [{"kind": "external", "status": "underReview"}]}, [False]),
    ],
)
def test_levels_and_suppressions_say_how_much_a_result_counts(root, result, minor):
    lowered = [{"descriptor": {"index": 0}, "configuration": {"level": "none"}}]
    text = report(result, invocations=[{"executionSuccessful": True, "ruleConfigurationOverrides": lowered}])
    assert [issue.minor for issue in read_sarif(text, root)] == minor


def test_a_message_may_be_a_template_of_its_rule(root):
    text = report({"ruleId": "A", "message": {"id": "m", "arguments": [f"{root}/a.py"]}})
    assert read_sarif(text, root) == [Issue("a.py", 2, "A", "a.py in {braces}", "See https://example.org/a")]


def test_a_file_that_the_tool_could_not_read_is_an_issue(root):
    text = report(invocations=notified(locations=at("a.py")))
    assert read_sarif(text, root) == [Issue("a.py", 2, "not-scanned", "Cannot parse.")]


@pytest.mark.parametrize(
    ("text", "clause"),
    [
        ("\n", "it is empty"),
        (report({})[:-9], "it is not JSON"),
        ("[]", "it is not SARIF"),
        ('{"runs": []}', "it has no run"),
        (report({"message": 3}), "it is not SARIF"),
        (report().replace('"results": []', '"results": null'), "no list of results"),
        (report(invocations=[{"executionSuccessful": False}]), "the tool failed"),
        (report({}, invocations=notified()), "the tool failed: Cannot parse"),
    ],
)
def test_what_is_no_whole_report_is_refused(root, text, clause):
    with pytest.raises(ValueError, match=clause):
        read_sarif(text, root)


def issues_in(files):
    issues = []
    for path, text in files.items():
        for number, line in enumerate(text.split(), 1):
            if "bad" in line:
                issues.append(Issue(path, number, "X", f"Bad since line {number}"))
    return issues


def changes(old, new):
    def side(text):
        return text and Entry(text.replace(" ", "\n"), 0o100644)

    return [
        FileChange(path=path, before=side(old.get(path)), after=side(new.get(path)), read=str.encode)
        for path in sorted({*old, *new})
    ]


@pytest.mark.parametrize(
    ("old", "new", "places"),
    [
        ({"a": "bad x"}, {"a": "y x bad"}, []),
        ({"a": "bad1"}, {"a": "bad2"}, []),
        ({"a": "bad1 bad2"}, {"a": "bad0 bad1 bad2"}, [("a", 1)]),
        ({"a": "x bad y"}, {"a": "bad w x bad y"}, [("a", 1)]),
        ({"a": "x y bad1"}, {"b": "x y bad2"}, []),
        ({"a": "x bad", "b": "y"}, {"a": "x", "b": "y bad"}, []),
        ({"a": "x bad1", "b": "y"}, {"a": "x", "b": "y bad2"}, [("b", 2)]),
        ({"a": "x bad"}, {"a": "x bad", "b": "x bad"}, [("b", 2)]),
        ({"a": "x bad1 y z"}, {"a": "x y z bad2"}, [("a", 4)]),
        ({"a": "x bad1 y z"}, {"a": "y z x bad2"}, []),
        ({"a": "x bad1 y z"}, {"a": "x v w bad2 z"}, []),
    ],
    ids=[
        *("shifted", "edited", "added", "duplicated", "renamed", "moved", "traded", "copied"),
        *("traded in one file", "edited in a moved block", "rewritten"),
    ],
)
def test_only_what_a_change_adds_is_new(old, new, places):
    found = new_issues(issues_in(new), issues_in(old), changes(old, new))
    assert [(issue.path, issue.line) for issue in found] == places


def test_an_edit_that_makes_a_note_an_error_is_new():
    old, new = {"a": "bad1"}, {"a": "bad2"}
    notes = [issue._replace(minor=True) for issue in issues_in(old)]
    assert new_issues(issues_in(new), notes, changes(old, new)) == issues_in(new)


def test_without_the_old_issues_added_lines_count():
    old, new = {"a": "bad1"}, {"a": "bad1 bad2"}
    assert [issue.line for issue in new_issues(issues_in(new), None, changes(old, new))] == [2]
