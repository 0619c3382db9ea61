"""GitHub and GitLab on loopback, as their API docs describe them, and a runner for composite actions."""

import json
import re
import subprocess
import sys
import tempfile
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import yaml

ROOT = Path(__file__).parent.parent
READ_TOKEN, WRITE_TOKEN = "dummy-read-token", "dummy-write-token"
NUMBER = 7
PERMISSIONS = {
    "author": "write",
    "reviewer": "write",
    "owner": "admin",
    "reader": "read",
    "tool[bot]": "write",
}


def user(login):
    return {"login": login, "id": sum(login.encode()), "type": "Bot" if login.endswith("]") else "User"}


def documented_files():
    """Each YAML block of the manual's page, by the file that its first line names."""
    blocks = re.findall(r"(?ms)^```yaml\n(.*?)^```", (ROOT / "docs/pull-requests.md").read_text())
    return {block.split()[1]: block for block in blocks}


class _Server(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        self.route, self.query = urllib.parse.unquote(url.path), dict(urllib.parse.parse_qsl(url.query))
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        self.server.requests.append(f"{self.command} {self.route}")
        status, body, *headers = self.server.answer(self)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(*headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())

    do_POST = do_GET


def _page(items, query, default_size):
    size, number = min(int(query.get("per_page", default_size)), 100), int(query.get("page", 1))
    return items[size * (number - 1) : size * number], number, -(-len(items) // size)


class GitHub(_Server):
    """The repository team/shop, with one pull request. `faults` holds the next answers for a path's end."""

    def __init__(self):
        super().__init__()
        self.head, self.next_page_host = "f" * 40, self.url
        self.lists = {"issues/comments": [], "pulls/reviews": [], "pulls/comments": []}
        self.nodes, self.faults, self.runs = {}, {}, []

    def comment(self, login, body, **origin):
        return self._add("issues/comments", login, body, origin)

    def review(self, login, body, state="COMMENTED", **origin):
        return self._add("pulls/reviews", login, body, origin, state=state)

    def review_comment(self, login, body, state="COMMENTED", **origin):
        review = self.review(login, "", state)
        if state == "PENDING":  # only its writer is shown it
            self.lists["pulls/reviews"].remove(review)
        return self._add("pulls/comments", login, body, origin, pull_request_review_id=review["id"])

    def _add(self, kind, login, body, origin, **fields):
        number = len(self.nodes) + 1
        review = {"authorCanPushToRepository": PERMISSIONS.get(login) in ("write", "admin")}
        own = {"pulls/reviews": review, "pulls/comments": {"pullRequestReview": review}}.get(kind, {})
        self.nodes[f"N_{number}"] = {"lastEditedAt": None, "createdViaEmail": False, **own, **origin}
        item = {"id": number, "node_id": f"N_{number}", "html_url": f"{self.url}/pull/{NUMBER}#c{number}"}
        item |= {"user": login and user(login), "body": body, "author_association": "MEMBER", **fields}
        self.lists[kind].append(item)
        return item

    def add_run(self, *later, **fields):
        """A failed run of the check. Each of `later` changes it when it is next looked at."""
        run = {"id": len(self.runs) + 1, "event": "pull_request", "head_sha": self.head, "run_attempt": 1}
        run |= {"head_branch": "topic", "head_repository": {"id": 2}, "html_url": f"{self.url}/run"}
        self.runs.append({**run, "status": "completed", "conclusion": "failure", "later": [*later], **fields})
        return self.runs[-1]

    def answer(self, request):
        token = request.headers["Authorization"].removeprefix("Bearer ")
        if token not in (READ_TOKEN, WRITE_TOKEN):
            return 401, {"message": "Bad credentials"}
        for end, answers in self.faults.items():
            if request.route.endswith(end) and answers:
                return answers.pop(0)
        path = re.sub(r"^/(repos/team/shop|repositories/1)/", "", request.route)
        match request.command, path.replace(f"/{NUMBER}/", "/").split("/"):
            case "POST", ["", "graphql"]:
                node = self.nodes[request.body["variables"]["id"]]
                return 200, {
                    "data": {"node": {key: node[key] for key in node if key in request.body["query"]}}
                }
            case "GET", ["pulls", number] if number == str(NUMBER):
                return 200, {"number": NUMBER, "user": user("author"), "head": {"sha": self.head}}
            case "GET", [kind, name] if f"{kind}/{name}" in self.lists:
                return 200, *self._paged(self.lists[f"{kind}/{name}"], path, request.query)
            case "GET", ["collaborators", login, "permission"] if login in PERMISSIONS:
                return 200, {"permission": PERMISSIONS[login], "user": user(login)}
            case "GET", ["actions", "workflows", "boundline.yml", "runs"]:
                wanted = {key: request.query[key] for key in ("event", "head_sha") if key in request.query}
                runs = [run for run in reversed(self.runs) if wanted.items() <= run.items()]
                page, headers = self._paged(runs, path, request.query)
                return 200, {"total_count": len(runs), "workflow_runs": page}, headers
            case "GET", ["actions", "runs", number]:
                run = self.runs[int(number) - 1]
                run.update(run["later"].pop(0) if run["later"] else {})
                return 200, run
            case "POST", ["actions", "runs", number, "rerun"]:
                return self._rerun(self.runs[int(number) - 1], token)
        return 404, {"message": "Not Found"}

    def _paged(self, items, path, query):
        page, number, last = _page(items, query, 30)
        pages = {"prev": number - 1, "next": number + 1, "last": last}
        links = []
        for relation, other in pages.items():
            if 1 <= other <= last and other != number:
                others = urllib.parse.urlencode({**query, "page": other})
                links.append(f'<{self.next_page_host}/repositories/1/{path}?{others}>; rel="{relation}"')
        return page, {"Link": ", ".join(links)} if links else {}

    def _rerun(self, run, token):
        if token != WRITE_TOKEN:
            needed = {"X-Accepted-GitHub-Permissions": "actions=write"}
            return 403, {"message": "Resource not accessible by integration"}, needed
        if run["status"] != "completed":
            return 403, {"message": "This workflow is already running"}
        run.update(status="queued", conclusion=None, run_attempt=run["run_attempt"] + 1)
        return 201, None


class GitLab(_Server):
    """The project 1, with one merge request."""

    def __init__(self):
        super().__init__()
        self.notes = []

    def note(self, login, body, updated_at="10:00"):
        author = {"id": user(login)["id"], "username": login}
        self.notes.insert(
            0, {"author": author, "body": body, "created_at": "10:00", "updated_at": updated_at}
        )

    def answer(self, request):
        if request.headers["PRIVATE-TOKEN"] != READ_TOKEN:
            return 401, {"message": "401 Unauthorized"}
        levels = {"author": 40, "reviewer": 30, "reader": 20, "project_1_bot_5e": 40}
        members = {str(user(login)["id"]): level for login, level in levels.items()}
        match request.route.removeprefix("/projects/1/").split("/"):
            case ["merge_requests", _]:
                return 200, {"author": {"id": user("author")["id"]}}
            case ["merge_requests", _, "notes"]:
                return 200, _page(self.notes, request.query, 20)[0]
            case ["members", "all", member] if member in members:
                return 200, {"access_level": members[member]}
        return 404, {"message": "404 Not found"}


class Job(NamedTuple):
    exit_code: int
    log: str
    summary: str
    outputs: dict  # the action's own
    steps: dict  # each step's outputs


def run_action(name, project, github, event_name, event, *, inputs=None, only=None, token=READ_TOKEN):
    """Run the steps of an action.yml. Those that `only` leaves out would yield the tests' own Python."""
    folder = ROOT / ".github/actions" / name
    action = yaml.safe_load((folder / "action.yml").read_text())
    temp = Path(tempfile.mkdtemp(dir=project.home))
    (temp / "event.json").write_text(json.dumps(event))
    job_env = {
        **project.env,
        "CI": "true",
        "GITHUB_ACTION_PATH": str(folder),
        "GITHUB_API_URL": github.url,
        "GITHUB_GRAPHQL_URL": f"{github.url}/graphql",
        "GITHUB_EVENT_NAME": event_name,
        "GITHUB_EVENT_PATH": str(temp / "event.json"),
        "GITHUB_REPOSITORY": "team/shop",
        "GITHUB_WORKSPACE": str(project.root),
        "RUNNER_TEMP": str(temp),
    }
    steps = {"python": {"python-path": sys.executable}, "install": {"python": sys.executable}}

    def expand(text):
        def value(match):
            match match[1].split("."):
                case ["github", "token"]:
                    return token
                case ["inputs", key]:
                    return (inputs or {}).get(key) or expand(action["inputs"][key]["default"])
                case ["steps", step, "outputs", key]:
                    return steps.get(step, {}).get(key, "")

        return re.sub(r"\$\{\{ (\S+) \}\}", value, text)

    log, summary, exit_code = "", "", 0
    for step in action["runs"]["steps"]:
        if exit_code or "run" not in step or (only and step["id"] not in only):
            continue
        files = {key: temp / f"{step['id']}.{key}" for key in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.touch()
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=project.root,
            env={**job_env, **files, **{key: expand(text) for key, text in step["env"].items()}},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        steps[step["id"]] = dict(
            line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines()
        )
        log, exit_code = log + done.stdout, done.returncode
        summary += files["GITHUB_STEP_SUMMARY"].read_text()
    outputs = {key: expand(output["value"]) for key, output in action.get("outputs", {}).items()}
    return Job(exit_code, log, summary, outputs, steps)
