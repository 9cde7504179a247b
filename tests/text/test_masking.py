import json
import re

import pytest

from payloadlint.text.masking import MASK, mask, register_secrets, reread_environment

PASSWORD = 'pä"ss\\wo/rd&1'
TOKENS = [
    "sk-ant-api03-" + "aB3x" * 10,
    "sk-proj-" + "aB3xY-zQ_" * 8,
    "sk-" + "a1" * 12,
    "sk_live_" + "a1" * 12,
    "xoxb-" + "12-a" * 5,
    "AKIA" + "A1" * 8,
    "npm_" + "a1" * 18,
    "ghp_" + "a1" * 18,
    ".".join(["eyJ" + "a1" * 6] * 3),
]


@pytest.fixture(autouse=True)
def fresh():
    reread_environment()
    yield
    reread_environment()


@pytest.mark.parametrize("before", ["", "key=", "line\\n", "\\t", "\x1b[1;31m", "\\u001b[m", "\\u003d", "Bearer%20"])
def test_a_token_is_masked_whatever_stands_before_it(before):
    assert {mask(f"{before}{token} on") for token in TOKENS} == {f"{before}{MASK} on"}


@pytest.mark.parametrize(
    "text",
    [
        '{"url":"http://db:5432","state":"up","owner":"a@example.com"}',
        '{"url":"http://db","owner":"a@example.com"}',
        '"http://db:5432\\nowner:a@example.com"',
        "http://db:5432,up,a@example.com",
        "http://db:8080?owner=a@example.com",
        "ssh://git@example.com:22/a",
        "sk-admin-dashboard-redesign-v2",
        "sk-proj-PLAT-1234-move-the-billing-page-to-the-new-layout",
        "task-" + "a1" * 12,
        "https://db/?password=$PASSWORD",
    ],
)
def test_what_only_resembles_a_secret_stays(text):
    assert mask(text) == text


@pytest.mark.parametrize("password", ["x", "12345", "p%40ss", "p@ss", "it's,ok", 'a\\"b'])
def test_a_password_in_a_url(password):
    assert mask(f'"pg://me:{password}@db:1/x","a@b.c"') == f'"pg://me:{MASK}@db:1/x","a@b.c"'


@pytest.mark.parametrize(
    ("names", "secret"),
    [
        ("GH_TOKEN STRIPE_KEY DB_PASS PGPASSWORD BASIC_AUTH SLACK_WEBHOOK_URL VAULT_SECRET_ID API_KEY_PROD", True),
        ("AUTH_USER JIRA_PROJECT_KEY AUTH_URL TOKEN_FILE KMS_KEY_ID CACHE_KEY AUTH_PROVIDER GIT_AUTHOR_NAME", False),
    ],
)
def test_a_variable_is_judged_by_its_name(monkeypatch, names, secret):
    for name in names.split():
        monkeypatch.setenv(name, f"<{name}>")
    assert [name for name in names.split() if (mask(f"<{name}>") == MASK) != secret] == []


@pytest.mark.parametrize(
    "value",
    [
        "postgresql://app:s3cr%40t-pw@db/app",
        "postgresql://db/app?user=app&password=s3cr%40t-pw&sslmode=require",
        "host=db password='s3cr%40t-pw' user=app",
        "Server=db;Password=s3cr%40t-pw;",
    ],
)
def test_a_password_inside_any_variable(monkeypatch, value):
    monkeypatch.setenv("DATABASE", value)
    assert mask("app s3cr%40t-pw s3cr@t-pw db") == f"app {MASK} {MASK} db"


def test_a_value_is_masked_however_json_spells_it():
    register_secrets({"db-password": PASSWORD, "branch": "release"}, ())
    spellings = [json.dumps(PASSWORD), json.dumps(PASSWORD, ensure_ascii=False)]
    spellings += [spellings[0].replace("/", "\\/"), spellings[1].replace("&", "\\u0026"), f'"{PASSWORD}"']
    assert {mask(f"release {spelling}") for spelling in spellings} == {f'release "{MASK}"'}


