"""The `project` context source: the stable memory that is committed in `docs/project/`."""

from collections.abc import Iterator

from boundline_core.api import ContextItem, ContextSource, Services, Task, hookimpl
from boundline_plugins._shared.prompts.focus import words
from boundline_plugins._shared.sessions.initial_files import PROJECT_DOCS, InitialFiles, Unreadable
from boundline_plugins._shared.text.wording import some

MOST_READ = 500
MOST_OFFERED = 30


def gather(task: Task, services: Services) -> Iterator[ContextItem]:
    """Yield the pages, first those that share the most words with the task and its failures."""
    initial = InitialFiles(services)
    paths, left_out = initial.folder(PROJECT_DOCS)
    yield from left_out
    if not paths:
        return
    about = [task.goal, *((task.step.intent, *task.step.files) if task.step else ())]
    about += [item.text for item in task.context if item.source in ("briefs", "failures")]
    wanted = words(" ".join(about))
    ranked: list[tuple[float, ContextItem]] = []
    for path in sorted(paths, key=lambda path: -len(wanted & words(path)))[:MOST_READ]:
        try:
            text = initial.read(path).strip()
        except Unreadable as cause:
            yield ContextItem(origin=path, left_out=str(cause), faulty=True)
            continue
        own = words(f"{path.removeprefix(PROJECT_DOCS)} {text}")
        shared = sorted(wanted & own, key=lambda word: (-len(word), word))
        why = f"it is project memory, and mentions {some(shared[:4])}" if shared else "it is project memory"
        score = len(shared) / (len(own) + 20) ** 0.5  # a long page has every word by chance
        ranked.append((score, ContextItem(origin=path, path=path, text=text, why=why)))
    ranked.sort(key=lambda each: -each[0])
    yield from (item for _, item in ranked[:MOST_OFFERED])
    if rest := len(ranked[MOST_OFFERED:]) + len(paths[MOST_READ:]):
        reason = f"they have less in common with the task than the {MOST_OFFERED} that were offered"
        yield ContextItem(origin=f"{rest:,} more in {PROJECT_DOCS}/", left_out=reason)


@hookimpl
def boundline_context_sources() -> list[ContextSource]:
    return [ContextSource(name="project", gather=gather)]
