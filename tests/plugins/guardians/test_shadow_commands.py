"""Which command lines flow, ask or are refused."""

import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import snapshot

from boundline_core.api import Check, Settings
from boundline_plugins.guardians.shadow.commands import judge

CHECKS = (Check(command="python -m pytest -q"), Check(command="cd web && rm -rf dist && make test"))


@pytest.fixture
def root(tmp_path):
    root = tmp_path.resolve() / "project"
    for name in ("a.py", ".env", ".env.example", "web/b.js", "web/dist/c.js", "private/notes", "../outside"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("text\n")
    (root / "link").symlink_to(tmp_path / "outside")
    return root


def verdict(root, command, checks=CHECKS, **settings):
    services = SimpleNamespace(root=root, in_copy=False, settings=Settings(checks=checks, **settings))
    found = {finding.severity for finding in judge(command, services)}
    return "refused" if "blocker" in found else "asks" if found else "flows"


FLOWS = r"""
python -m pytest -q
python -m pytest -q 2>&1 | tail -20
pytest -x a.py::test_one -k 'a and b' --tb=short
python3 -m pytest -q; echo "exit: $?"
ls -la && cat a.py | head -5 || true
cd web && rm -rf dist && make test 2>&1 | tail
cd web && cat ../a.py
grep -rn "def total(.*):$" . --include='*.py' 2>/dev/null
find . -name '*.py' -not -path './.venv/*' | sort | uniq | wc -l
sed -n '1,20p' a.py
git --no-pager log --oneline -5 && git status --short && git diff HEAD -- a.py
git branch --show-current
cat .env.example *.py
wc -l < a.py  # how long it is
echo $(ls)
grep -rn -A 2 /tmp web --exclude=.env | cut -d/ -f1
grep -rn .env web && ls -la .env
timeout 60 python -m pytest -W error -p no:cacheprovider 'a.py::test[x=1]'
PYTHONPATH=. .venv/bin/pytest -q
find . -name '*.py' | xargs grep -n total
find web -type f -exec grep -l total {} +
[ -f a.py ] && awk 'NR>=1 && NR<=5' a.py
python --version; command -v node; git -C . rev-list -3 HEAD
""".strip().split("\n")

ASKS = r"""
pytest && touch x
pytest $(touch x)
pytest `touch x`
pytest & rm a.py
pytest <(touch x)
pytest > a.py
pytest >> ../outside
pytest &> log
pytest >&log
pytest > /dev/null --basetemp=web
pytest --basetemp=web
pytest -p evil
pytest /etc
PYTEST_ADDOPTS=--basetemp=web pytest
rm -rf dist
make test deploy
python -c 'print(1)'
"r"m a.py
./ls
ls; $x
cat "$HOME/.ssh/id_rsa"
cat ~/.netrc
cat .env
cat .en?
cat .e''nv
cat {a.py,.env}
cat < .env
cat link
cat ../outside
cd .. && ls
cd; ls
(cd web); cat ../outside
grep -f/etc/passwd a.py
git show HEAD:.env
git reset --hard
git -c core.pager=sh log
git diff --output=a.py
git branch -D main
find . -delete
find . -exec rm {} +
sort -o a.py a.py
sort --out=a.py a.py
uniq a.py b.py
sed -i s/a/b/ a.py
sed -n 'w a.py' a.py
rg --pre sh x
printf -v PATH .
echo ${x:=$(touch x)}
echo "unterminated
ls() { rm a.py; }; ls
for f in *; do cat $f; done
export PATH=.; ls
PATH=.; ls
time rm a.py
timeout 5 rm a.py
grep -e x .env
grep -T x .env
echo .env | xargs grep x
find . | xargs rm
find . -exec grep x {} ';' -exec rm {} +
find / -exec grep x {} +
sed -n 1p -e 'w a.py' a.py
awk '{print > "a.py"}' a.py
awk 'BEGIN {system("rm a.py")}'
[ -v 'x[$(touch x)]' ]
[ -f a.py ] > a.py
> a.py
""".strip().split("\n")
ASKS += ["pytest\nrm a.py", "cat <<E\n`rm a.py`\nE", "cat .e\\\nnv", "ls\r\nrm a.py", "ls " * 9000]


def test_ordinary_work_flows(root):
    assert [command for command in FLOWS if verdict(root, command, shadow="strict") != "flows"] == []


def test_every_part_is_judged(root):
    assert [command for command in ASKS if verdict(root, command) != "asks"] == []
    assert [command for command in ASKS if verdict(root, command, shadow="off") != "flows"] == []


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("npm run lint -- --fix && pytest", "flows"),
        ("npm run lint; npm publish", "asks"),
        ("npm run lint .env", "asks"),
        ("pytest > out/log.txt", "flows"),
        ("pytest > out/../a.py", "asks"),
        ("grep 'git push' a.py", "flows"),
        ("grep -r text web", "flows"),
        ("git push", "refused"),
        ("env /usr/bin/git -C . push --force", "refused"),
        ("sh -c 'ls; git push'", "refused"),
        ("echo $(git pu''sh", "refused"),
        ("cat PRIVATE/notes", "refused"),
        ("cd web && ls ../private", "refused"),
        ("grep -r text .", "refused"),
        ("grep -r web", "refused"),
        ("find . | xargs grep text", "refused"),
        ("grep private a.py", "flows"),
        ("echo > private/notes", "refused"),
        ("boundline approve", "refused"),
    ],
)
def test_the_lists(root, command, expected):
    allowed = {"allow_commands": ("npm run lint", "boundline"), "allow_paths": ("out/",)}
    lists = {**allowed, "deny_commands": ("git push",), "deny_paths": ("private/",)}
    assert verdict(root, command, **lists) == expected
    assert verdict(root, command, **lists, shadow="off") == expected.replace("asks", "flows")


