"""The exact covariance of scores, where the graph can be factorized."""

from duelrank.arrays.compiled import Floats, Ints
from duelrank.solve.groups import Groups
from duelrank.solve.linear.banded import Banded, Levels
from duelrank.solve.linear.laplacian import Laplacian


class Direct:
    """The covariance of scores about their group's mean, before dispersion and features."""

    def __init__(
        self, system: Laplacian, noise: Laplacian | None, groups: Groups, levels: Levels
    ) -> None:
        self._groups, self._step = groups, 0.0
        if noise is not None:
            # R⁻¹·N·R⁻¹ is minus the derivative of (R + εN)⁻¹, which an imaginary ε gives exactly.
            self._step = 1e-20 / (noise.diagonal / system.diagonal)[groups.active].max()
            weight, ridge, diagonal = (
                getattr(system, part) + 1j * self._step * getattr(noise, part)
                for part in ("at_a", "ridge", "diagonal")
            )
            system = Laplacian(system.a, system.b, weight, weight, ridge, diagonal)
        self._factors = Banded(system, groups, levels)
        with_mean = self._read(self._factors.solve(1 / groups.own_size))
        plain = self._read(self._factors.inverse_diagonal())
        self.variance: Floats = plain - 2 * with_mean + groups.means(with_mean)

    def multiply(self, contrasts: Floats) -> Floats:
        """The covariance times (n, s) columns that sum to zero in each group."""
        return self._groups.center(self._read(self._factors.solve(contrasts)))

    def refine(self, items: Ints, offset: Floats) -> None:
        """Nothing to do: every variance is exact."""

    def known(self, shape: int) -> None:
        """Nothing carries over to the next fit."""

    def _read(self, values: Floats) -> Floats:
        return -values.imag / self._step if self._step else values
