"""Text and mathematics that LaTeX prints and never obeys."""

import re
import unicodedata

from bayestwin.reports.text import one_line

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωϵϕΓΔΘΛΞΠΣΥΦΨΩ",
        """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
        tau upsilon varphi chi psi omega epsilon phi Gamma Delta Theta Lambda Xi Pi Sigma Upsilon
        Phi Psi Omega""".split(),  # noqa: SIM905
        strict=True,
    )
)
_SIGNS = dict(
    zip(
        "±×·≤≥≠≈∼∝∞∈∑∏∫→←∣‖√✓◇▲⊤∂ℓ∇",
        """pm times cdot le ge ne approx sim propto infty in sum prod int to leftarrow mid Vert surd
        checkmark diamond blacktriangle top partial ell nabla""".split(),  # noqa: SIM905
        strict=True,
    )
)
_REPLACED = {
    **{sign: rf"\{sign}" for sign in "#$%&_{}"},
    **{sign: rf"\ensuremath{{\{name}}}" for sign, name in (_GREEK | _SIGNS).items()},
    # Alone in braces, these join no neighbour in a ligature and begin no optional argument.
    **{sign: f"{{{sign}}}" for sign in "[]*<>"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    "−": r"\ensuremath{-}",
    "✗": r"\ensuremath{\times}",
    "µ": r"\ensuremath{\mu}",
    "…": r"\dots{}",
}
# What pdfLaTeX's T1 fonts have beyond ASCII.
_IN_FONT = re.compile("[ -~¡-¬®-ÿĀ-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-ž–—‘’“”€]")
_LONGEST_WORD = 14

_COMMANDS = {
    *_GREEK.values(),
    *_SIGNS.values(),
    *"""bar big Big bigl bigr boldsymbol cdots circ cos det dots dfrac ell exp frac geq hat langle
    ldots left leq ln log lvert mathbb mathbf mathcal mathit mathrm mathsf max min neq odot
    operatorname otimes overline perp qquad quad rangle right rightarrow rvert sin sqrt textstyle
    tfrac tilde vert vdots widehat lVert rVert mapsto tan tanh vartheta text textrm texttt
    textbackslash textasciicircum textasciitilde backslash lbrace rbrace limits""".split(),  # noqa: SIM905
}
_MATRIX = re.compile(r"\\begin\{([pb]matrix|cases|aligned)\}(.*?)\\end\{\1\}")


def escape(text: str) -> str:
    """One line of text. A long word may break, so that it stays inside its column."""
    return " ".join(map(_word, unicodedata.normalize("NFC", one_line(text)).split(" ")))


def _word(word: str) -> str:
    # A high penalty keeps a word whole wherever it fits on a line.
    signs = list(map(_character, word))
    # TeX can already break a word of prose after its hyphens.
    longest = max(map(len, re.split(r"(?<=[a-z]{3})-(?=[a-z]{3})", word)))
    is_long = longest > _LONGEST_WORD or any("unicodechar" in sign for sign in signs)
    return re.sub(r"([-,'])(?=\1)", r"\1{}", (r"\brk{}" if is_long else "").join(signs))


def _character(sign: str) -> str:
    if sign in _REPLACED:
        return _REPLACED[sign]
    if _IN_FONT.fullmatch(sign):
        return sign
    kind, _, plain = unicodedata.decomposition(sign).partition(" ")
    if kind in ("<super>", "<sub>") and " " not in plain:
        return rf"\text{kind[1:-1]}script{{{_character(chr(int(plain, 16)))}}}"
    return rf"\unicodechar{{{ord(sign):04X}}}"


def is_mathematics(line: str) -> bool:
    """Whether the line is whole, and uses only commands that print a symbol."""
    if not (line.isascii() and line.isprintable()) or "^^" in line:
        return False
    line = _MATRIX.sub(lambda found: re.sub(r"\\\\|(?<!\\)&", " ", found[2]), line)
    depth, commands = 0, []
    for token in re.findall(r"\\[A-Za-z]+|\\.?|[{}$%#&]", line):
        depth += (token == "{") - (token == "}")
        if token[1:].isalpha():
            commands.append(token[1:])
        elif depth < 0 or not re.fullmatch(r"[{}]|\\[ ,;:!{}_%#$&|]", token):
            return False
    is_whole = depth == 0 and commands.count("left") == commands.count("right")
    return is_whole and _COMMANDS.issuperset(commands)
