from hypothesis import given
from hypothesis import strategies as st

from tests.runs import Script
from tracedig.investigation.model.quotes import true_quote
from tracedig.investigation.model.transcript import Transcript
from tracedig.signals.run import Run
from tracedig.tokens import estimate_tokens

hostile = st.lists(st.sampled_from(["§", "§1§", "2§", "\n", " turn 1 agent", "é", "word ", "x" * 300])).map("".join)


def transcript_of(script):
    return Transcript(Run(script.trace()))


def test_repeats_are_folded_and_identical_texts_referenced():
    listing = "src tests docs " * 10
    script = Script().shell("ls", listing)
    for _ in range(50):
        script.shell("make it", "no rule", code=2)
    transcript = transcript_of(script.shell("ls .", listing))
    text = transcript.read(transcript.keys).text
    assert text.count("no rule") == text.count(listing) == 1
    assert "§ turn 6 to 103: more rounds of turns 4-5" in text
    assert text.endswith("§ turn 105 tool: same as turn 3")
    assert "§ turn 51 tool error\nno rule" in transcript.read(transcript.span(50, 80)).text


def test_a_long_output_keeps_its_ends_and_counts_the_rest():
    transcript = transcript_of(Script().shell("cat log", "A" * 50_000 + "Z" * 50_000))
    text = transcript.read([(None, 3)]).text
    assert f"A[§ {100_000 - text.count('A') - text.count('Z')} chars cut]Z" in text


@given(st.lists(st.tuples(hostile, hostile), min_size=1, max_size=8))
def test_no_text_or_name_can_forge_a_header(messages):
    script = Script()
    for text, speaker in messages:
        script.say(text, speaker=speaker)
    transcript = transcript_of(script)
    text = transcript.verbatim().text
    assert text.count(f"{transcript.mark} turn ") == len(messages) + 1
    assert all(message in text for message, _ in messages)


@given(st.lists(hostile, min_size=1, max_size=40), st.integers(40, 2_000), st.data())
def test_an_excerpt_fits_its_tokens_and_keeps_its_focus(messages, tokens, data):
    script = Script()
    for text in messages:
        script.say(text)
    transcript = transcript_of(script)
    focus = data.draw(st.sampled_from(transcript.keys))
    excerpt = transcript.fit(transcript.keys, tokens, focus=[focus])
    assert estimate_tokens(excerpt.text) <= tokens
    assert focus in excerpt.shown


@given(st.text(" \n\tab\u00a0", min_size=1), st.data())
def test_a_quote_with_other_white_space_maps_to_the_true_text(text, data):
    piece = text[data.draw(st.integers(0, len(text))) :][: data.draw(st.integers(0, len(text)))]
    found = true_quote(transcript_of(Script().say(text)), (None, 2), "  ".join(piece.split()))
    if piece.strip():
        assert found in text
        assert "".join(found.split()) == "".join(piece.split())
    else:
        assert found is None
