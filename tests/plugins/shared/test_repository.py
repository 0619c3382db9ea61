from support import BROKEN, FIXED

from boundline_plugins._shared.git.repository import repository


def test_one_repository_gives_the_originals_of_several_commits(calc, own_home):
    calc.write({"calc.py": FIXED})
    calc.commit()
    calc.write({"calc.py": "edited"})
    with repository(calc.root, None) as git:
        originals = [git.originals(git.commit(ref))["calc.py"] for ref in ("HEAD~", "HEAD")]
    assert [original.content.decode() for original in originals] == [BROKEN, FIXED]
