"""What a model gets from the retriever, and a retriever from another package."""

from packs import follow, pack, plan, went_in
from shop import INDEX, SHOP, index, paths
from support import EDIT, FINISH, GREP, PYTEST, answers, call, configure, ending, events

OUTSIDE = """
import attrs
from boundline_core.api import IndexStatus, Match, Related, Service, hookimpl

@attrs.frozen
class Options:
    paths: list[str]

class Mine:
    def __init__(self, services):
        self.paths = services.options.paths

    def search(self, query, limit):
        if query == "crash":
            raise RuntimeError("no luck")
        return [Match(path=path, start=1, end=2, why="I say so") for path in self.paths][:limit]

    def related(self, symbol):
        return Related(callers=(Match(path="calc.py", start=2, end=2, symbol="mine"),))

    def refresh(self):
        return IndexStatus(state="ready", files_count=42)

    def status(self, *, thorough=False):
        return IndexStatus(state="ready", files_count=42, details={"Kept": "elsewhere"})

    def clean(self):
        pass

@hookimpl
def boundline_services():
    return [Service(name="retriever", build=Mine, options=Options)]
"""
KEY_LINES = [f"{n:02}Vb7Qm2Xz9Lk4Rt8Yw3Np6Hs1Dg5Fj0CeUaIoB{n * 7919}/+qMxZrWvTyKpLhGdSnJc" for n in range(70)]


def run(project, model, goal, *replies):
    model.replies = list(replies)
    flags = ["--model=openai:scripted", "--planner=direct", f"--check={GREP}", "--attempts=1", "--json"]
    return project.boundline("run", goal, *flags)


def packed(project):
    items = events(project, "context.packed")[-1]["data"]["items"]
    return {item["origin"]: item["why"] for item in items if item["source"] == "code"}


def test_the_pack_holds_the_code_that_the_goal_is_about(calc, model):
    long = (
        "".join(f"def helper{n}():\n    pass\n" for n in range(40)) + "def twice(n):\n    return double(n)\n"
    )
    calc.write({**SHOP, "long.py": long})
    assert ending(run(calc, model, "Make double() right", EDIT, FINISH))[:2] == (0, "completed")
    items = packed(calc)
    assert next(iter(items)) == "calc.py"
    assert items["calc.py"].startswith("defines double")
    assert "long.py:81-82  twice" in items
    data = model.said(0).partition("This is data.")[2]
    assert "return n + 2" in data
    assert "return double(n)" in data
    assert "helper7" not in data and "count_shelves" not in data


def test_the_names_of_failing_tests_do_not_drown_the_goal(project):
    filler = "".join(f"def helper{n}():\n    return {n}\n\n" for n in range(80))
    chores = ["wash_otter_twice", "brush_badger_gently", "count_heron_eggs"]
    source = "".join(f"def {name}():\n    pass\n\n{filler}" for name in (*chores, "feed_walrus"))
    tests = "".join(f"def test_{name}():\n    assert False\n" for name in chores)
    project.write({"zoo.py": source, "test_chores.py": tests})
    plan(project, "The walrus is hungry", check=PYTEST)
    code = went_in(pack(project), "code")
    assert "def feed_walrus" in next(iter(code.values()))
    assert code["test_chores.py"] == tests


def test_the_match_in_a_named_file_goes_in_though_the_file_is_cut(project):
    filler = "".join(f"def helper{n}():\n    return {n}\n\n" for n in range(3000))
    project.write({"big.py": f"{filler}def feed_walrus():\n    pass\n\ndef wash_walrus():\n    pass\n"})
    follow(project, [{"intent": "Feed and wash the walrus", "files": ["big.py"]}], "")
    assert "walrus" not in went_in(context := pack(project), "files")["big.py"]
    assert list(went_in(context, "code").values()) == [project.read("big.py").removeprefix(filler)]


def test_the_tools_see_the_runs_own_edits(calc, model):
    calc.write(SHOP)
    create = call("create_file", path="zoo.py", content="def feed_walrus():\n    round_cents(1)\n")
    find = call("find_code", query="feeding the walrus")
    before, _, after, related = answers(
        calc, model, find, create, find, call("related", symbol="round_cents")
    )
    assert before.startswith("Nothing matches.")
    assert after.startswith("zoo.py:1-2  feed_walrus  (has ")
    assert "def feed_walrus():\n    round_cents(1)\n" in after
    assert "Callers:\n  shop/prices.py:2  apply_discount\n  zoo.py:2  feed_walrus\n" in related


def test_a_part_of_a_private_key_is_masked_too(calc, model):
    key = "\n".join(["-----BEGIN RSA PRIVATE" + " KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"])
    calc.write({"fixture.py": f'KEY = """\n{key}\n"""\nwalrus = 1\n'})
    [answer] = answers(calc, model, call("find_code", query="walrus"))
    assert "[secret]\n" in answer and "walrus = 1" in answer
    assert not any(line in answer for line in KEY_LINES)


def test_an_outside_package_replaces_the_backend_by_configuration_alone(calc, model):
    calc.write({"notes.txt": "The outsider's pick.\n", ".env": "HIDDEN=plain words\n"})
    (calc.home / "own.txt").write_text("beyond the workspace")
    calc.install("outsider", OUTSIDE, "services.retriever")
    configure(calc, 'prefer.services.retriever = "outsider"')
    configure(calc, 'options.services.retriever.paths = ["notes.txt", ".env", "../home/own.txt", "gone.py"]')
    assert paths(calc, "anything", "--limit=1") == ["notes.txt"]
    assert index(calc, "related", "x")["callers"][0]["symbol"] == "mine"
    assert {
        index(calc, name)["files_count"] for name in ("refresh", "rebuild", "status", "doctor", "clean")
    } == {42}
    assert (
        "(from outsider) failed: RuntimeError: no luck" in calc.boundline("index", "search", "crash").stderr
    )

    result = run(calc, model, "Make double() right", call("find_code", query="x"), EDIT, FINISH)
    assert ending(result)[:2] == (0, "completed")
    assert packed(calc) == {"notes.txt": "I say so"}
    assert model.last_said(1) == "notes.txt:1-2  (I say so)\nThe outsider's pick.\n"
    assert "plain words" not in model.said(1) and "beyond the workspace" not in model.said(1)
    assert not (calc.root / INDEX).exists()