def test_always_for_a_program_with_input_covers_only_that_input(root):
    services = SimpleNamespace(root=root, in_copy=False, settings=Settings())
    lines = [
        "python - <<'E'\nprint(1)\nE",
        "echo ls | bash",
        "echo ls | (bash)",
        "bash <<< ls",
        "echo | sh 2>&1",
    ]
    assert [judge(line, services)[0].always for line in lines] == [f"run {line}" for line in lines]
    assert judge("npm ci 2>&1 | tail", services)[0].always == "run npm ci"


_BITS = [
    "echo",
    "ls",
    "cat a.py",
    "touch x",
    *" ;\n|&()<>`'\"\\#{}$*=x",
    "$(",
    "<<",
    "&&",
    " ",
    " ",
    "E",
    "\\\n",
]


@settings(max_examples=300, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(["echo ", "ls ", "cat a.py"]),
    st.lists(st.sampled_from(_BITS), max_size=5),
    st.lists(st.sampled_from(_BITS), max_size=3),
)
def test_what_flows_writes_nothing_in_real_bash(root, start, before, after):
    command = "".join([start, *before, "touch x", *after])
    if verdict(root, command) == "flows":
        files = snapshot(root)
        subprocess.run(["bash", "-c", command], cwd=root, stdin=subprocess.DEVNULL, capture_output=True)
        assert snapshot(root) == files


@pytest.mark.parametrize(
    ("check", "command", "expected"),
    [
        ("pytest $(ls *.py) > log", "pytest $(ls *.py) > log", "flows"),
        ("ruff check . && cd web && npm test", "cd web && npm test -- b.js", "flows"),
        (". env/activate && pytest", ". env/activate && pytest a.py", "flows"),
        ("export A=1; pytest -q", "export A=1; pytest a.py", "flows"),
        ("export A=1; pytest -q", "export A=1; rm a.py", "asks"),
        ("export A=1; pytest -q", "export A=1; pytest $(rm a.py)", "asks"),
        ("pip install pytest && pytest", "pip install pytest other", "asks"),
        ("uv run --with pytest pytest", "uv run --with pytest rm a.py", "asks"),
        ("mvn test", "mvn test -Dtest=A#b", "flows"),
        ("mvn test", "mvn test -Dtest=A#b deploy", "asks"),
        ("./gradlew test", "./gradlew test --tests A.b", "flows"),
        ("./gradlew test", "./gradlew test publish", "asks"),
    ],
)
def test_a_check_and_its_single_tests_flow_whatever_its_shape(root, check, command, expected):
    assert verdict(root, command, checks=(Check(command=check),)) == expected
