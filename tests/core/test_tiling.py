import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from clearscene.core.errors import Cancelled
from clearscene.core.feedback import SILENT, Feedback
from clearscene.core.tiling import even_tiles, in_strips, pipeline, sample_windows, tiles

sizes = st.integers(1, 200)


@given(st.sampled_from([tiles, even_tiles]), sizes, sizes, st.integers(5, 90), st.integers(0, 40))
def test_trimmed_tiles_rebuild_the_scene_once(cut, width, height, side, halo):
    scene = np.arange(width * height).reshape(height, width)
    rebuilt = np.zeros_like(scene)
    for tile in cut(width, height, side, halo):
        rebuilt[tile.core.slices] += tile.trim(scene[tile.padded.slices])
    assert (rebuilt == scene).all()


@given(st.integers(1, 30_000), st.sampled_from([(1, 1024), (1.5, 1536)]))
def test_even_tiles_are_alike_start_on_file_blocks_and_are_no_more_or_larger(width, shape):
    aspect, widest = shape
    cores = [tile.core for tile in even_tiles(width, 10, 1024, 0, aspect)]
    widths = [core.width for core in cores]
    assert len(cores) == len(tiles(width, 10, widest))
    assert max(widths) <= min(widest, min(widths) + 256)
    assert all(core.left % 256 == 0 for core in cores)


@given(st.integers(1, 120), st.sampled_from([1, 2, 4]))
def test_strips_join_to_what_the_whole_tile_gives(quarter, factor):
    planes = torch.rand(2, 4 * quarter, 8, generator=torch.Generator().manual_seed(quarter))

    def work(rows):
        return planes[:, rows], F.max_pool2d(F.avg_pool2d(F.pad(planes[:, rows], [4] * 4), 9, 1), factor)

    assert all(map(torch.equal, in_strips(work, planes, 4), work(slice(None))))


@given(st.integers(1, 50_000), st.integers(1, 50_000))
def test_samples_lie_inside_and_stay_few(width, height):
    windows = sample_windows(width, height, 64, 30)
    assert 0 < sum(w.width * w.height for w in windows) <= 2 * 30 * 64**2
    assert all(w.grown(0, width, height) == w for w in windows)


def test_pipeline_keeps_order_and_reads_only_a_little_ahead():
    seen, threads = [], torch.get_num_threads()
    for item, result in pipeline(range(40), lambda n: seen.append(n) or n, lambda _, n: n * n, SILENT):
        assert result == item * item
        assert len(seen) <= item + 6
    assert seen == list(range(40))
    assert torch.get_num_threads() == threads


def test_pipeline_stops_on_cancel():
    seen = []
    with pytest.raises(Cancelled):
        list(pipeline(range(99), seen.append, lambda *_: 0, Feedback(is_cancelled=lambda: len(seen) > 3)))
    assert len(seen) == 4
