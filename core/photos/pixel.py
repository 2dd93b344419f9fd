"""What happens to one pixel. It is plain arithmetic, so that torch runs it on planes and numba on numbers.

numba's cache does not notice edits here: touch kernel.py after one.
"""

from typing import Any, NamedTuple

import numpy as np

Value = Any  # a tensor or a float32
Colour = tuple[Value, ...]
# As float32, or numba would compute in float64 at half the speed.
ZERO, HALF, ONE, THIRD = map(np.float32, (0, 0.5, 1, 1 / 3))
MAX_LIFT, KNEE, TOE = map(np.float32, (2.65, 0.82, 0.05))
LIFT_FLOOR = np.float32(0.04)  # gives back what removing haze took from the darkest parts
LIT_LEVEL, LIT_SLOPE, WHITE_LEVEL, WHITE_SLOPE = map(np.float32, (2 / 3, 2.4, 0.84, 7))
GREEN_SHARE, SKY_TO_RED = map(np.float32, (0.7, 0.9))


class Tone(NamedTuple):
    """A look's numbers at the user's strengths."""

    airlight: Colour
    gains: Colour
    saturation: Value
    peak: Value  # about the brightest value that white can become
    toe: Value


def at_least(value: Value, low: Value) -> Value:
    return value.clamp_min(low)


def between(value: Value, low: Value, high: Value) -> Value:
    return value.clamp(low, high)


def grey_of(colour: Colour) -> Value:
    return (colour[0] + colour[1] + colour[2]) * THIRD


def mix(start: Value, end: Value, share: Value) -> Value:
    return start + (end - start) * share


def soft_black(value: Value, toe: Value) -> Value:
    """Approach 0 along a parabola instead of clipping."""
    near = (between(value, -toe, toe) + toe) * HALF
    return at_least(value - toe, ZERO) + near * near * (ONE / toe)


def soft_white(value: Value, peak: Value) -> Value:
    """Bend everything from the knee to `peak` in under 1, so that highlights keep their detail."""
    over, bend = at_least(value - KNEE, ZERO), (peak - ONE) / ((peak - KNEE) * (ONE - KNEE))
    return between(between(value, ZERO, KNEE) + over / (over * bend + ONE), ZERO, ONE)


def sunlit(colour: Colour, lift: Value) -> Colour:
    """Add light to shadows. They are lit by the sky, so a plain gain would leave them bright blue."""
    red, green, blue = colour
    sky = at_least(blue - red - at_least(green - red, ZERO) * GREEN_SHARE, ZERO) * between(lift, ZERO, ONE)
    gain, light = lift * HALF + ONE, (grey_of(colour) * HALF + LIFT_FLOOR) * lift
    return (
        red * gain + light + sky * SKY_TO_RED,
        green * gain + light + sky * (ONE - SKY_TO_RED),
        blue * gain + light - sky,
    )


def corrected(colour: Colour, maps: Colour, tone: Tone) -> Colour:
    stretch, detail_slope, detail_offset, lift_slope, lift_offset = maps
    air = tone.airlight
    clear = mix(air[0], colour[0], stretch), mix(air[1], colour[1], stretch), mix(air[2], colour[2], stretch)
    grey = grey_of(clear)
    # However the mask errs, bright pixels are not shadow.
    lift = between(grey * lift_slope + lift_offset, ZERO, MAX_LIFT) * between(
        (grey - LIT_LEVEL) * -LIT_SLOPE, ZERO, ONE
    )
    # Texture is added after the lift, which amplifies a shadow's noise enough already.
    lit, detail = sunlit(clear, lift), grey * detail_slope + detail_offset
    red = soft_black(lit[0] + detail, tone.toe) * tone.gains[0]
    green = soft_black(lit[1] + detail, tone.toe) * tone.gains[1]
    blue = soft_black(lit[2] + detail, tone.toe) * tone.gains[2]
    grey = grey_of((red, green, blue))
    # White sky and roofs stay as they are: neither tinted nor blown.
    white = between((grey_of(colour) - WHITE_LEVEL) * WHITE_SLOPE, ZERO, ONE)
    return (
        mix(soft_white(mix(red, grey, -tone.saturation), tone.peak), colour[0], white),
        mix(soft_white(mix(green, grey, -tone.saturation), tone.peak), colour[1], white),
        mix(soft_white(mix(blue, grey, -tone.saturation), tone.peak), colour[2], white),
    )
