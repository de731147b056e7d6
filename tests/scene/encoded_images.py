"""encoded_images.py FOLDER: writes images as programs really save them, each beside what reading it must give.

That is NAME.expected, a plain PNG that PIL or NumPy worked out, or NAME.refusal, a part of the message.
"""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

FOLDER = Path(sys.argv[1])
RANDOM = np.random.default_rng(0)
ORIENTATION = 274


def noise(limit, *channels):
    return RANDOM.integers(0, limit, (10, 14, *channels))


def expect(name, outcome):
    if isinstance(outcome, str):
        (FOLDER / f"{name}.refusal").write_text(outcome)
    else:
        Image.fromarray(np.asarray(outcome, np.uint8)).convert("RGB").save(FOLDER / f"{name}.expected", "png")


def by_pil(name, image, **options):
    image.save(FOLDER / name, **options)
    with (FOLDER / name).open("rb") as file:
        expect(name, ImageOps.exif_transpose(Image.open(file)).convert("RGB"))


def exif_of(orientation, endian="<"):
    exif = Image.Exif()
    exif.endian, exif[ORIENTATION] = endian, orientation
    return exif.tobytes()


def png(name, samples, outcome, before=(), after=()):
    """16 bits a sample, with chunks before and after the pixels."""
    kind = {(): 0, (2,): 4, (3,): 2, (4,): 6}[samples.shape[2:]]
    header = b"IHDR" + struct.pack(">IIBBBBB", samples.shape[1], samples.shape[0], 16, kind, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples))
    chunks = header, *before, pixels, *after, b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    (FOLDER / name).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    expect(name, outcome)


def tiff(name, samples, outcome, bits=16, tags=None):
    """Big-endian, with samples of any width packed into one strip, or into a strip for each plane."""
    channels = samples[0, 0].size
    planes = samples.transpose(2, 0, 1) if (tags or {}).get(284) == [2] else [samples]
    digits = np.arange(bits)[::-1]
    strips = [np.packbits((plane[..., None] >> digits & 1).reshape(len(plane), -1), 1).tobytes() for plane in planes]
    fields = {256: [samples.shape[1]], 257: [len(samples)], 258: [bits] * channels, 262: [1 + (channels > 2)]}
    fields |= {273: [8 + len(strips[0]) * n for n in range(len(strips))], 277: [channels], 279: [*map(len, strips)]}
    data, entries = b"".join(strips), b""
    for tag, values in sorted((fields := fields | (tags or {})).items()):
        packed = struct.pack(f">{len(values)}H", *values)
        entries += struct.pack(">HHI", tag, 3, len(values))
        entries += packed.ljust(4, b"\0") if len(packed) <= 4 else struct.pack(">I", 8 + len(data))
        data += packed
    directory = struct.pack(">H", len(fields)) + entries + bytes(4)
    (FOLDER / name).write_bytes(b"MM\0*" + struct.pack(">I", 8 + len(data)) + data + directory)
    expect(name, outcome)


def write_turns():
    photo, deep = Image.fromarray(noise(256, 3).astype("u1")), noise(65536, 3)
    for turn in range(10):  # 0 and 9 mean nothing.
        for extension in ("jpg", "png", "webp"):
            by_pil(f"turn-{turn}.{extension}", photo, exif=exif_of(turn, "<>"[turn % 2]), lossless=True)
    for turn in range(1, 9):
        upright = Image.open(FOLDER / f"turn-{turn}.png.expected")
        photo.save(FOLDER / f"turn-{turn}.tif", tiffinfo={ORIENTATION: turn, 278: 3}, big_tiff=turn % 2 == 0)
        expect(f"turn-{turn}.tif", upright)
        tiff(f"turn-{turn}-deep.tif", np.asarray(photo, int) * 257, upright, tags={ORIENTATION: [turn]})
    for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"):
        name, options = f"turn-{compression}.tif", {"compression": compression, "save_all": True}
        photo.save(FOLDER / name, **options)
        upright = Image.open(FOLDER / name).transpose(Image.Transpose.ROTATE_270)
        photo.save(FOLDER / name, tiffinfo={ORIENTATION: 6}, append_images=[ImageOps.invert(photo)], **options)
        expect(name, upright)
    by_pil("turn-progressive.jpg", photo, exif=exif_of(6), progressive=True, xmp=b"<x:xmpmeta/>")
    png("turn-after-pixels.png", deep, np.rot90(deep >> 8, -1), after=[b"eXIf" + exif_of(6)[6:]])
    for turn in (6, 7):
        (FOLDER / f"turn-{turn}-torn.tif").write_bytes((FOLDER / f"turn-{turn}.tif").read_bytes()[:-40])
        expect(f"turn-{turn}-torn.tif", "cut short")
    png("turn-torn-exif.png", deep, deep >> 8, before=[b"eXIf" + exif_of(6)[6:20]])
    tiff("turn-huge.tif", deep, "is 40000x10, and the limits", tags={ORIENTATION: [6], 256: [40000]})