def test_exemptions_last_until_the_next_command(monkeypatch):
    monkeypatch.setenv("DEPLOY_KEY", "staging")
    register_secrets({"page-token": "page-two", "api_token": "hunter22"}, ["DEPLOY_KEY", "page-token"])
    assert mask("staging page-two hunter22") == f"staging page-two {MASK}"
    reread_environment()
    assert mask("staging page-two hunter22") == f"{MASK} page-two hunter22"


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD=<letmein>\nDB_USER=app",
        "export PGPASSWORD='<correct horse>' && psql",
        "DB_PASS=<letmein> MYSQL_PWD=<p@ss;w0rd!>",
        "AWS_SECRET_ACCESS_KEY=</wJalrXUtnFEMI/K7MDENG>",
        "SECRET_KEY_BASE=<abcdef> API_TOKEN=<abcdef> STRIPE_KEY=<a1b2c3d4e5f6a7b8>",
        "+      POSTGRES_PASSWORD: <letmein>",
        "password: <hunter22>",
        "spring.datasource.password = <hunter22>",
        "Server=db;Password=<letmein>;User Id=app",
        "mysql --password=<letmein> --api-key <a1b2c3d4e5f6>",
        '{"password":"<a\\"b-cdef>","clientSecret": "<abcdef>","user":"app"}',
        '{"Env":["A=1","DB_PASSWORD=<letmein>"],"log":"up\\nAPI_KEY=<abcdef>\\nok"}',
        '"{\\"password\\":\\"<letmein>\\"}"',
        "key: DB_PASSWORD=<letmein>",
        "Authorization: Basic <YXBwOmh1bnRlcg==>",
        '[{"name":"DB_PASSWORD","value":"<letmein>"}, {"name": "DB_USER", "value": "application"}]',
        "- name: API_KEY\n  value: <letmein>\n- name: GH_TOKEN\n  valueFrom: vault\n- name: CACHE_KEY\n  value: linux",
        "db:\n  password: \"<correct horse battery>\"\n  ssh_passphrase: '<open sesame 12>'",
        '{"user": "app", "dbPassword": "<correct horse>"}',
    ],
    ids=range(19),
)
def test_a_value_that_is_given_to_a_secrets_name_is_masked(text):
    expected = re.sub("<.*?>", MASK, text)
    assert (mask(re.sub("[<>]", "", text)), mask(expected)) == (expected, expected)


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD= DB_PASSWORD=$PW DB_PASSWORD=${PW} API_KEY=<key> TOKEN=*** GH_TOKEN=$(gh auth token)",
        "PASS=12 FAIL=0 TESTS_PASS=true PWD=/home/app OLDPWD=/srv BYPASS=always MAX_TOKEN=200000",
        "PASSWORD_FILE=/run/pw PASSWORD_MIN_LENGTH=12 CACHE_KEY=linux-a1b2c3d4e5f6a7b8 SSH_KEY=~/.ssh/id_ed25519",
        "--- PASS: TestLogin2 (0.01s)",
        "error: invalid password: too short; token: expired; reset password 2fa-users",
        '{"key":"PROJ-1234567890123","nextPageToken":"a1b2c3d4e5f6g7","has_password":true,"secret":"db-creds"}',
        '{"password": "must be 8 characters", "issueKey": "PROJ-12", "input_token": 1234567}',
        "login(user=user, password=password, token=self.token2)\npassword = read_password()\ndb_password: str",
        'API_KEY = os.environ["API_KEY"]\nGH_TOKEN: ${{ secrets.GH_TOKEN }}',
        'given = input("Password: ") + suffix("x")\n{"password": "Enter your password", "token": "has run out"}',
    ],
    ids=range(10),  # the test's name is in the environment, where a `password=` makes a secret
)
def test_harmless_text_near_such_a_name_stays(text):
    assert mask(text) == text


def test_a_query_that_prints_a_password(box):
    box.write("env", "DB_PASSWORD=letmein\nBUILD_TOKEN=nightly\n")
    assert box.output("!cat env", not_secret="BUILD_TOKEN") == f"DB_PASSWORD={MASK}\nBUILD_TOKEN=nightly"
