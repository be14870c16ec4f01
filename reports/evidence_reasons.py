"""Why an evidence is not reliable, and how it was found, in words."""

from collections.abc import Sequence
from math import lgamma

from bayestwin.results.evidence import Reason, ReasonCode

_MORE = "Raise `particles`"
_NON_CENTRED = "write group effects and coefficients in non-centred form"
_HEAVY = "have a Pareto k of {pareto_k:.2f}, over the {limit} allowed, so the error is understated"
_SENTENCES: dict[ReasonCode, str] = {
    "runs_disagree": (
        "Independent SMC runs disagree, from {lowest:.3f} to {highest:.3f}, so some may have "
        f"missed a mode. {_MORE}."
    ),
    "large_error": f"The standard error is {{se:.2g}} nats, over the {{limit}} allowed. {_MORE}.",
    "precision_not_reached": (
        "The standard error is {se:.2g} nats, and `precision` asks for {precision:.2g}, which more "
        "runs would not reach. Ask for less, or raise `particles` if the method is SMC."
    ),
    "reference_not_converged": (
        "The chains were still spreading or drifting when the fit of the reference ended. Check "
        f"that the posterior is proper, and {_NON_CENTRED}."
    ),
    "modes_not_exhausted": (
        "The posterior may have more modes than the {modes} that were added up: {chains} of the "
        "chains from scattered starts ended where no other did. Order any components that can swap "
        "labels, and fix any signs that can flip."
    ),
    "missed_mode": (
        "The posterior has a mode that no particle reached. It differs most in {name}, and its log "
        "density is {rise:+.1f} from the highest that they found."
    ),
    "rough_density": "SMC may have missed a mode, as {cause}.",
    "particles_not_settled": (
        "In {unsettled} of {runs} SMC runs the final particles do not follow the posterior. "
        f"{_MORE}, or reparameterise the model."
    ),
    "heavy_weights": f"The importance weights of SMC {_HEAVY}. {_MORE}, or {_NON_CENTRED}.",
    "prior_underflow": (
        "{share:.1%} of the prior draws underflow or overflow, and the posterior extends to such "
        "values. Use a less diffuse prior."
    ),
    "prior_not_normalised": (
        "The prior's density does not integrate to 1 (the log of its integral is {log_total:.3f} ± "
        "{se:.2g}), or does not match its draws. Give every prior a normalised logp."
    ),
    "custom_prior": "The value is not known to be an evidence, as {cause}.",
    "automatic_priors": (
        "Bambi gave {names} another prior here than in a model that shares it. With the same prior "
        "in both, this model's log Bayes factor would change by {change:+.2f} nats. Set the prior "
        "of {names} yourself, alike in every model, by Bambi's argument priors."
    ),
    "check_failed": (
        "The independent check could not be made ({error}), so nothing confirms the estimate. "
        "Sample the model in another way, and pass the draws as `fit`."
    ),
    "check_disagrees": (
        "SMC gives {estimate:.3f} ± {se:.2g}, but separate chains give {check:.3f} ± "
        "{check_se:.2g}."
    ),
    "check_large_error": (
        "The estimate from separate chains has a standard error of {se:.2g} nats, over the "
        "{limit} allowed, so it cannot confirm SMC. Pass a longer run as `fit`."
    ),
    "check_heavy_weights": (
        f"The importance weights of the chains {_HEAVY}. Use more draws, or {_NON_CENTRED}."
    ),
    "chains_not_mixed": (
        "The chains have not mixed: R-hat is {rhat:.2f}, over the {limit} allowed. Run them for "
        f"longer, or {_NON_CENTRED}."
    ),
    "divergences": (
        "The chains diverged in {share:.1%} of their draws, and may have missed a narrow part of "
        f"the posterior. If that is a funnel, {_NON_CENTRED}."
    ),
    "draws_do_not_match": (
        "The chains' draws do not follow this model's posterior: the bridge and importance "
        "sampling differ by {gap:.2g} nats. Check that the draws are of this model and these data, "
        "and have converged."
    ),
}
_SMC_IS_LOWER = f" SMC may have missed a mode. {_MORE}."
_CHAINS_ARE_LOWER = (
    " The chains may have missed a mode or the neck of a funnel. Order any components that can "
    f"swap labels, and {_NON_CENTRED}."
)


def sentence(reason: Reason) -> str:
    figures = reason.figures
    text = _SENTENCES[reason.code].format(**figures)
    if reason.code == "check_disagrees":
        is_lower = float(figures["estimate"]) < float(figures["check"])
        text += _SMC_IS_LOWER if is_lower else _CHAINS_ARE_LOWER
    return text


def labels_note(count: int, names: Sequence[str]) -> str:
    return (
        f"The {count} components of {', '.join(names)} can swap labels. One order was integrated, "
        f"and log {count}! = {lgamma(count + 1):.3f} was added for the others."
    )


def scouts_note(chains: int, modes: int) -> str:
    """A mode that draws the share s of the starts is missed with probability (1 − s)^chains."""
    return (
        f"SMC started from a reference fitted to the posterior. {chains} chains from scattered "
        f"starts found {modes} mode{'s' * (modes != 1)}. A mode that attracts "
        f"{1 - 0.01 ** (1 / chains):.0%} of such starts is missed once in 100 times."
    )


def improper_note(names: Sequence[str]) -> str:
    return (
        f"All the models have the same improper prior on {', '.join(names)}, so no model has an "
        "evidence. The Bayes factors hold if these names mean the same in each model."
    )
