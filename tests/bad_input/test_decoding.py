import pytest

from tsim.io.files import decode

WORDS = ["Nürburgring", "Côte d’Azur", "°", "€ 5", "é", "m²", "Jyväskylä – Ouninpohja", "Škoda", "“x”"]
ROWS = "".join(f"{3.1 * row:.1f};{row * row}\r\n" for row in range(500))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_few_accents_among_numbers_come_back_as_they_were_typed(encoding):
    for word in WORDS:
        for text in (f"# {word}\r\n{ROWS[:14]}", f"# {word}\r\n{ROWS}", f"x;y\r\n{ROWS}# {word}"):
            assert decode(text.encode(encoding)) == text.replace("\r\n", "\n")


def test_numbers_can_be_read_beside_a_name_in_any_other_code_page():
    for word, encoding in (("鈴鹿", "shift_jis"), ("Łódź", "cp1250"), ("Сочи", "cp1251")):
        assert decode(f"# {word}\r\n{ROWS}".encode(encoding)).endswith(ROWS.replace("\r\n", "\n"))


def test_bytes_that_are_no_text_are_not_taken_for_an_empty_file():
    assert len(decode(bytes(range(256)) * 9)) > 1000
