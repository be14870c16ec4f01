"""The items of two reporting guidelines, in our own words, and where an audit answers each."""

from dataclasses import dataclass
from typing import Literal

from bayestwin.results.audit import AuditResult

type State = Literal["answered", "author", "missing", "not needed"]


@dataclass(frozen=True)
class Answer:
    label: str
    item: str
    state: State
    where: str


# The label in the guideline, the item, the part that answers it (None if only the author can), and
# where that is.
type _Row = tuple[str, str, str | None, str]

_BARG: tuple[_Row, ...] = (
    ("Preamble A", "Why the analysis is Bayesian", None, ""),
    ("Preamble B", "What the analysis is for", None, ""),
    ("1.A", "What the variables of the data mean", None, "Section 1 summarises them."),
    ("1.B", "The likelihood and what its parameters mean", None, "Section 1 writes them out."),
    ("1.C", "Why these priors were chosen", None, "Section 1 writes them out."),
    ("1.D", "The model as formulas or code", "specification", "Section 1"),
    ("1.E", "What data the priors imply", "prior_predictive", "Section 2"),
    ("2.A", "The software", "always", "Section 8"),
    ("2.B", "Convergence, for each quantity", "diagnostics", "Sections 3 and 4"),
    ("2.C", "The effective sample size of each quantity", "diagnostics", "Section 4"),
    ("2.D", "The error of any method other than MCMC", "derivation", "Sections 1 and 4"),
    ("3.A", "Whether the posterior mimics the data", "posterior_predictive", "Section 5"),
    ("3.B", "Estimates and intervals, and their kind", "posterior", "Section 4"),
    ("3.C", "Bayes factors, and probabilities over a range of priors", "evidence", "Section 7"),
    ("4.A", "Why a decision is needed", None, ""),
    ("4.B", "What each wrong decision would cost", None, ""),
    ("4.C", "Which effects are too small to matter", None, ""),
    (
        "4.D",
        "The probability at which a model is accepted",
        None,
        "Section 7 has the prior needed for 95%.",
    ),
    ("4.E", "Estimates beside any decision", "posterior", "Section 4"),
    ("5.A", "Whether other broad priors change the answer", "sensitivity", "Section 6"),
    ("5.B", "Whether other informed priors change it", None, "Section 6 helps."),
    ("5.C", "Whether default priors suit this problem", None, "Sections 2 and 6 help."),
    ("5.D", "How the Bayes factor depends on the priors", "curves", "Section 6"),
    ("5.E", "Whether a decision survives other priors", None, "Section 6 shows where it turns."),
    ("6.A", "What to install", "always", "Section 8"),
    ("6.B", "The versions of the software", "always", "Section 8"),
    ("6.C", "The whole script and the data", None, "Section 8 has a hash of the data."),
    ("6.D", "Comments that let a person read the script", None, ""),
    ("6.E", "Every step from the data to the results", None, "Section 8 covers this audit."),
    ("6.F", "Public access to the files", None, ""),
    ("6.G", "The draws, where they are slow to make", None, ""),
    ("6.H", "The seeds", "always", "Section 8"),
)
_WAMBS: tuple[_Row, ...] = (
    ("1", "The priors are understood", None, "Sections 1 and 2 show them."),
    ("2", "The chains converge", "diagnostics", "Sections 3 and 4, by R-hat and not by eye"),
    ("3", "A longer run would give the same answer", "reference", "Section 3, against a reference"),
    ("4", "There are enough draws for a smooth histogram", "posterior", "Section 4"),
    ("5", "Autocorrelation leaves enough information", "diagnostics", "Section 4, as the ESS"),
    ("6", "The posterior makes sense in its field", None, "Section 4 shows it."),
    ("7", "Other priors on the variances give the same answer", "sensitivity", "Section 6"),
    ("8", "Vaguer priors give the same answer", "sensitivity", "Section 6, for small changes"),
    ("9", "The results are stable under a sensitivity analysis", "sensitivity", "Section 6"),
    ("10", "The results are read and reported in Bayesian terms", None, ""),
)
# The report helps the author with these items only if it compares models.
_OF_COMPARISONS = ("4.D", "5.E")


def items(result: AuditResult) -> dict[str, list[Answer]]:
    states = _states(result)

    def answer(label: str, item: str, part: str | None, where: str) -> Answer:
        state = "author" if part is None else states[part]
        if len(result.models) == 1 and label in _OF_COMPARISONS:
            where = ""
        said = {
            "answered": where,
            "author": f"Only the author can answer. {where}".strip(),
            "missing": f"Not answered: {where.partition(',')[0].lower()} could not give it.",
            "not needed": "Does not apply.",
        }
        return Answer(label, item, state, said[state])

    guidelines = {"BARG (Kruschke 2021)": _BARG, "WAMBS (Depaoli and van de Schoot 2017)": _WAMBS}
    return {title: [answer(*row) for row in rows] for title, rows in guidelines.items()}


def _states(result: AuditResult) -> dict[str, State]:
    """An item is answered only if it is answered for every model to which it applies."""
    models = result.models
    sampled = [m for m in models if not m.is_point]
    runs = [m.validation.cases[0].checks if m.validation else () for m in sampled]
    described = [m.description for m in models]
    varied = {
        name for c in result.curves if c.method == "refitted" for name in (c.model, c.against)
    }
    made = {
        "always": True,
        "specification": all(d and (d.source or d.variables[-1].definition) for d in described),
        "prior_predictive": all(m.prior_predictive for m in models),
        "diagnostics": all(m.posterior and m.validation for m in sampled),
        "reference": all(any(c.kind == "posterior" for c in checks) for checks in runs),
        "derivation": True,
        "posterior_predictive": all(m.posterior_predictive for m in models),
        "posterior": all(m.posterior for m in sampled),
        "evidence": result.evidence,
        "sensitivity": all(m.power_scaling or m.name in varied for m in sampled),
        "curves": any(curve.against for curve in result.curves),
    }
    states: dict[str, State] = {
        k: "answered" if is_made else "missing" for k, is_made in made.items()
    }
    if len(models) == 1:
        states["evidence"] = states["curves"] = "not needed"
    if not any(model.derivation for model in models):
        states["derivation"] = "not needed"
    return states
