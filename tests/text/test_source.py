import pytest

from payloadlint.errors import InputError
from payloadlint.text.source import decode
from tests.support import FRAME


@pytest.mark.parametrize("word", ["Échec", "à", "привет", "中", "“x”", "—", "✅", "łódź", "\ufeff"])
def test_utf_8_with_a_stray_byte_is_refused_at_that_byte(word):
    with pytest.raises(InputError, match=r"a.md:2:3: this file mixes encodings.* 0x92"):
        decode(f"{word} and more\n".encode() + b"it\x92s", "a.md")


@pytest.mark.parametrize("text", ["“CAFÉ” et ÉTÉ…", "«\xa0le café\xa0»", "„Gruß“ für Sie", "it’s 5 €", "São João"])
def test_windows_1252_is_read_even_where_some_of_it_is_valid_utf_8(text):
    assert decode(text.encode("cp1252"), "a.md").text == text


def test_a_search_does_not_lose_a_payload_with_a_stray_byte(box):
    box.write("job.md", f"{FRAME}É".encode() + b"\x92")
    box.write("notes.md", "É".encode() + b"\x92")
    result = box.cli("check")
    assert (result.exit_code, "job.md:5:2" in result.stderr, "notes" in result.stderr) == (2, True, False)


def test_a_nul_character_is_named(box):
    assert "payload.md:2:4: a NUL" in box.render("text " * 500 + "\n!ls\0").stderr


@pytest.mark.parametrize(
    ("name", "text", "advice"),
    [
        ("jobs.json", '```json\n{"jobs": []}\n```', "remove the Markdown fence"),
        ("automation.toml", '// mine\nprompt = "x"', "remove the comment"),
        ("automation.toml", 'a = {prompt = "x",}', "comma"),
        ("jobs.json", "", "the file is empty"),
        ("automation.toml", '```toml\nprompt = "x"\n```', "remove the Markdown fence"),
        ("a.yml", "on:\n\tschedule: x", "indent with spaces"),
    ],
)
def test_a_syntax_error_names_the_slip(box, name, text, advice):
    box.write(name, text)
    assert advice in box.cli("check", name).stderr
