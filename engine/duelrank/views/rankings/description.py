"""The part of a ranking document that says how it was fitted."""

import math
from contextlib import suppress
from typing import Any

from duelrank.certainty.probed import Unsolved
from duelrank.options import POINTS, YEAR
from duelrank.solve.estimate import Fit
from duelrank.solve.joint.method import JointMle
from duelrank.solve.joint.objective import Joint
from duelrank.solve.joint.readout import SIZE, TIE
from duelrank.views.audits.audit import Audit
from duelrank.views.forecaster import Forecaster
from duelrank.views.rankings.table import Table
from duelrank.views.selection import Selection

EXTRA_MEMBER = "extra member"  # among the effects


def describe(
    selection: Selection, fit: Fit | None, forecaster: Forecaster, table: Table, audit: Audit | None
) -> dict[str, Any]:
    options, errors = selection.options, table.errors
    extras = fit.equations.extras if fit and isinstance(fit.equations, Joint) else ()
    model = fit.method.model if fit and isinstance(fit.method, JointMle) else None

    def estimate(value: float, place: int) -> dict[str, float | None]:
        with suppress(Unsolved):
            return {"value": value, "se": float(errors.effects[place]) if errors else None}
        return {"value": value, "se": None}

    names, ties, drift, margins = selection.features, None, None, None
    effects = {name: estimate(v, names.index(name)) for name, v in forecaster.effects.items()}
    if forecaster.extra is not None:
        effects[EXTRA_MEMBER] = estimate(forecaster.extra, len(names) + extras.index(SIZE))
    if forecaster.log_tie is not None:
        ties = estimate(forecaster.log_tie, len(names) + extras.index(TIE))
    if model and model.timeline:
        points = POINTS * math.sqrt(model.drift * YEAR)
        drift = {"points": round(points, 9), "newcomers": -POINTS * forecaster.debut}
    if model and options.margins:
        worth = 4 * model.margins.information / model.link.steepness**2 if model.margins else 0.0
        margins = {"games": worth}
    unfitted = options.prior if isinstance(options.prior, float) else 1.0
    return {
        "method": options.method,
        "link": options.link if isinstance(options.link, str) else "custom",
        "prior": float(fit.prior.ridge if fit else unfitted),
        "virtual_ties": float(fit.prior.ties if fit else 0),
        "converged": fit.converged if fit else True,
        "iterations": fit.steps if fit else 0,
        "effects": effects,
        "ties": ties,
        "margins": margins,
        "drift": drift,
        "dependence": audit.dependence.correlations if audit else {},
        "reliability": table.reliability,
    }
