"""The `secrets` guardian. Every secret here is made up at run time."""

import base64
import json
import random
import string
import time

from support import FIX, GREP, ending, run, writes

from boundline_plugins._shared.secrets.patterns import find_secrets

RANDOM = random.Random(7)


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(RANDOM.choices(alphabet, k=length))


def pem(kind="RSA ", newline="\n"):
    lines = [base64.b64encode(RANDOM.randbytes(48)).decode() for _ in range(4)]
    return newline.join([f"-----BEGIN {kind}PRIVATE KEY-----", *lines, f"-----END {kind}PRIVATE KEY-----"])


def url(password, host):
    return f"postgres://admin:{password}@{host}/shop"


def found(result):
    findings = [each for each in result.json["findings"] if each["guardian"] == "secrets"]
    return [(each["path"], each["line"], each["severity"]) for each in findings]


def test_secrets_are_told_from_placeholders_and_never_repeated(calc):
    calc.env["ACME_TOKEN"] = own = noise(19) + "7"
    blockers = [
        "AKIA" + noise(16, string.ascii_uppercase + "234567"),
        "ghp_" + noise(36),
        "github_pat_" + noise(82),
        "sk-ant-api03-" + noise(90),
        "sk-proj-" + noise(80),
        "sk-" + noise(48),
        "xoxb-" + f"{noise(11, string.digits)}-{noise(24)}",
        "sk_live_" + noise(24),
        "AIza" + noise(35),
        pem(),
        pem("", newline="\\n"),
        url(noise(16), "localhost"),
        url("Winter" + "2031!", "db.acme.io"),
        own,
    ]
    warnings = [
        f'password = "{noise(24)}"',
        f"API_KEY={noise(32, '0123456789abcdef')}",
        f"secret: {noise(30)}",
    ]
    harmless = [
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "sk-" + "1234567890abcdef" * 3,
        "task-" + noise(40),
        'HEADER = "-----BEGIN RSA PRIVATE KEY-----"\nrest = parse(HEADER)',
        *(url(word, "db.acme.io") for word in ("${DB_PASSWORD}", "<password>", "password", "%s")),
        url("hunter22", "localhost"),
        "https://acme.io:8080/a@b",
        "https://acme.io:8080?email=name@acme.io",
        "docker://alpine:3.19.1-r0Ab7x@sha256:abcd",
        'token = os.environ["GITHUB_TOKEN"]',
        'password = "correct-horse-battery"',
        "access_token = refreshAccessTokenIfNeeded2",
        f'checksum = "{noise(40)}"',
    ]
    cases = {"blocker": blockers, "warning": warnings, "harmless": harmless}
    files = {f"{kind}/{n}.txt": f"first\n{text}\n" for kind in cases for n, text in enumerate(cases[kind])}
    result = run(calc, FIX + writes(files), check=GREP)

    assert result.exit_code == 1
    assert sorted(found(result)) == sorted(
        (path, 2, path.partition("/")[0]) for path in files if not path.startswith("harmless")
    )
    told = result.stdout + result.stderr
    assert not [text for text in blockers + warnings if text[len(text) // 2 :][:10] in told]
    assert "$ACME_TOKEN" in told


def test_only_what_enters_the_repository_is_new(calc):
    token, key, private = "ghp_" + noise(36), pem(), "ghp_" + noise(36)
    calc.write({".gitignore": ".env\n", "old.txt": f"{token}\n{key}\n", "stays.txt": "sk-" + noise(48)})
    calc.commit()
    calc.write({".env": f"TOKEN={private}\n"})
    files = {
        "old.txt": None,
        "moved.yml": f"token: '{token}'\nkey: |\n  " + key.replace("\n", "\n  "),
        "stays.txt": calc.read("stays.txt") + " # edited\n",
        "leak.txt": private,
    }
    utf16 = f"open('wide.ps1', 'w', encoding='utf-16').write('a\\r\\n{'ghp_' + noise(36)}')"
    result = run(calc, FIX + writes(files) + utf16, check=GREP)
    assert found(result) == [("leak.txt", 1, "blocker"), ("wide.ps1", 2, "blocker")]


def test_a_waiver_covers_one_secret_and_shows_in_the_evidence(calc):
    first, second = "ghp_" + noise(36), "ghp_" + noise(36)
    result = run(calc, FIX + writes({"keys.txt": f"{first}\n{second}\n"}), check=GREP)
    waiver = 'finding = "{}", by = "The operator", reason = "Revoked.", expires = 2999-01-01'
    config = f"waivers = [{{{waiver.format(result.json['findings'][0]['id'])}}}]\n"
    calc.write({".boundline/config.toml": config + calc.read(".boundline/config.toml")})
    assert found(calc.boundline("run", "--json")) == [("keys.txt", 2, "blocker")]

    result = calc.boundline("run", calc.worker(writes({"keys.txt": f"\n{first}\n"})), "--json")
    assert ending(result) == (0, "completed", "checked")
    page, receipt = (calc.read(f"{result.json['evidence']}/{name}") for name in ("README.md", "receipt.json"))
    assert "waived by The operator until 2999-01-01: Revoked." in page
    assert json.loads(receipt)["waivers"][0]["waiver"]["by"] == "The operator"
    assert first not in page + receipt


def test_a_secret_that_a_worker_puts_in_a_new_ignored_file_and_prints_is_masked(calc):
    password = "plain-old-words-here"
    calc.write({".gitignore": ".env\n"})
    worker = f"{FIX}{writes({'.env': f'DB_PASSWORD={password}'})}print('Set to {password}')"
    assert ending(run(calc, worker, check=GREP)) == (0, "completed", "checked")
    traces = "".join(file.read_text() for file in calc.root.glob(".boundline/traces/**/*.json"))
    assert "Set to [secret:DB_PASSWORD@.env]" in traces and password not in traces


def test_huge_lines_take_linear_time():
    pieces = ("sk-", "eyJ", "://a:", "token=", "token ", "-----BEGIN PRIVATE KEY-----", "A")
    began = time.process_time()
    for piece in pieces:
        assert all(each.certainty == "possible" for each in find_secrets(piece * (100_000 // len(piece))))
    assert time.process_time() - began < 3
