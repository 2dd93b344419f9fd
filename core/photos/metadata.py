"""Carrying a photo's EXIF, maker notes, XMP and colour profile into a new file."""

import contextlib
import io
import shutil
import tempfile
from pathlib import Path
from typing import Any

from osgeo import gdal
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

JPEG_SUFFIXES = (".jpg", ".jpeg")
# Tags that describe the camera and the shot, as against how a TIFF stores its pixels.
_DESCRIPTIVE_TAGS = {270, 271, 272, 274, 282, 283, 296, 305, 306, 315, 33432, ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo}
# JFIF and Adobe segments describe the old encoding, and MPF points to a preview that is not copied.
_STALE_SEGMENTS = (b"JFIF", b"JFXX", b"Adobe", b"MPF\0")
_PNG_HEADER = 33  # bytes, up to the end of the IHDR chunk

Image.MAX_IMAGE_PIXELS = None  # sizes are checked when GDAL opens the file


def save_like(image: Image.Image, path: Path, original: str, quality: int) -> None:
    """Save an 8-bit image with the metadata of the `original` file."""
    options = {"quality": quality} if path.suffix.lower() in JPEG_SUFFIXES else {}
    path.write_bytes(_encoded(image, path.suffix.lower(), original, options))


def add_to_png(path: Path, original: str) -> None:
    """Give a PNG that Pillow cannot write, such as one of 16 bits, the metadata of the `original` file."""
    carrier, bare = _encoded(Image.new("L", (1, 1)), ".png", original, {}), path.replace(path.with_suffix(".bare"))
    with bare.open("rb") as source, path.open("wb") as target:
        target.write(source.read(_PNG_HEADER) + carrier[_PNG_HEADER : carrier.rindex(b"IDAT") - 4])
        shutil.copyfileobj(source, target)
    bare.unlink()


def _encoded(image: Image.Image, suffix: str, original: str, options: dict[str, Any]) -> bytes:
    # A raster that only GDAL reads has no metadata of this kind.
    with contextlib.suppress(UnidentifiedImageError, FileNotFoundError), Image.open(original) as source:
        options = options | _save_options(source, original, suffix)
    image.info = {}
    encoded = io.BytesIO()  # writing to a file itself, Pillow does not notice a full disk
    image.save(encoded, Image.registered_extensions()[suffix], **options)
    return encoded.getvalue()


def _save_options(source: Image.Image, original: str, suffix: str) -> dict[str, Any]:
    if isinstance(source, JpegImagePlugin.JpegImageFile) and suffix in JPEG_SUFFIXES:
        # Byte for byte, because maker notes hold offsets that break when EXIF is laid out anew.
        kept = [(name, data) for name, data in source.applist if not data.startswith(_STALE_SEGMENTS)]
        segments = b"".join(
            bytes([0xFF, 0xFE if name == "COM" else 0xE0 + int(name[3:])]) + (len(data) + 2).to_bytes(2, "big") + data
            for name, data in kept
        )
        return {"extra": segments, "subsampling": JpegImagePlugin.get_sampling(source)}
    xmp, profile = source.info.get("xmp", b"").removeprefix(b"xml:XMP="), source.info.get("icc_profile")
    exif = source.info.get("exif") or _exif_of_tiff(source, original)
    if suffix in JPEG_SUFFIXES:
        return {"exif": exif, "xmp": xmp, "icc_profile": profile, "subsampling": 0}
    if suffix == ".png":
        text = PngImagePlugin.PngInfo()
        if xmp:
            text.add_itxt("XML:com.adobe.xmp", xmp.decode("utf-8", "replace"))
        return {"exif": exif, "pnginfo": text, "icc_profile": profile, "compress_level": 2}
    tags = _descriptive(source.getexif())
    if xmp:
        tags[TiffImagePlugin.XMP] = xmp
    return {"exif": tags.tobytes(), "icc_profile": profile}


def _descriptive(exif: Image.Exif) -> Image.Exif:
    kept = Image.Exif()
    for tag in _DESCRIPTIVE_TAGS & set(exif):
        kept[tag] = exif.get_ifd(tag) if tag in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo) else exif[tag]
    kept.get(ExifTags.IFD.Exif, {}).pop(ExifTags.IFD.Interop, None)  # an offset into the old file
    return kept


def _exif_of_tiff(source: Image.Image, original: str) -> bytes:
    """TIFFs that passed through GDAL hold their EXIF as text, which only GDAL turns back into tags."""
    exif = source.getexif()
    if ExifTags.IFD.Exif in exif or not any(key.startswith("EXIF_") for key in gdal.Open(original).GetMetadata()):
        return _descriptive(exif).tobytes() if _DESCRIPTIVE_TAGS & set(exif) else b""
    with tempfile.TemporaryDirectory() as folder:
        gdal.Translate(f"{folder}/exif.jpg", original, srcWin=[0, 0, 1, 1], bandList=[1], outputType=gdal.GDT_Byte)
        with Image.open(f"{folder}/exif.jpg") as carrier:
            return carrier.info.get("exif", b"")
