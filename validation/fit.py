"""An engine's draws, in the terms of the reference that judges them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from bayestwin.density.fits import in_model_order
from bayestwin.density.matching import by_variable, parameters_of, to_matrix, to_values
from bayestwin.engines.callables import divergences_of
from bayestwin.errors import InputError
from bayestwin.reference import Reference
from bayestwin.results.records import Check
from bayestwin.results.verdict import Verdict
from bayestwin.validation.checks.diagnostics import check_diagnostics, dependent_chains
from bayestwin.validation.checks.draws_test import DrawsTest
from bayestwin.validation.checks.fixed_values import wrong_value
from bayestwin.validation.checks.independent import IndependentDraws
from bayestwin.validation.checks.stages import Assessment, Batch
from bayestwin.validation.draws_files import to_netcdf
from bayestwin.validation.references.columns import columns_of
from bayestwin.validation.references.distribution import GivenDistribution

# A chain may rightly never leave a discrete value that has this much of the probability.
_NEARLY_CERTAIN = 0.98


@dataclass(frozen=True)
class Fit:
    """Draws, and the same as an array (chain, draw, parameter) in the reference's terms.

    The variables that are `left_out` are not judged.
    """

    tree: xr.DataTree
    reference: Reference | None
    mapping: Mapping[str, str]
    seconds: float | None = None
    left_out: frozenset[str] = frozenset()

    @cached_property
    def posterior(self) -> xr.Dataset:
        dims = self.reference.dims if self.reference else {}
        return in_model_order(self.tree["posterior"].to_dataset(), dims)

    @cached_property
    def lacking(self) -> list[str]:
        """The reference's Deterministics that the draws do not hold."""
        optional = self.reference.deterministics if self.reference else ()
        held = by_variable(map(str, (*self.posterior, *self.mapping))).keys()
        # Names match in any case, but the draws of sigma are not those of Sigma beside it.
        unclaimed = held - by_variable(self.reference.entries if self.reference else ()).keys()
        loosely = {name.lower() for name in unclaimed}
        wanted = (name for name in optional if name not in self.left_out)
        return [name for name in wanted if name not in held and name.lower() not in loosely]

    @cached_property
    def judged(self) -> Reference | None:
        """The reference, without what is left out, and what the draws may lack and do."""
        return self._narrowed(self.reference) if self.reference else None

    @cached_property
    def parameters(self) -> list[str]:
        known = (self.judged and self.judged.parameters) or self._entries
        return [name for name in known if name.partition("[")[0] not in self.left_out]

    @cached_property
    def scored(self) -> list[str]:
        """What the reference has conditional scores of."""
        scores = self.reference and self.reference.conditional_scores
        with np.errstate(all="ignore"):
            return list(scores(self._variables(slice(2)))) if scores else []

    @cached_property
    def matrix(self) -> np.ndarray:
        entries = self.judged.entries if self.judged else ()
        matrix = columns_of(self.posterior, self.parameters, entries, self._own_mapping)
        if not matrix.size:
            raise InputError("there are no draws")
        if len(bad := np.argwhere(~np.isfinite(matrix))):
            chain, draw, column = bad[0]
            raise FloatingPointError(
                f"{self.parameters[column]} is {matrix[chain, draw, column]} in chain {chain}, "
                f"draw {draw} (counting from 0); {len(bad):,} values are not finite"
            )
        return matrix

    def assessed(self, test: DrawsTest) -> Assessment:
        judged, mapping = self.judged, self._own_mapping
        if judged and (wrong := wrong_value(self.posterior, judged, mapping, self.left_out)):
            return test.impossible(wrong)
        if self._independent:
            test = replace(test, measure=self._independent.precision)
        warning = None if test.particles or self._independent else self.dependence
        # A reference that is run afresh at each stage is not the case's own.
        own = judged if test.reference is self.reference else None
        test = replace(test, reference=own or self._narrowed(test.reference))
        return test.assess(self.matrix, warning=warning, variables=self._variables)

    @cached_property
    def dependence(self) -> str | None:
        return self._dependent[1] if self._dependent else None

    def batch(self, seed: int | None) -> Batch:
        return Batch(self, seed, *self.matrix.shape[:2])

    def diagnostics(self, engine: str, tolerance: float) -> Check:
        if self._independent:
            found = self._independent.diagnostics(engine, self.seconds)
            notes = self.tree.attrs.get("warnings", ())
            return replace(found, message="; ".join([found.message, *notes]))
        return check_diagnostics(
            *self._moving,
            engine=engine,
            tolerance=tolerance,
            diverging=divergences_of(self.tree),
            seconds=self.seconds,
        )

    def to_keep(self) -> bytes:
        groups = {"posterior": self.posterior.drop_attrs()}
        if (diverging := divergences_of(self.tree)) is not None:
            groups["sample_stats"] = xr.Dataset({"diverging": (("chain", "draw"), diverging)})
        return to_netcdf(xr.DataTree.from_dict(groups))

    @cached_property
    def _independent(self) -> IndependentDraws | None:
        """If the fit says so of its draws. Sets of them that share a seed are not."""
        if not self.tree.attrs.get("independent"):
            return None
        is_copied = self._dependent and self._dependent[0] == "fail"
        return None if is_copied else IndependentDraws.of(self.matrix)

    @cached_property
    def _dependent(self) -> tuple[Verdict, str] | None:
        return dependent_chains(*self._moving)

    def _narrowed(self, reference: Reference) -> Reference:
        omitted = self.left_out.union(self.lacking)
        return reference.without(omitted) if omitted else reference

    @cached_property
    def _own_mapping(self) -> dict[str, str]:
        kept = (key for key in self.mapping if key.partition("[")[0] not in self.left_out)
        return {key: self.mapping[key] for key in kept}

    @cached_property
    def _entries(self) -> list[str]:
        """Those that are left out too, since conditional scores are given all of them."""
        known = (self.reference and self.reference.entries) or parameters_of(self.posterior)
        stems = ((name, name.partition("[")[0]) for name in known)
        return [name for name, stem in stems if stem not in self.lacking and stem[-2:] != "__"]

    def _variables(self, at: slice) -> dict[str, np.ndarray]:
        own = {*self._entries, *by_variable(self._entries)}
        mapping = {key: text for key, text in self.mapping.items() if key in own}
        matrix = to_matrix(self.posterior.isel(draw=at), self._entries, mapping, in_order=True)
        return to_values(matrix, self._entries)

    @cached_property
    def _moving(self) -> tuple[np.ndarray, list[str]]:
        """The draws for diagnostics, without the parameters that right draws leave constant."""
        constant = np.flatnonzero((np.ptp(self.matrix, axis=1) == 0).any(axis=0)).tolist()
        excused = [at for at in constant if self._may_be_constant(at)]
        if len(excused) in (0, len(self.parameters)):
            return self.matrix, self.parameters
        return np.delete(self.matrix, excused, -1), np.delete(self.parameters, excused).tolist()

    def _may_be_constant(self, column: int) -> bool:
        reference, x = self.reference, self.matrix[..., column]
        if reference and reference.marginals:
            pmf = GivenDistribution.of(reference.marginals[self.parameters[column]]).pmf
            return bool(pmf and pmf(x[np.ptp(x, axis=1) == 0, 0]).min() > _NEARLY_CERTAIN)
        # Without a reference, one value in all chains is taken for a correlation's diagonal.
        return self.parameters[column] in reference.constants if reference else not np.ptp(x)
