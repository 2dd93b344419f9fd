"""Feeding a GPU, which learns from examples far faster than one core can simulate them."""

import multiprocessing

import numpy as np
import torch
from torch import Tensor

from ...core.learning.loop import Lesson
from ...core.learning.patches import random_turn

STOCKED_BATCHES = 100


class _Worker:
    """A process that puts fresh examples on a tray of shared memory whenever the tray has been cleared."""

    def __init__(self, lesson: Lesson, batches: int, rng: np.random.Generator) -> None:
        self.lesson, self.batches, self.rng = lesson, batches, rng
        self.tray = [part.share_memory_() for part in self._examples()]
        fork = multiprocessing.get_context("fork")  # so that the workers share the training images
        self.full, self.cleared = fork.Semaphore(1), fork.Semaphore(0)
        self.process = fork.Process(target=self._work, daemon=True)
        self.process.start()

    def _examples(self) -> list[Tensor]:
        batches = [self.lesson.batch(self.rng) for _ in range(self.batches)]
        return [torch.cat(parts) for parts in zip(*batches, strict=True)]

    def _work(self) -> None:
        torch.set_num_threads(1)
        while True:
            examples = self._examples()
            self.cleared.acquire()
            for place, part in zip(self.tray, examples, strict=True):
                place.copy_(part)
            self.full.release()


class Stocked:
    """A lesson whose batches are drawn from a stock of its latest examples, so each may serve a few times."""

    def __init__(self, lesson: Lesson, count: int, workers: int, seed: int, device: torch.device) -> None:
        self.learner, self.losses, self.score, self.count = lesson.learner, lesson.losses, lesson.score, count
        rng = np.random.default_rng(seed)
        batches = max(1, count // (workers * len(lesson.batch(rng)[0])))
        self.workers = [_Worker(lesson, batches, own) for own in rng.spawn(workers)]
        tray = self.workers[0].tray
        self.room, self.made = STOCKED_BATCHES * count // len(tray[0]) * len(tray[0]), 0
        self.stock = [part.new_empty(self.room, *part.shape[1:], device=device) for part in tray]

    def batch(self, rng: np.random.Generator) -> list[Tensor]:
        for worker in self.workers:
            if not worker.process.is_alive():
                raise RuntimeError("A process that simulates examples has stopped.")
            if worker.full.acquire(block=False):
                for shelf, part in zip(self.stock, worker.tray, strict=True):
                    shelf.narrow(0, self.made % self.room, len(part)).copy_(part)
                self.made += len(worker.tray[0])
                worker.cleared.release()
        chosen = torch.from_numpy(rng.integers(min(self.made, self.room), size=self.count)).to(self.stock[0].device)
        turn = rng.integers(2**32)  # a seed, so that images and their labels turn alike
        parts = (shelf[chosen] for shelf in self.stock)
        return [random_turn(np.random.default_rng(turn), part) if part.ndim > 2 else part for part in parts]
