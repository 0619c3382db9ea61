"""Reading a tool's report in SARIF 2.1.0."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from boundline_core.records.issues import Issue

Json = Mapping[str, Any]

_FILE_URI = re.compile(r"^file:(//[^/]*)?", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{(\d+)\}|\{(\{)|\}(\})")
_NO_PROBLEM = ("pass", "notApplicable", "informational")


def read_sarif(report: str, root: Path, cwd: str = "") -> list[Issue]:
    """Return the issues in a SARIF report of the files under `root`, less those that are suppressed.

    `cwd` is the folder under it in which the tool ran. Notes are `minor`, and a file that the tool could not
    read is an issue too. If the text is not SARIF, or says that the tool failed, this raises `ValueError`
    with a clause, such as "it is not JSON".
    """
    try:
        log = json.loads(report.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON" if report.strip() else "it is empty") from None
    try:
        if not log["runs"]:
            raise ValueError("it has no run")
        return [issue for run in log["runs"] for issue in _Run(run, root, root / cwd).issues()]
    except (LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError("it is not SARIF 2.1.0") from None


class _Run:
    """One run of one tool, whose results refer to its tables of rules and files."""

    def __init__(self, run: Json, root: Path, cwd: Path) -> None:
        self._run, self._root, self._cwd = run, root, cwd
        self._invocations = run.get("invocations") or ()
        self._driver = run["tool"]["driver"]
        self._extensions = run["tool"].get("extensions") or ()
        self._rules: dict[str, Json] = {}
        for component in (*self._extensions, self._driver):
            self._rules |= {rule["id"]: rule for rule in component.get("rules") or ()}

    def issues(self) -> Iterator[Issue]:
        for invocation in self._invocations:
            yield from self._unread_files(invocation)
        if self._run.get("results") is None:  # which SARIF keeps for a tool that did not get to look
            raise ValueError("it has no list of results")
        for result in self._run["results"]:
            if _stands(result):
                yield self._issue(result)

    def _unread_files(self, invocation: Json) -> list[Issue]:
        """Return the errors that the tool met in particular files. Any other voids the run."""
        issues = []
        for key in ("toolExecutionNotifications", "toolConfigurationNotifications"):
            for notification in invocation.get(key) or ():
                if notification.get("level") == "error":
                    message = self._text(notification["message"], {})
                    path, line, _ = self._place(notification)
                    if not path:
                        raise ValueError(f"it says that the tool failed: {message.rstrip('.')}")
                    issues.append(Issue(path, line, "not-scanned", message))
        if invocation.get("executionSuccessful") is False and not issues:
            raise ValueError("it says that the tool failed")
        return issues

    def _issue(self, result: Json) -> Issue:
        rule = self._rule_of(result)
        name = result.get("ruleId") or result.get("rule", {}).get("id") or rule.get("id")
        message = self._text(result["message"], rule)
        path, line, uri = self._place(result)
        if uri and not path:
            message = f"{message} ({uri})"
        is_minor = result.get("kind", "fail") != "fail" or self._level(result, rule) in ("note", "none")
        return Issue(path, line, str(name or self._driver["name"]), message, _hint(result, rule), is_minor)

    def _rule_of(self, result: Json) -> Json:
        reference = result.get("rule", {})
        if (name := result.get("ruleId") or reference.get("id")) in self._rules:
            return self._rules[name]
        extension = reference.get("toolComponent", {}).get("index", -1)
        component = self._extensions[extension] if extension >= 0 else self._driver
        rules, index = component.get("rules") or (), result.get("ruleIndex", reference.get("index", -1))
        return rules[index] if 0 <= index < len(rules) else {}

    def _level(self, result: Json, rule: Json) -> object:
        """Return the result's own level, or else the one that this run gave its rule, or the rule's."""
        level = rule.get("defaultConfiguration", {}).get("level", "warning")
        for invocation in self._invocations:
            for override in invocation.get("ruleConfigurationOverrides") or ():
                if rule and self._rule_of({"rule": override["descriptor"]}) is rule:
                    level = override["configuration"].get("level", level)
        return result.get("level", level)

    def _text(self, message: Json, rule: Json) -> str:
        """Return a message with its arguments filled in, and without the folder that the tool ran in."""
        templates = {**self._driver.get("globalMessageStrings", {}), **rule.get("messageStrings", {})}
        text: str = message["text"] if "text" in message else templates[message["id"]]["text"]
        if arguments := message.get("arguments"):
            text = _PLACEHOLDER.sub(lambda part: part[2] or part[3] or arguments[int(part[1])], text)
        return text.replace(f"{self._root}/", "").strip()

    def _place(self, item: Json) -> tuple[str, int, str]:
        """Return the path and line of its first location, if that is a file under the root, and its URI."""
        physical = (item.get("locations") or [{}])[0].get("physicalLocation", {})
        artifact = physical.get("artifactLocation", {})
        if "uri" not in artifact and artifact.get("index", -1) >= 0:
            artifact = self._run["artifacts"][artifact["index"]]["location"]
        file = Path(os.path.normpath(self._resolve(artifact)))
        uri = str(artifact.get("uri", "")).replace(f"{self._root.as_uri()}/", "")
        if not (file.is_relative_to(self._root) and os.path.isfile(file)):  # noqa: PTH113 (it never raises)
            return "", 0, uri
        line = physical.get("region", {}).get("startLine") or 1
        return file.relative_to(self._root).as_posix(), max(line, 1), uri

    def _resolve(self, location: Json) -> Path:
        """A base that the report does not define is the tool's folder. Not every tool escapes `#` and `?`."""
        base = self._run.get("originalUriBaseIds", {}).get(location.get("uriBaseId"))
        path = unquote(_FILE_URI.sub("", location.get("uri", "")), errors="surrogateescape")
        return (self._resolve(base) if base else self._cwd) / path


def _stands(result: Json) -> bool:
    """Whether a result is a problem that is there, and that nobody has had set aside."""
    statuses = {each.get("status", "accepted") for each in result.get("suppressions") or ()}
    is_gone = result.get("baselineState") == "absent"
    return not (statuses == {"accepted"} or is_gone or result.get("kind") in _NO_PROBLEM)


def _hint(result: Json, rule: Json) -> str:
    for fix in result.get("fixes") or ():
        if text := (fix.get("description") or {}).get("text"):
            return str(text)
    return f"See {rule['helpUri']}" if rule.get("helpUri") else ""
