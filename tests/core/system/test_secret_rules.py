"""What counts as a secret, and what the masks leave alone. Every secret here is made up at run time."""

import os
import random
import string
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boundline_core.api import Redactor
from boundline_core.system.secrets.command_lines import secret_in
from boundline_plugins._shared.secrets.patterns import find_secrets, masked
from boundline_plugins.guardians.secrets.values import secrets_in


def invented(seed, length=32):
    return "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=length))


SECRET = invented(1)
seeds = st.integers(0, 10**6)


@pytest.fixture
def environment(monkeypatch):
    def set_only(**variables):
        monkeypatch.setattr(os, "environ", {"PATH": os.environ["PATH"], **variables})
        return Redactor()

    return set_only


def knowing(**secrets):
    redactor = Redactor()
    redactor.conceal(secrets)
    return redactor


SECRET_VARIABLES = {
    **dict.fromkeys(["MYSQL_PWD", "GITHUB_TOKEN_RO", "PGPASSWORD", "API_KEY_2", "TWILIO_AUTH"], SECRET),
    **dict.fromkeys(["SSHPASS", "npm_config__authToken", "STRIPE_KEY_EU", "TOKEN_FOR_DEPLOYS"], SECRET),
    "SENTRY_DSN": f"https://{SECRET}@o1.ingest.acme.io/7",
    "SLACK_WEBHOOK_URL": f"https://chat.acme.io/hooks/{SECRET}",
    "DB_PASSWORD_PROD": "correct horse battery",
    "SECRET_KEY": f"${SECRET}",
    "REDIS_PASS": "hunter2",
}
ORDINARY_VARIABLES = {
    **dict.fromkeys(["PWD", "OLDPWD", "INIT_PWD", "SSH_AUTH_SOCK"], f"/tmp/{SECRET}/work"),
    **dict.fromkeys(["GITHUB_TOKEN_FILE", "PASSWORD_STORE_DIR", "GIT_ASKPASS"], "/run/secrets/github"),
    "TOKENIZERS_PARALLELISM": "false",
    "MAX_TOKENS": "100000",
    "TOKEN_URL": "https://login.acme.io/oauth2/token",
    "DATABASE_DSN": "postgres://postgres@localhost:5432/shop_test",
    "PASSWORD_HASHER": "django.contrib.auth.hashers.MD5PasswordHasher",
    "USE_AUTH": "true",
    "KEYCLOAK_REALM": "realm_of_the_shop",
    "CACHE_KEY": SECRET,
}


@pytest.mark.parametrize("name", SECRET_VARIABLES)
def test_a_secret_variable_is_withheld_and_masked(environment, name):
    redactor = environment(**{name: SECRET_VARIABLES[name]})
    assert name not in redactor.child_environment()
    assert redactor.mask(f"got {SECRET_VARIABLES[name]}.") == f"got [secret:{name}]."


@pytest.mark.parametrize("name", ORDINARY_VARIABLES)
def test_an_ordinary_variable_is_inherited(environment, name):
    assert name in environment(**{name: ORDINARY_VARIABLES[name]}).child_environment()


