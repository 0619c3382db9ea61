"""Searching by meaning: with a toy model that knows a few synonyms, and with the real one."""

import sys
from http.server import BaseHTTPRequestHandler

import numpy as np
import onnx
import pytest
import tokenizers
from onnx import helper, numpy_helper
from shop import index, paths, search
from support import HUB_ENV, configure, error

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 15), reason="onnxruntime has no wheel for it")

SYNONYMS = [("[UNK]",), ("receipt", "invoice"), ("shelves", "racks"), ("crates", "boxes")]


def make_model(folder, synonyms=SYNONYMS):
    """The words of a group share a direction, and all other words have none."""
    groups = [(word, number) for number, group in enumerate(synonyms) for word in group]
    vocabulary = {word: number for number, (word, _) in enumerate(groups)}
    table = np.eye(len(synonyms), dtype=np.float32)[[number for _, number in groups], 1:]
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "toy",
        [helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, [None, None])],
        [helper.make_tensor_value_info("states", onnx.TensorProto.FLOAT, [None, None, None])],
        [numpy_helper.from_array(table, "table")],
    )
    folder.mkdir(exist_ok=True)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "model.onnx")
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))


@pytest.fixture
def toy(shop):
    make_model(folder := shop.home / "toy")
    configure(shop, f'options.services.retriever = {{ vectors = true, model = "{folder}" }}')
    return folder


def test_vectors_find_what_no_word_does(shop, toy):
    best = search(shop, "invoice")[0]
    assert (best["path"], best["symbol"], best["why"]) == (
        "shop/mail.py",
        "send_receipt",
        "similar in meaning",
    )
    assert paths(shop, "round_cents")[0] == "shop/prices.py"


def test_only_new_chunks_are_embedded(shop, toy):
    assert "Embedding 10 chunks." in shop.boundline("index", "refresh").stderr
    shop.write({"shop/prices.py": "def count_crates():\n    pass\n\n" + shop.read("shop/prices.py")})
    assert shop.boundline("index", "refresh").stderr.strip() == "Embedding 1 chunk."
    assert search(shop, "boxes")[0]["symbol"] == "count_crates"
    shop.write({"shop/prices.py": None})
    assert paths(shop, "boxes") == []


def test_another_model_embeds_everything_anew(shop, toy):
    assert paths(shop, "racks") == ["shop/stock.py"]
    make_model(toy, [("[UNK]",), ("parcel", "racks")])
    assert paths(shop, "racks") == ["README.md"]


def test_a_search_leaves_a_large_backlog_to_refresh(shop, toy):
    shop.write({"many.py": "".join(f"def f{n}(): pass\n" for n in range(400))})
    result = shop.boundline("index", "search", "invoice")
    assert "Nothing matches" in result.stdout
    assert "`boundline index refresh` has 410 chunks to embed" in result.stderr
    assert index(shop, "status")["state"] == "stale"
    assert index(shop, "refresh")["state"] == "ready"
    assert paths(shop, "invoice")[0] == "shop/mail.py"


def test_a_broken_model_is_named_and_words_still_work(shop, toy):
    (toy / "model.onnx").write_text("not a model")
    assert error(shop.boundline("index", "refresh", "--json")) == (2, "model_unavailable")
    result = shop.boundline("index", "search", "shelves")
    assert result.stdout.startswith("shop/stock.py")
    assert "it does not load" in result.stderr
    doctor = shop.boundline("index", "doctor")
    assert (doctor.exit_code, doctor.stdout.splitlines()[-1]) == (1, "Next: boundline index refresh")


class EmptyHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_error(404)


def test_nothing_is_downloaded_but_by_a_refresh_with_vectors_on(shop, model):
    shop.env["HF_ENDPOINT"] = f"http://127.0.0.1:{model.server_port}"
    model.RequestHandlerClass = EmptyHub
    index(shop, "refresh")
    configure(shop, "options.services.retriever.vectors = true")
    assert "it is not downloaded yet" in shop.boundline("index", "search", "shelves").stderr
    assert model.requests == []
    assert error(shop.boundline("index", "refresh", "--json")) == (2, "model_unavailable")
    assert "Xenova/all-MiniLM-L6-v2" in model.requests[-1]


@pytest.mark.real_model
def test_the_real_model_finds_a_paraphrase(shop):
    shop.env |= HUB_ENV
    query = "email the customer their bill"
    assert paths(shop, query) == []
    configure(shop, "options.services.retriever.vectors = true")
    index(shop, "refresh")
    assert paths(shop, query)[0] == "shop/mail.py"
