"""How old an image is, when its stamp cannot be trusted alone."""

from collections.abc import Iterable


def image_age_s(stamp_s: float, unchanged_s: float, clocks_s: Iterable[float]) -> float:
    """Return the age by the stamp, or by how long that stamp has stood, whichever is worse.

    The stamp is read on whichever of `clocks_s` suits it best, since a camera may hang on either
    computer. One from the future has a negative age, which is as stale as a positive one.
    """
    by_stamp_s = min((clock_s - stamp_s for clock_s in clocks_s), key=abs)
    return max(by_stamp_s, unchanged_s, key=abs)