def write_alphas():
    image = Image.fromarray(noise(256, 4).astype("u1"))
    for extension in ("png", "tif", "webp", "bmp"):
        by_pil(f"alpha.{extension}", image, lossless=True, exact=True)
    for mode, extension in (("LA", "png"), ("LA", "tif"), ("1", "png"), ("1", "tif")):
        by_pil(f"alpha-{mode}.{extension}", image.convert(mode))
    for mode in ("P", "CMYK"):
        by_pil(f"alpha-none-{mode}.tif", image.convert("RGB").convert(mode, palette=Image.Palette.ADAPTIVE))
    deep = noise(65536, 4)
    png("alpha-deep.png", deep, deep[..., :3] >> 8)
    tiff("alpha-deep.tif", deep, deep[..., :3] >> 8, tags={338: [2]})
    thirds = noise(86, 3)
    tiff("alpha-premultiplied.tif", np.dstack([thirds, np.full((10, 14), 85)]), thirds * 3, 8, {338: [1]})


def write_depths():
    for bits in (8, 10, 12, 14, 16):
        for kind, channels in (("grey", ()), ("rgb", (3,))):
            values, name = noise(2**bits, *channels), f"depth-{bits}-{kind}"
            right, count = values >> (bits - 8), values[0, 0].size
            unsaid = right if bits == 16 else f"its values fit in {bits} bits"
            said = [b"sBIT" + bytes([bits] * count)]
            png(f"{name}.png", values, unsaid)
            png(f"{name}-said.png", values, right, said)
            png(f"{name}-spread.png", values << (16 - bits), right, said)
            tiff(f"{name}.tif", values, unsaid)
            tiff(f"{name}-said.tif", values, right, tags={281: [2**bits - 1] * count})
            tiff(f"{name}-packed.tif", values, right, bits)
    night, levels = noise(200), noise(256, 3)
    png("depth-night-said.png", np.round(night * 65535 / 4095), night >> 4, [b"sBIT\x0c"])
    png("depth-night-widened.png", night // 8 * 257, night // 8)
    png("depth-black.png", night * 0, night * 0)
    png("depth-opaque.png", np.dstack([noise(4096, 3), np.full((10, 14), 65535)]), "fit in 12 bits")
    for most in (255, 4000, 65535):
        tiff(f"depth-most-{most}.tif", noise(4000), "fit in 12 bits", tags={281: [most]})
    tiff("depth-planes.tif", levels * 257, levels, tags={284: [2]})
    tiff("depth-planes-12.tif", noise(4096, 3), "fit in 12 bits", tags={284: [2]})
    tiff("depth-white-is-zero.tif", night * 257, 255 - night, tags={262: [0]})
    tiff("depth-signed.tif", night, "16-bit signed integers", tags={339: [2]})
    tiff("depth-32.tif", night, "32-bit integers", 32)
    Image.fromarray(night.astype("f4") / 200).save(FOLDER / "depth-float.tif")
    expect("depth-float.tif", "32-bit floating-point numbers")


FOLDER.mkdir(parents=True, exist_ok=True)
write_turns()
write_alphas()
write_depths()
