"""Tipping's decoding of a binary message, in exact fractions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement
from math import comb, inf, log, prod
from numbers import Integral

from bayestwin.errors import InputError

# Every decoding is listed and summed, so their number is limited.
MAX_BITS, MAX_SYMBOLS, MAX_DECODINGS = 16, 16, 2000


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """t = flip(OR of runs of ones), with uniform starts and exactly `errors` flipped bits.

    Each run is equally likely to start wherever it fits, and each set of flips is equally likely.

    Parameters
    ----------
    symbols : sequence of int
        The lengths of the runs.
    errors : int
        The number of flipped bits.

    Examples
    --------
    A run of two has three places among four bits.

    >>> from bayestwin import analytic
    >>> analytic.Decoding(symbols=[2]).fit("0110").evidence
    Fraction(1, 3)
    """

    symbols: Sequence[int]
    errors: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "symbols", _lengths("symbols", self.symbols))
        if not 1 <= len(self.symbols) <= MAX_SYMBOLS:
            raise InputError(f"a decoding has 1 to {MAX_SYMBOLS} symbols, not {len(self.symbols)}")
        if not isinstance(self.errors, Integral) or self.errors < 0:
            raise InputError(f"errors must be a whole number, 0 or more, not {self.errors}")

    def fit(self, message: str | Sequence[int]) -> DecodingEvidence:
        """p(t | M).

        Parameters
        ----------
        message : str or sequence of int
            The received bits t, such as "0011110011".

        Returns
        -------
        DecodingEvidence
        """
        bits = _bits(message)
        if max(*self.symbols, self.errors) > len(bits):
            raise InputError(f"the symbols and errors must fit into the {len(bits)} bits")
        target, ways = int(bits, 2), Counter({0: 1})
        for length in self.symbols:
            runs = [(2**length - 1) << start for start in range(len(bits) - length + 1)]
            before, ways = ways, Counter()
            for run in runs:
                for sent, count in before.items():
                    # A one where the message has a zero costs a flip, whatever is added later.
                    if ((sent | run) & ~target).bit_count() <= self.errors:
                        ways[sent | run] += count
        matching = sum(n for sent, n in ways.items() if (sent ^ target).bit_count() == self.errors)
        placements = prod(len(bits) - length + 1 for length in self.symbols)
        return DecodingEvidence(self, bits, matching, placements * comb(len(bits), self.errors))


@dataclass(frozen=True)
class DecodingEvidence:
    """p(t | M) = matching/total, over equally likely transmissions. Made by `Decoding.fit`.

    Attributes
    ----------
    model : Decoding
    message : str
    matching, total : int
        The transmissions that give the `message`, and all that the model can send.

    Examples
    --------
    There are three places and four flips. One flip of 1100 or of 0110 gives the message.

    >>> from bayestwin import analytic
    >>> found = analytic.Decoding(symbols=[2], errors=1).fit("0100")
    >>> found.matching, found.total
    (2, 12)
    """

    model: Decoding
    message: str
    matching: int
    total: int

    description = "An exact count"

    @property
    def evidence(self) -> Fraction:
        """p(t | M) = matching/total."""
        return Fraction(self.matching, self.total)

    @property
    def log_evidence(self) -> float:
        """log p(t | M), which is −inf if the model cannot send the message."""
        return log(self.matching) - log(self.total) if self.matching else -inf

    @property
    def math(self) -> tuple[str, ...]:
        """The model as lines of LaTeX."""
        size, lengths = len(self.message), r",\ ".join(map(str, self.model.symbols))
        return (
            rf"s_k \sim \mathrm{{Uniform}}\{{0,\ \ldots,\ {size} - \ell_k\}}",
            rf"\ell = ({lengths}),\quad \epsilon = {self.model.errors}",
            rf"t = \mathrm{{flip}}_\epsilon(\mathrm{{runs}}(s,\ \ell)) = \text{{{self.message}}}",
        )


def decodings(
    message: str | Sequence[int],
    dictionary: Iterable[int],
    *,
    max_symbols: int = 6,
    max_errors: int = 2,
) -> list[DecodingEvidence]:
    """Every decoding M with p(t | M) > 0, in order of falling evidence.

    Parameters
    ----------
    message : str or sequence of int
        The received bits t, such as "0011110011".
    dictionary : iterable of int
        The lengths that a run may have.
    max_symbols, max_errors : int
        The most runs and flipped bits in one decoding.

    Returns
    -------
    list of DecodingEvidence

    Examples
    --------
    One run of two has the evidence 1/3. A second run of one must fall within it: 1/3 · 2/4.

    >>> from bayestwin import analytic
    >>> found = analytic.decodings("0110", [1, 2], max_symbols=2, max_errors=0)
    >>> [(each.model.symbols, str(each.evidence)) for each in found[:2]]
    [((2,), '1/3'), ((2, 1), '1/6')]
    """
    bits = _bits(message)
    lengths = sorted(
        {n for n in _lengths("dictionary", dictionary) if n <= len(bits)}, reverse=True
    )
    if max_symbols < 1 or max_errors < 0:
        raise InputError("max_symbols must be at least 1, and max_errors at least 0")
    flips = range(min(max_errors, len(bits)) + 1)
    if comb(len(lengths) + max_symbols, max_symbols) * len(flips) > MAX_DECODINGS:
        raise InputError(f"that makes over {MAX_DECODINGS:,} decodings; lower max_symbols")
    found = [
        Decoding(symbols=symbols, errors=errors).fit(bits)
        for count in range(1, max_symbols + 1)
        for symbols in combinations_with_replacement(lengths, count)
        for errors in flips
    ]
    return sorted((each for each in found if each.matching), key=lambda each: -each.evidence)


def _lengths(name: str, given: Iterable[int]) -> tuple[int, ...]:
    lengths = tuple(given)
    if not all(isinstance(length, Integral) and length > 0 for length in lengths):
        raise InputError(f"{name} must hold the lengths of runs, as positive whole numbers")
    return tuple(map(int, lengths))


def _bits(message: str | Sequence[int]) -> str:
    if not all(bit in ("0", "1", 0, 1) for bit in message):
        raise InputError("the message must hold only 0 and 1")
    if not 1 <= len(message) <= MAX_BITS:
        raise InputError(f"the message must have 1 to {MAX_BITS} bits, not {len(message)}")
    return "".join(str(int(bit)) for bit in message)
