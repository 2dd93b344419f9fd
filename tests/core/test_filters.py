import numpy as np
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from clearscene.core import filters

images = st.builds(
    lambda rows, columns, seed: np.random.default_rng(seed).random((2, rows, columns), "f4"),
    st.integers(1, 30),
    st.integers(1, 30),
    st.integers(0, 99),
)


@given(images, st.sampled_from([1, 3, 5, 7, 13]))
def test_box_median_and_maximum_match_scipy(image, size):
    planes, window = torch.from_numpy(image), (1, size, size)
    assert np.allclose(filters.box_mean(planes, size), ndimage.uniform_filter(image, window, mode="nearest"), atol=1e-6)
    assert (filters.median_filter(planes, size).numpy() == ndimage.median_filter(image, window, mode="nearest")).all()
    assert (filters.local_maximum(planes, size).numpy() == ndimage.maximum_filter(image, window)).all()


@given(images, st.integers(1, 7))
def test_a_window_of_an_enlargement_matches_the_whole(image, factor):
    planes = torch.from_numpy(image)
    whole = F.interpolate(planes[None], scale_factor=factor, mode="bilinear")[0]
    rows, columns = (slice(size // 3, size) for size in whole.shape[1:])
    assert torch.allclose(filters.sample_enlarged(planes, rows, columns, factor), whole[:, rows, columns], atol=1e-5)


@given(images)
def test_invalid_pixels_take_no_part_in_a_masked_blur(image):
    valid = torch.from_numpy(image[0] > 0.3)
    assert torch.allclose(filters.masked_blur(torch.where(valid, 7.0, -1e6), valid, 1.5)[valid], torch.tensor(7.0))


def test_filter_gradient_matches_finite_differences():
    planes = torch.rand(1, 6, 7, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: filters.separable(x, [0.1, 0.5, 0.4]), planes)


@given(images, st.sampled_from([2, 4, 8]))
def test_enlarging_and_halving_match_torch(image, factor):
    planes = torch.from_numpy(image)
    enlarged = F.interpolate(planes[None], scale_factor=factor, mode="bilinear")[0]
    assert torch.allclose(filters.enlarge(planes, factor), enlarged, atol=1e-6)
    assert filters.halved_by_maximum(enlarged).equal(F.max_pool2d(enlarged, 2))


@given(images)
def test_the_neighbour_sum_matches_scipy(image):
    expected = ndimage.correlate(image, [[[1, 1, 1], [1, 0, 1], [1, 1, 1]]], mode="nearest")
    assert np.allclose(filters.neighbour_sum(torch.from_numpy(image)), expected, atol=1e-5)
