"""The rules that the planner may use. Each is one file, and one entry here."""

from bayestwin.derivation.rules.chain import Chain
from bayestwin.derivation.rules.discrete import Discrete
from bayestwin.derivation.rules.gaussian import GaussianRule
from bayestwin.derivation.rules.independent import Independent
from bayestwin.derivation.rules.latent import Latent
from bayestwin.derivation.rules.rule import Rule

RULES: list[type[Rule]] = [GaussianRule, Independent, Discrete, Chain, Latent]
