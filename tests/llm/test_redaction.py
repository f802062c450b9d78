import json
import random
import string

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracedig.redaction import Redactor
from tracedig.report import Citation, Report
from tracedig.trace import Event, Trace


def noise(length, seed=0, alphabet=string.ascii_letters + string.digits):
    """Secrets are made here, so that no file of the project looks as if it had leaked one."""
    return "".join(random.Random(seed).choices(alphabet, k=length))


KEY = "sk-" + noise(40)
PASSWORD = "blue7Heron!"
SECRETS = [
    ("the key is {}.", KEY),
    ("{}", "sk-ant-api03-" + noise(60)),
    ("remote: {} expired", "ghp_" + noise(36)),
    ("id {}", "AKIA" + noise(16, alphabet=string.ascii_uppercase)),
    ("aws_secret_access_key = {}", noise(20) + "/" + noise(19, 1)),
    ("aws_secret_access_key = {}", "/" + noise(39)),
    ("slack\n{}", "xoxb-1234567890-" + noise(24)),
    ("jwt {}", f"eyJ{noise(20)}.eyJ{noise(30, 1)}.{noise(30, 2)}"),
    ('curl -H "Authorization: Bearer {}" localhost', noise(32)),
    ("Authorization: Basic {}", noise(22) + "=="),
    ("curl -s -u admin:{} localhost", PASSWORD),
    ("postgres://app:{}@db:5432/shop", PASSWORD),
    ("redis://:{}@cache", "p@ss-w0rd"),
    ("GET /v1/items?api_key={}&page=2", noise(24)),
    ("export DB_PASSWORD={}", "swordfish"),
    ("export DB_PASSWORD={}", "Tr0ub4dor&3(x)"),
    ("password: {}", PASSWORD),
    ("password = '{}'", "correct horse battery"),
    ("password: str = '{}'", PASSWORD),
    ('{{"client_secret": "{}"}}', noise(30)),
    ('login(password="{}")', "pässw0rd€"),
    ("deploy --token {} --yes", noise(24)),
    ("SERVICE_KEY={}", noise(32, alphabet="0123456789abcdef")),
    ("My password is {}.", PASSWORD),
]


@pytest.mark.parametrize("spell", [str, json.dumps], ids=["plain", "in JSON"])
@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_a_secret_and_nothing_else_is_hidden_and_restored(template, secret, spell):
    redactor, text = Redactor(), spell(template.format(secret))
    hidden = redactor.redact(text)
    assert hidden == spell(template.format("[REDACTED-1]"))
    assert redactor.restore(hidden) == text


@pytest.mark.parametrize(
    "text",
    [
        "password = request.form['password']",
        "def login(user, password: str, token: Optional[str] = None):",
        "connect(password=password, api_key=settings.API_KEY, secret=load_secret())",
        "max_tokens=4096, token = tokens[0], sort_key='created_at', cache_key = 'user_profile_v2'",
        "export API_KEY=$OPENAI_API_KEY DB_PASSWORD=${DB_PASSWORD} TOKEN=<your-token> PWD=/srv/app",
        "Enter password: \nInvalid token: expired\nThe password is incorrect.",
        "git checkout task-implement-the-new-parser-for-dates sk-learn-is-a-library-for-models",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b at http://localhost:8080/users/@me",
        "Authorization: Bearer YOUR_TOKEN; the bearer certificates",
        'if password == "": raise ValueError("password: " + reason + " again")',
        "self.password = password2",
    ],
)
def test_code_and_prose_are_left_alone(text):
    assert Redactor().redact(text) == text


@pytest.mark.parametrize("separator", ["\n", "\\n", "\r\n", "\n12: "])
@pytest.mark.parametrize("ending", [[], ["Zm9vYg==", "-----END RSA PRIVATE KEY-----"]], ids=["cut off", "whole"])
def test_a_private_key_is_hidden_however_its_lines_are_shown(separator, ending):
    lines = [noise(64, seed) for seed in range(4)]
    hidden = Redactor().redact(separator.join(["-----BEGIN RSA PRIVATE" + " KEY-----", *lines, *ending]))
    assert hidden.split(separator)[1:6] == [f"[REDACTED-{n}]" for n in range(1, 6 if ending else 5)]


