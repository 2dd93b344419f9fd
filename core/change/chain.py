"""From two aligned images to change magnitude: the paper's chain, and the robust default built on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..feedback import SILENT, Feedback
from ..filters import masked_blur
from . import fuzzy, prepare
from .bayes import mixed
from .mad import Alteration
from .prepare import Impulses, Logarithm, Scaling, thinned

MAD_SHARE = 0.7
NEAR_BLUR, WIDE_BLUR, WIDE_SHARE = 0.5, 3.0, 0.3
Step = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Evidence:
    magnitude: Tensor
    posteriors: list[Tensor] | None  # for each date, if there were samples


class Chain:
    """Everything that is measured once for a pair. Radar images are given as intensity."""

    def __init__(
        self,
        dates: Sequence[Tensor],
        valid: Tensor,
        settings: fuzzy.Settings,
        robust: bool = True,
        radar: bool = False,
        feedback: Feedback = SILENT,
    ) -> None:
        """`dates` and `valid` are a sample of the scene."""
        self.halo = settings.halo + prepare.HALO + round(2.5 * WIDE_BLUR)
        self.tables: list[Tensor] | None = None  # P(class | cluster) for each date, once samples are known
        self._steps: list[list[Step]] = [[], []]
        self._alteration: Alteration | None = None
        images = list(dates)

        def add_step(fit: Callable[[Tensor], Step]) -> None:
            for date, steps in enumerate(self._steps):
                steps.append(fit(images[date]))
                images[date] = steps[-1](images[date], valid)
                feedback.check()

        if radar:
            add_step(lambda image: Logarithm.fit(image, valid))
        elif robust:
            add_step(lambda image: Impulses.fit(image, valid))
        if not (radar and robust):
            add_step(lambda image: Scaling.fit(image, valid, each_band=robust))
        distance = None
        if robust:
            blur = prepare.RADAR_BLUR if radar else max(prepare.blur_for(image, valid) for image in images)
            add_step(lambda _: lambda image, valid: masked_blur(image, valid, blur))
            before, after = (thinned(image, valid, 20_000) for image in images)
            self._alteration = Alteration.fit(before, after, same_gain=radar)
            *images, distance = self._alteration.compare(*images)
            self._clusterings = [fuzzy.fit(images, [valid, valid], settings, feedback)] * 2
        else:
            self._clusterings = [fuzzy.fit([image], [valid], settings, feedback) for image in images]
        self.sample = images, distance

    @property
    def least_change(self) -> float:
        """Smaller magnitudes are never change, however quiet the rest of the scene."""
        return 1.0 if self._alteration else 0.05

    def prepared(self, dates: Sequence[Tensor], valid: Tensor) -> tuple[list[Tensor], Tensor | None]:
        """The images to cluster, and IR-MAD's distance."""
        images = list(dates)
        for date, steps in enumerate(self._steps):
            for step in steps:
                images[date] = step(images[date], valid)
        if self._alteration is None:
            return images, None
        *images, distance = self._alteration.compare(*images)
        return images, distance

    def memberships(self, images: list[Tensor], date: int) -> Tensor:
        return self._clusterings[date].memberships(images[date])

    def evidence(self, images: list[Tensor], distance: Tensor | None, valid: Tensor) -> Evidence:
        # Without samples the centres stand in for the classes: each date is rebuilt from its memberships.
        tables = self.tables or [clustering.centres.T for clustering in self._clusterings]
        vectors = [mixed(table, self.memberships(images, date)) for date, table in enumerate(tables)]
        magnitude = (vectors[0] - vectors[1]).square_().sum(0).sqrt_()
        if distance is not None:
            fused = torch.lerp(magnitude.add_(1e-6).log_(), (distance + 1e-6).log_(), MAD_SHARE).exp_()
            magnitude = masked_blur(fused, valid, NEAR_BLUR).lerp_(masked_blur(fused, valid, WIDE_BLUR), WIDE_SHARE)
        return Evidence(magnitude * valid, vectors if self.tables else None)
