import io

import numpy as np
import pytest
from PIL import Image

from cosim.base.bitmap import Bitmap, read_dark_pixels, reduced
from cosim.base.errors import InputError

DARK = np.zeros((32, 48), dtype=bool)
DARK[:8, :24] = DARK[16:, 40:] = True


def grey(ink, paper, kind=np.uint8):
    return Image.fromarray(np.where(DARK, ink, paper).astype(kind))


def on_its_side():
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown turned clockwise
    return grey(30, 220).transpose(Image.Transpose.ROTATE_90), {"format": "JPEG", "exif": exif}


def palette_with_clear_black():
    image = grey(1, 0).convert("P")
    image.putpalette([0, 0, 0, 0, 0, 200])
    return image, {"transparency": 0}


SAVED = {
    "one bit": lambda: (grey(0, 255).convert("1"), {}),
    "grey": lambda: (grey(100, 160), {}),
    "16-bit grey": lambda: (grey(9000, 50_000, np.uint16), {}),
    "red marker": lambda: (Image.merge("RGB", [grey(255, 255), *[grey(0, 255)] * 2]), {}),
    "clear black paper": lambda: (Image.merge("RGBA", [*[grey(0, 0)] * 3, grey(255, 0)]), {}),
    "grey and alpha": lambda: (Image.merge("LA", [grey(0, 0), grey(255, 0)]), {}),
    "palette": palette_with_clear_black,
    "CMYK JPEG": lambda: (grey(0, 255).convert("CMYK"), {"format": "JPEG"}),
    "phone": on_its_side,
}


@pytest.mark.parametrize("kind", SAVED)
def test_a_picture_gives_the_same_ink_however_it_was_saved(tmp_path, kind):
    image, options = SAVED[kind]()
    image.save(path := tmp_path / "board.png", **options)
    np.testing.assert_array_equal(read_dark_pixels(path), DARK)


def test_a_file_that_is_no_usable_picture_is_refused_with_its_cause(tmp_path):
    grey(0, 255).save(whole := io.BytesIO(), "PNG")
    Image.new("1", (9000, 9000)).save(huge := io.BytesIO(), "BMP")
    cases = [(b"", "not a picture"), (b"<svg/>", "not a picture"), (huge.getvalue(), "megapixels")]
    for content, cause in [*cases, (whole.getvalue()[:60], "damaged")]:
        (path := tmp_path / "board.png").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_dark_pixels(path)
    with pytest.raises(InputError, match=r"no such file.*board\.png"):
        read_dark_pixels(tmp_path / "bord.png")


@pytest.mark.parametrize("seed", range(5))
def test_packing_loses_nothing_and_reducing_keeps_a_lone_pixel_in_its_place(seed):
    random = np.random.default_rng(seed)
    dark = random.random(random.integers(1, 300, 2)) < 0.3
    np.testing.assert_array_equal(Bitmap.of(dark).dark, dark)
    lone = np.zeros_like(dark)
    lone[tuple(place := random.integers(dark.shape))] = True
    small = reduced(lone, 20)
    (found,) = np.argwhere(small)
    assert max(small.shape) <= 20
    assert (np.abs((place + 0.5) / dark.shape * small.shape - (found + 0.5)) < 1).all()