def test_a_secret_recognised_once_is_hidden_in_the_whole_trace():
    arguments = {"user": "kim", "password": PASSWORD}
    events = [
        Event(1, "user", "text", f"try {PASSWORD} please"),
        Event(2, "agent", "call", "login", arguments=arguments, paths=(f"/tmp/{PASSWORD}",)),
    ]
    trace, redactor = Trace(task=f"use {PASSWORD}", events=events), Redactor()
    before = msgspec.json.encode(trace)
    hidden = redactor.redact(trace)
    assert msgspec.json.encode(hidden) == before.replace(PASSWORD.encode(), b"[REDACTED-1]")
    assert msgspec.json.encode(trace) == before
    assert redactor.restore(hidden) == trace
    assert redactor.redact(Report(root_cause=f"It typed {PASSWORD}")).root_cause == "It typed [REDACTED-1]"


def test_a_password_that_is_a_plain_word_is_hidden_only_where_it_is_one():
    hidden = Redactor().redact("postgres://postgres:postgres@db")
    assert hidden == "postgres://postgres:[REDACTED-1]@db"


@given(st.integers(0, 25), st.integers(14, 40), st.integers(0, 9))
def test_a_piece_of_a_secret_is_hidden_too(start, length, indent):
    texts = [KEY, " " * indent + KEY[start : start + length] + "…"]
    redactor = Redactor()
    hidden = redactor.redact(texts)
    assert hidden[1].strip() in ("[REDACTED-1]…", "[REDACTED-2]…")
    assert redactor.restore(hidden) == texts


def test_any_quote_of_the_redacted_text_is_restored_to_a_quote_of_the_source():
    source, redactor = f"using {KEY} now", Redactor()
    hidden = redactor.redact(source)
    for start in range(len(hidden)):
        for end in range(start + 1, len(hidden) + 1):
            if hidden[start:end] not in "[REDACTED-1]":
                assert redactor.restore(Citation(1, hidden[start:end])).quote in source


FRAGMENTS = st.sampled_from([KEY, KEY[5:25], PASSWORD, "password=", '"', "\\", "://u:", "@h", "[REDACTED-1]", "\ud800"])


@given(st.lists(st.lists(FRAGMENTS | st.text(max_size=5), max_size=10).map("".join), max_size=4))
def test_restoring_undoes_redacting(texts):
    redactor = Redactor()
    assert redactor.restore(redactor.redact(texts)) == texts


def test_placeholders_do_not_depend_on_the_secret_and_redacting_twice_changes_nothing():
    first, second = (Redactor().redact(f"password={noise(12, seed)}1 db://u:{noise(9, seed)}2@h") for seed in (1, 2))
    assert first == second == Redactor().redact(first)


def test_deeply_nested_arguments():
    nested = KEY
    for _ in range(400):
        nested = [nested]
    assert KEY not in str(Redactor().redact(nested))


def test_a_very_long_secret_has_one_placeholder():
    secret = noise(1_000)
    assert Redactor().redact([f"saw {secret}.", f"token={secret}"]) == ["saw [REDACTED-1].", "token=[REDACTED-1]"]
    assert Redactor().redact("sk-" + "A1" * 500_000) == "[REDACTED-1]"


@pytest.mark.parametrize("kept", range(1, len(KEY), 3))
def test_a_quote_cut_inside_a_secret_is_still_in_its_redacted_turn(kept):
    turn = f"the client was given {KEY} and then refused"
    quotes = [Citation(1, f"client was given {KEY[:kept]}"), Citation(1, f"{KEY[-kept:]} and then"), Citation(1, turn)]
    turn, quotes = Redactor().redact((turn, quotes))
    assert [citation.quote for citation in quotes] == ["client was given ", " and then", turn]
