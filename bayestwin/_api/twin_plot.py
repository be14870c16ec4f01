"""`DerivedTwin.plot`: choose the elements, read the draws, and draw."""

from collections import Counter
from typing import Any

from matplotlib.figure import Figure

from bayestwin.density.fits import in_model_order, names_in
from bayestwin.density.selection import VarNames
from bayestwin.derivation.twin.derived import DerivedTwin
from bayestwin.errors import InputError
from bayestwin.reports.frames import chosen_elements
from bayestwin.reports.plots import MOST_PANELS, marginals_figure
from bayestwin.validation.checks.plot_data import density_plot
from bayestwin.validation.references.columns import columns_of
from bayestwin.validation.references.distribution import GivenDistribution
from bayestwin.validation.supplied import supplied_draws

# As many panels as ArviZ draws by default.
_MOST_ASKED = 40
# A density is averaged over so many cells on either side, which leaves weighted draws 2% of noise.
_REACH = {True: 1, False: 3}


def plot_twin(twin: DerivedTwin, draws: Any, var_names: VarNames) -> Figure:
    if isinstance(draws, str) and draws in (*twin.result.shapes, *twin.result.posterior):
        raise InputError(f"the first argument is the draws; give {draws!r} as `var_names`")
    names = [name for name in chosen_elements(twin.entries, var_names) if name in twin.marginals]
    if not names:
        raise InputError("there is nothing to plot, as no chosen element varies")
    shown, columns = _spread(names, MOST_PANELS if var_names is None else _MOST_ASKED), {}
    if draws is not None:
        posterior = in_model_order(
            supplied_draws(draws, {})[0]["posterior"].to_dataset(), twin.dims
        )
        # A fit need not hold the Deterministics.
        lacking = set(twin.deterministics) - set(names_in(posterior)) if var_names is None else ()
        stems = {name.partition("[")[0] for name in shown}.difference(lacking)
        held, entries = (
            [name for name in some if name.partition("[")[0] in stems]
            for some in (shown, twin.entries)
        )
        matrix = columns_of(posterior, held, entries)
        columns = {name: matrix[..., at] for at, name in enumerate(held)}
    reach = _REACH[not twin.effective_size]
    plots = {
        name: plot
        for name in shown
        if (
            plot := density_plot(
                GivenDistribution.of(twin.marginals[name]), columns.get(name), reach
            )
        )
    }
    return marginals_figure(plots, twin.result, len(names))


def _spread(names: list[str], room: int) -> list[str]:
    """The first element of each variable comes before the second of any."""
    seen: Counter[str] = Counter()
    ranks = {}
    for name in names:
        seen[stem := name.partition("[")[0]] += 1
        ranks[name] = seen[stem]
    chosen = set(sorted(names, key=ranks.__getitem__)[:room])
    return sorted((name for name in names if name in chosen), key=lambda name: "[" in name)
