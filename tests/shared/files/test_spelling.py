import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ranc.shared.files.spelling import decimal_mark, parse_number


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\u00a0234,5 €", ",", 1234.5),
        ("12,34,567", ".", 1234567),
        ("-$3", ".", -3),
        ("(3.5)", ".", -3.5),
        ("3-", ".", -3),
        ("\u22123", ".", -3),
        ("\uff11\uff12", ".", 12),
        ("7 %", ".", 7),
        ("1,5E-3", ",", 0.0015),
    ],
)
def test_numbers_as_people_write_them(text, mark, value):
    assert parse_number(text, mark) == value


@pytest.mark.parametrize("text", ["", "-", ".", "1,5", "0,123", "1.2.3", "(3", "--3", "1_000", "3-4", "12 34", "e5"])
def test_what_is_not_a_number(text):
    assert math.isnan(parse_number(text, "."))


@given(st.integers(-(10**12), 10**12))
def test_grouped_amounts_show_their_mark(cents):
    english = f"{cents / 100:,.2f}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert (decimal_mark([english]), decimal_mark([german])) == (".", ",")
    assert parse_number(english, ".") == parse_number(german, ",") == cents / 100