@pytest.mark.parametrize(
    ("allowed", "expected"),
    [
        ([], ["user.name", "safe.directory"]),
        (["GIT_CONFIG_VALUE_1"], ["user.name", "http.extraheader", "safe.directory"]),
    ],
)
def test_git_gets_its_numbered_settings_without_a_gap(environment, tmp_path, allowed, expected):
    pairs = {"user.name": "Ada", "http.extraheader": f"Authorization: Bearer {SECRET}", "safe.directory": "*"}
    variables = {"GIT_CONFIG_COUNT": "3", "GIT_CONFIG_NOSYSTEM": "1"}
    for number, (key, value) in enumerate(pairs.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    env = environment(**variables).child_environment(allowed)
    listed = subprocess.check_output(["git", "config", "-l", "--name-only"], cwd=tmp_path, env=env, text=True)
    assert listed.split() == expected


@pytest.mark.parametrize(
    "command",
    [
        "MYSQL_PWD={} pytest",
        "MYSQL_PWD=hunter2 pytest",
        "export DB_PASSWORD='correct horse battery'; pytest",
        "SECRET_KEY='${}' pytest",
        "agent --token {}",
        "agent --api-key='{}'",
        "agent --password=swordfish",
        "agent --key {}",
        "mvn -Ddb.password={} test",
        "docker run -e GITHUB_TOKEN_RO={} image",
        'sh -c "agent --token {} && pytest"',
        "curl -H 'Authorization: Bearer {}' localhost",
        'curl -H "x-api-key: {}" localhost',
        "curl -u ada:{} localhost",
        "curl 'https://acme.io/up?a=1&access_token={}'",
        """curl -d '{{"password": "{}"}}' localhost""",
        "psql postgres://ada:Winter2031@db.acme.io/shop",
        "migrate -database 'ada:{}@tcp(db)/shop'",
        "mysql -u root -p{} shop",
        "sshpass -p {} ssh host",
        'agent --token "${{TOKEN:-{}}}"',
    ],
)
def test_a_command_line_with_a_secret_is_known(command):
    assert secret_in(command.format(SECRET))


@pytest.mark.parametrize(
    "command",
    [
        "agent --key-file x --token-file /run/secrets/token --max-tokens 100000",
        "pytest -k token -m secret -k 'password or login' -p no:cacheprovider",
        'TOKEN=$TOKEN agent --token "$TOKEN" --password=${PW} --api-key "$(cat key)" --secret $mySecret',
        "SECRET_KEY=test PGPASSWORD=postgres API_KEY=dummy-key-123 pytest",
        "SECRET_KEY=not-a-real-secret AWS_SECRET_ACCESS_KEY=testing pytest",
        "DATABASE_URL=postgres://shop:shoppass@localhost/shop pytest",
        'curl -H "Authorization: Bearer $TOKEN" -u ada:$PW localhost',
        "agent --credentials config/service.json --private-key ~/.ssh/id_ed25519",
        "pytest --no-password tests/test_token.py::test_password_reset_flow",
        "gradle :secret:integrationTest --project-key shop",
        "docker run -u app:appgroup --name mysql -p3306:3306 alpine:3.19@sha256:abcd",
        "docker build --secret id=npmrc,src=.npmrc .",
        "docker login --password-stdin && git clone git@acme.io:shop/app.git",
        "npx npm:typescript@5.4.2 --cache-key 3f9a1c07b2e84d6590aa17c3",
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/keys/shop.json go test ./...",
    ],
)
def test_an_ordinary_command_line_has_no_secret(command):
    assert secret_in(command) is None


@pytest.mark.parametrize(
    "line",
    [
        "> Authorization: Bearer {}",
        "{{'authorization': 'token {}'}}",
        'headers["Proxy-Authorization"] = "Basic {}"',
        "X-Api-Key: {}",
        "PRIVATE-TOKEN: {}",
        "sent Bearer {} to it",
        "+ agent --token {}",
        "MYSQL_PWD={} mysql",
        'password = "${}"',
        "GET /up?key=1&token={}",
        "dsn is https://{}@o1.ingest.acme.io/7",
    ],
)
def test_a_secret_that_nothing_announced_is_known_by_its_place(line):
    text = line.format(SECRET)
    assert [each.certainty for each in find_secrets(text) if SECRET in each.value] == ["likely"]


def test_a_short_login_in_a_header_is_a_secret():
    assert masked("Authorization: Basic YWRhOmh1bnRlcjI=") == "Authorization: Basic [secret]"


@pytest.mark.parametrize(
    "line",
    [
        'headers = {"Authorization": f"Bearer {token}"}',
        "Authorization: Bearer YOUR_ACCESS_TOKEN",
        "the bearer authentication scheme",
        "authorization = request.get_authorization_header()",
        'STORAGE_KEY = "user-preferences"',
        "sorted(rows, key=getSha256OfRow2)",
        "agent --max-tokens 100000 --token-file secrets.txt",
    ],
)
def test_ordinary_code_has_no_secret(line):
    assert masked(line) == line


@pytest.mark.parametrize(
    "line",
    [
        "SECRET_KEY = '{}'",
        'SECRET_KEY: str = "{}"  # ours',
        "DATABASES = {{'default': {{'USER': 'shop', 'PASSWORD': '{}'}}}}",
        "KEY = os.environ.get('SIGNING_KEY', '{}')",
        "define('DB_PASSWORD', '{}');",
        "<password>{}</password>",
        '<add key="ApiKey" value="{}"/>',
        "  client_secret: {}",
        "Server=db;Password={};Encrypt=true",
        "MAILER = '{}'",
        "{}\n",
    ],
)
def test_the_secrets_of_an_ignored_file_are_read_in_any_language(line):
    assert SECRET in dict(secrets_in(line.format(SECRET), among_secrets=False)).values()


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("SECRET_KEY='$2b$12$Qx'", {"$2b$12$Qx"}),
        ("DB_PASSWORD=$uperSecret # ours", {"$uperSecret"}),
        ("DB_PASSWORD=${OTHER}\nAPI_KEY=$OTHER_KEY\nTOKEN=<yours>\nSECRET_KEY=test", set()),
        ("AUTH_USER_MODEL=accounts.CustomUser\nPASSWORD_RESET_TEMPLATE=emails/reset.html", set()),
        ("DB_PWD = swordfish", {"swordfish"}),
        ("URL=postgres://me:shoppw@localhost/x", {"shoppw"}),
    ],
)
def test_the_values_of_a_dotenv_file(line, values):
    assert {value for _, value in secrets_in(line, among_secrets=True)} == values


