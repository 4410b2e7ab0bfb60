import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from maskwatch import MediaError, read_photo
from maskwatch.media.photos import FORMATS

STORED_AS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_90",
    7: "TRANSVERSE",
    8: "ROTATE_270",
}


@pytest.fixture(scope="module")
def clean(masked):
    return np.ascontiguousarray(masked[:256, 100:400])


@pytest.fixture(scope="module")
def picture(clean):
    return Image.fromarray(clean[..., ::-1])


def encode(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def assert_alike(pixels, clean, within=5):
    assert (pixels.shape, pixels.dtype) == (clean.shape, np.uint8)
    assert cv2.absdiff(pixels, clean).mean() < within


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_clean_answer_whatever_its_name(form, picture, clean, checker, tmp_path):
    path = tmp_path / "café [1] (é).JPG"
    path.write_bytes(encode(picture, form))
    assert_alike(read_photo(path), clean)
    assert [face.wear for face in checker.check(str(path)).faces] == ["mask"]


@pytest.mark.parametrize("form", [form for form in FORMATS if form != "BMP"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_orientation(form, orientation, picture, clean):
    exif = Image.Exif()
    exif[274] = orientation
    data = encode(picture.transpose(Image.Transpose[STORED_AS[orientation]]), form, exif=exif.tobytes())
    assert_alike(read_photo(data), clean)
    assert_alike(read_photo(Image.open(io.BytesIO(data))), clean)
    assert_alike(read_photo(ImageOps.exif_transpose(Image.open(io.BytesIO(data)))), clean)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
def test_damaged_exif_does_not_lose_the_photo(form, picture, clean):
    assert_alike(read_photo(encode(picture, form, exif=b"Exif\0\0not a TIFF header")), clean)


@pytest.mark.parametrize(
    ("mode", "form"),
    [
        ("P", "PNG"),
        ("P", "BMP"),
        ("RGBA", "PNG"),
        ("RGBA", "WEBP"),
        ("CMYK", "JPEG"),
        ("CMYK", "TIFF"),
        ("YCbCr", "JPEG"),
    ],
)
def test_colour_modes(mode, form, picture, clean):
    assert_alike(read_photo(encode(picture.quantize() if mode == "P" else picture.convert(mode), form)), clean)


@pytest.mark.parametrize("mode", ["L", "LA"])
def test_grey(mode, picture):
    assert_alike(
        read_photo(encode(picture.convert(mode), "PNG")), np.asarray(picture.convert("L").convert("RGB")), 0.01
    )


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("channels", [slice(3), [1]])
def test_sixteen_bits(suffix, channels, clean):
    deep = clean[..., channels].astype(np.uint16) * 257
    expected = np.broadcast_to(clean[..., channels], clean.shape).copy()
    assert_alike(read_photo(cv2.imencode(suffix, deep)[1].tobytes()), expected, 0.01)
    assert_alike(read_photo(deep), expected, 0.01)


def test_what_is_transparent_stays_unseen(picture, clean):
    cut_out = picture.convert("RGBA")
    cut_out.putalpha(Image.fromarray(np.tile(np.repeat(np.uint8([255, 0]), 150), (256, 1))))
    pixels = read_photo(encode(cut_out, "PNG"))
    assert (pixels[:, :150] == clean[:, :150]).all()
    assert (pixels[:, 150:] == 255).all()


def test_a_large_photo_is_put_together_from_its_strips(bare):
    large = cv2.resize(bare, (1501, 1203))
    assert (read_photo(Image.fromarray(large[..., ::-1])) == large).all()


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("share", [0.005, 0.5, 0.9])
def test_a_cut_off_file_is_named_as_one(form, share, picture):
    data = encode(picture, form)
    with pytest.raises(MediaError, match="cut off"):
        read_photo(data[: round(share * len(data))])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        ("no such photo.jpg", "no such file"),
        (None, "not NoneType"),
        (np.zeros((9, 9, 3)), "float64"),
        (np.zeros((3, 9, 9), np.uint8), "shape"),
        (np.zeros((0, 9, 3), np.uint8), "no pixels"),
    ],
)
def test_bad_input_names_its_cause(source, cause):
    with pytest.raises(MediaError, match=cause):
        read_photo(source)


@pytest.mark.parametrize(("height", "cause"), [(12_501, "250 megapixels"), (12_500, "cut off")])
def test_the_size_limit_is_judged_from_the_header(height, cause):
    data = bytearray(encode(Image.new("1", (8, 8)), "PNG"))
    data[16:24] = struct.pack(">II", 20_000, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(MediaError, match=cause):
        read_photo(data)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(FORMATS), st.integers(0, 400), st.integers(0, 255))
def test_a_damaged_file_gives_pixels_or_a_media_error(form, at, value):
    data = bytearray(encode(Image.new("RGB", (24, 16), "teal"), form))
    data[at % len(data)] = value
    try:
        assert read_photo(data).shape[2] == 3
    except MediaError as error:
        assert str(error)


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_a_large_jpeg_is_decoded_smaller_and_gives_the_same_faces(checker, masked, orientation):
    image = Image.fromarray(cv2.resize(masked[:400, :, ::-1], (4001, 3003)))
    stored = image.transpose({3: 3, 6: 2, 7: 6}[orientation]) if orientation > 1 else image
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    stored.save(file, "JPEG", exif=exif)
    photo = checker.decode(file.getvalue())
    assert (photo.pixels.shape, read_photo(photo).shape) == ((1502, 2001, 3), (3003, 4001, 3))
    reduced, whole = checker.check(file.getvalue()), checker.check(read_photo(file.getvalue()))
    [one], [other] = reduced.faces, whole.faces
    assert (reduced.width, reduced.height, one.wear) == (4001, 3003, "mask")
    assert np.allclose(one.box, other.box, atol=25) and np.allclose(one.landmarks, other.landmarks, atol=25)
    with pytest.raises(MediaError, match="cut off"):
        checker.check(file.getvalue()[:-20_000])


def test_a_large_lossless_jpeg_is_decoded_whole(checker):
    def segment(marker, content):
        return struct.pack(">BBH", 255, marker, len(content) + 2) + content

    frame = segment(0xC3, struct.pack(">BHHB", 8, 3000, 4000, 1) + bytes([1, 0x11, 0]))
    table = segment(0xC4, bytes([0, 1, *[0] * 15, 0]))  # one code, of one bit: no change from the last pixel
    scan = segment(0xDA, bytes([1, 1, 0, 1, 0, 0])) + bytes(1_500_000)
    pixels = checker.decode(b"\xff\xd8" + frame + table + scan + b"\xff\xd9").pixels
    assert pixels.shape == (3000, 4000, 3) and (pixels == 128).all()


def test_a_callers_own_image_is_not_reduced(checker, tmp_path):
    Image.new("RGB", (4000, 3000)).save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as image:
        checker.check(image)
        assert image.size == (4000, 3000)
