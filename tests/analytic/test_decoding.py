from fractions import Fraction
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestwin.analytic import Decoding, decodings

MESSAGE = "0011110011"


def by_enumeration(message, symbols, errors):
    size, ones = len(message), {i for i, bit in enumerate(message) if int(bit)}
    received = [
        {s + i for s, length in zip(starts, symbols, strict=True) for i in range(length)}
        ^ set(flips)
        for starts in product(*(range(size - length + 1) for length in symbols))
        for flips in combinations(range(size), errors)
    ]
    return Fraction(received.count(ones), len(received))


@pytest.mark.parametrize(
    ("symbols", "errors", "evidence"),
    [
        ([1] * 6, 0, Fraction(720, 10**6)),
        ([2] * 3, 0, Fraction(6, 9**3)),
        ([4, 2], 0, Fraction(1, 63)),
        ([8], 2, Fraction(1, 135)),
    ],
)
def test_the_lectures_four(symbols, errors, evidence):
    assert Decoding(symbols=symbols, errors=errors).fit(MESSAGE).evidence == evidence


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(0, 2))
def test_every_message_of_five_bits_against_enumeration(symbols, errors):
    for message in product((0, 1), repeat=5):
        found = Decoding(symbols=symbols, errors=errors).fit(message).evidence
        assert found == by_enumeration(message, symbols, errors)


def test_the_best_of_all_decodings_is_the_lectures():
    found = decodings(MESSAGE, [1, 2, 4, 8])
    assert found[0].model == Decoding(symbols=[4, 2])
    assert all(each.evidence > 0 for each in found)


def test_an_impossible_message():
    assert Decoding(symbols=[2]).fit("101").log_evidence == float("-inf")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Decoding(symbols=[1.5]), "whole"),
        (lambda: Decoding(symbols=[1], errors=-1), "errors"),
        (lambda: Decoding(symbols=[4]).fit("011"), "fit into"),
        (lambda: Decoding(symbols=[1]).fit("012"), "only 0 and 1"),
        (lambda: Decoding(symbols=[1]).fit("1" * 17), "16 bits"),
        (lambda: decodings(MESSAGE, range(1, 11)), "lower max_symbols"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
