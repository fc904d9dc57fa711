"""How much more each item's places vary than Plackett-Luce expects.

Real orders have other noise: one model suits some tasks, and one task spreads all models out. The
sandwich allows for that, with each order's gradient in its middle. With few orders an item's own
figure is noisy, so it is drawn towards the common one.
"""

from dataclasses import replace

import numpy as np

from duelrank.arrays.compiled import Floats, dot, ramp
from duelrank.certainty.clusters import EVIDENCE, moderated, normal_score
from duelrank.certainty.joint import JointSampling
from duelrank.models.orders import Curvature, Orders
from duelrank.solve.groups import sum_by
from duelrank.solve.joint.contests import Contests

# Of a variance. Errors are promised to within 5%, so less than the first is left alone.
MATTERS = (0.10, 0.15)
DUEL = 0.2  # about the information in one


def misfit(contests: Contests, eta: Floats, sampling: JointSampling | None) -> Floats | None:
    """(n,) factors on the noise in each item's gradient; None for all ones."""
    design, count = contests.design, contests.count
    slope, bend, *curvature = Orders(contests.marks).of_one(eta)
    by_row = (
        bend,
        slope**2,
        (slope**2 - bend) ** 2,
        bend**2,
        DUEL * (contests.won + contests.lost > 0),
    )
    by_member = np.repeat(np.stack(by_row, axis=1) * count[:, None], design.stop - design.start, 0)
    information, squares, scatter, own, duels = sum_by(design.members, by_member, contests.n).T
    if sampling and sampling.dense:
        squares = information * _together(contests, slope, Curvature(*curvature), sampling)
    expected = np.maximum(
        information - own / (information + duels + 1e-300), 0
    )  # The fit took some.
    if (total := float(expected.sum())) < 1:
        return None
    # A long tail makes an item's scatter small just where its squares are, so take the typical one.
    seen, noise = squares - expected, information * scatter.sum() / information.sum() + 1e-300
    pooled, played = float(seen.sum()) / total, int(np.count_nonzero(information))
    excess = moderated(pooled, seen, expected, noise)[0]
    unlike = normal_score(
        float(np.sum((seen - pooled * expected) ** 2 / noise)) / played, 2 / played
    )
    sure = ramp(max(abs(seen.sum()) / np.sqrt(noise.sum()), unlike), *EVIDENCE)
    excess = np.where(
        excess > 0, excess, sure * np.maximum(excess, -0.9)
    )  # It narrows only if sure.
    if not (matters := ramp(float(np.sqrt(dot(expected, excess**2) / total)), *MATTERS)):
        return None
    return np.asarray(1 + matters * excess * information / (information + duels + 1e-300))


def _together(contests: Contests, slope: Floats, one: Curvature, sampling: JointSampling) -> Floats:
    """Each score's variance by the whole sandwich over the model's, as items also err together."""
    from scipy.sparse import csr_array

    hessian, groups, count = sampling.hessian, sampling.groups, contests.count
    design, played = hessian.design, np.flatnonzero(groups.active)
    response = sampling.solve(sampling.readout.transposed(groups.contrasts(played)))
    response[: hessian.k] = 0
    values = np.repeat(slope * np.sqrt(count), design.stop - design.start)
    bounds = np.append(design.start[contests.opens], len(values))
    gradients = csr_array(
        (values, design.members + hessian.k, bounds), (len(bounds) - 1, len(response))
    )
    moved, model = gradients @ response, Curvature(one.weight * count, one.share, one.alone * count)
    of_orders = replace(hessian, curvature=model, ridge=0 * hessian.ridge, springs=None)
    ratio = np.zeros(contests.n)
    ratio[played] = dot(moved, moved) / (dot(response, of_orders(response)) + 1e-300)
    return ratio
