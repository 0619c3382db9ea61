"""The baseline: bm25s over every text file, with identifiers both whole and split.

python plain_bm25.py index ROOT STORE
python plain_bm25.py search STORE QUERY...
"""

import json
import re
import sys
from pathlib import Path

import bm25s


def tokens(text):
    found = []
    for word in re.findall(r"[A-Za-z_][A-Za-z0-9_]*", text):
        parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", word)
        found += [each.lower() for each in ([word, *parts] if len(parts) > 1 else [word])]
    return found


def index(root, store):
    files = (file for file in sorted(Path(root).rglob("*")) if file.is_file())
    contents = {
        str(file.relative_to(root)): file.read_bytes() for file in files if not HIDDEN & {*file.parts}
    }
    texts = {
        path: data.decode(errors="replace") for path, data in contents.items() if data and b"\0" not in data
    }
    model = bm25s.BM25()
    model.index([tokens(text) for text in texts.values()], show_progress=False)
    model.save(store)
    Path(store, "paths.json").write_text(json.dumps(list(texts)))


def search(store, *queries):
    model, paths = bm25s.BM25.load(store), json.loads(Path(store, "paths.json").read_text())
    ranks, _ = model.retrieve(
        [tokens(query) for query in queries], k=min(100, len(paths)), show_progress=False
    )
    print(json.dumps([[paths[number] for number in rank] for rank in ranks]))


HIDDEN = {".git", ".boundline"}

if __name__ == "__main__":
    {"index": index, "search": search}[sys.argv[1]](*sys.argv[2:])