@pytest.mark.parametrize(
    ("password", "text", "expected"),
    [
        ("hunter2", "denied for hunter2, not hunter22", "denied for #, not hunter22"),
        ("marble", "DB_PASSWORD=marble", "DB_PASSWORD=#"),
        ("marble", "assert 'marble' == ''", "assert '#' == ''"),
        ("marble", "mysql://ada:marble@db", "mysql://ada:#@db"),
        ("marble", "a marble = marbles.marble", "a marble = marbles.marble"),
        ("4821", "DB_PASSWORD: 4821 on line 4821", "DB_PASSWORD: # on line 4821"),
        ("postgres", "DB_PASSWORD=postgres", "DB_PASSWORD=postgres"),
    ],
)
def test_a_short_password_is_masked_where_it_reads_as_one(password, text, expected):
    redactor = knowing(DB_PASSWORD=password)
    assert redactor.mask(text) == expected.replace("#", "[secret:DB_PASSWORD]")
    assert redactor.unmask(redactor.mask(text), text) == text


CUTS = ["...", "…", "[31 chars]", "\n[2,000 bytes cut]\n", "... [truncated]", "<12 more characters>"]


@given(seeds, st.integers(3, 20), st.integers(3, 20), st.sampled_from(CUTS[:4]))
def test_both_ends_of_a_shortened_secret_are_masked(seed, head, tail, cut):
    secret = invented(seed, 48)
    text = f"assert 'Bearer {secret[:head]}{cut}{secret[-tail:]}' == ''"
    redactor = knowing(KEY=secret)
    expected = f"assert 'Bearer [secret:KEY:0-{head}]{cut}[secret:KEY:{48 - tail}-48]' == ''"
    assert redactor.mask(text) == expected
    assert redactor.mask(expected) == expected
    assert redactor.unmask(expected, text) == text


@given(
    seeds, st.integers(0, 30), st.integers(16, 48), st.text(" '\n=", max_size=7), st.sampled_from(["", *CUTS])
)
def test_a_long_piece_of_a_secret_is_masked_wherever_it_stands(seed, start, length, before, after):
    secret = invented(seed, 48)
    piece = secret[start : start + length]
    assert piece[4:12] not in knowing(KEY=secret).mask(before + piece + after)


def test_a_shortened_passphrase_is_masked():
    assert "horse" not in knowing(PHRASE="correct horse battery").mask("E  assert 'correct horse b...")


@given(
    seeds, st.lists(st.sampled_from(["sk-ant-api03-", "...", " ", "correct", "battery ", "'", "\n", "def"]))
)
def test_ordinary_text_is_left_alone(seed, pieces):
    redactor = knowing(KEY=f"sk-ant-api03-{invented(seed)}Z", PHRASE="correct horse battery staple")
    assert redactor.mask("".join(pieces)) == "".join(pieces)


@pytest.mark.parametrize("piece", [".", "a...", "[", SECRET[:9], SECRET[:20], "hunter2 ", "key=", "bearer "])
def test_a_long_repetitive_text_is_masked_in_one_pass(piece):
    redactor = Redactor(lambda text: [each[:2] for each in find_secrets(text)])
    redactor.conceal({"KEY": SECRET, "DB_PASSWORD": "hunter2"})
    masked = redactor.mask(f"{piece * (50_000 // len(piece))} {SECRET}")
    assert masked.endswith(" [secret:KEY]")


@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "ANTHROPIC_CUSTOM_HEADERS", "OPENCODE_AUTH_CONTENT"])
def test_no_child_inherits_a_part_of_an_agents_login(monkeypatch, name):
    monkeypatch.setenv(name, "plain")
    assert name not in Redactor().child_environment()


def test_the_ids_in_a_log_are_no_secrets():
    log = "".join(f"request={invented(seed)} ok\n" for seed in range(50))
    assert list(secrets_in(log, among_secrets=False)) == []
