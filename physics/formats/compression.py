"""The codecs that a chunk may name. None runs code, and none can outgrow the chunk's size."""

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.errors import InputError
from .storage import Bytes

Codec = Mapping[str, Any]
"""A numcodecs configuration, with its `id`."""

BLOSC_HEADER = struct.Struct("<4B3I")
BLOSC_UNCOMPRESSED = 0x2
NUMERIC_FILTERS = frozenset({"delta", "fixedscaleoffset", "quantize", "astype"})
CHECKSUMS = frozenset({"fletcher32", "crc32c", "crc32", "adler32"})
COMPRESSORS = frozenset({"zlib", "gzip", "blosc", "zstd", "lz4", "bz2", "lzma"})
ALLOWED = NUMERIC_FILTERS | CHECKSUMS | COMPRESSORS | {"shuffle", "bitround"}
"""The codecs that `decode` undoes."""
LEFT_TO_ZARR = frozenset(
    {"sharding_indexed", "transpose", "bytes", "packbits", "jenkins_lookup3", "base64"}
    | {"scale_offset", "cast_value", "pcodec", "zfpy", "vlen-utf8", "vlen-bytes"}
)
"""Safe codecs that only the zarr library undoes."""


def check_codecs(file: str, variable: str, codecs: Sequence[Codec]) -> None:
    """Raises InputError for a codec that is not known to be safe."""
    for codec in codecs:
        types = [codec[key] for key in ("dtype", "astype", "encode_dtype", "decode_dtype")
                 if codec.get(key)]  # fmt: skip
        if codec["id"] not in ALLOWED | LEFT_TO_ZARR or any(
            np.dtype(t).kind not in "iuf" for t in types
        ):
            raise InputError(
                f"{file}: '{variable}' needs the codec '{codec['id']}', which is not allowed. "
                f"Write it with one of {', '.join(sorted(COMPRESSORS))}."
            )


def decode(content: Bytes, codecs: Sequence[Codec], size: int) -> Bytes:
    """Undoes `codecs`, which are in the order of writing, to get `size` bytes."""
    filtered = any(codec["id"] in NUMERIC_FILTERS for codec in codecs)
    largest = size * (8 if filtered else 1) + 4 * len(codecs)
    for codec in reversed(codecs):
        if codec["id"] == "shuffle":
            content = _unshuffle(content, int(codec.get("elementsize", 4)))
        elif codec["id"] in COMPRESSORS:
            content = _as_bytes(_decompress(codec["id"], content, largest))
        elif codec["id"] != "bitround":
            import numcodecs

            content = _as_bytes(numcodecs.get_codec(dict(codec)).decode(content))
    if content.size != size:
        raise ValueError(f"a chunk holds {content.size} bytes in place of {size}")
    return content


def _as_bytes(buffer: Any) -> Bytes:
    if isinstance(buffer, np.ndarray):
        return buffer.ravel().view(np.uint8)
    return np.frombuffer(buffer, np.uint8)


def _unshuffle(content: Bytes, width: int) -> Bytes:
    count = content.size // width
    values = np.empty_like(content)
    for byte, plane in enumerate(content[: count * width].reshape(width, count)):
        values[byte : count * width : width] = plane
    values[count * width :] = content[count * width :]
    return values


def _decompress(name: str, content: Bytes, largest: int) -> Any:
    if name in ("zlib", "gzip"):
        import deflate

        return (deflate.zlib_decompress if name == "zlib" else deflate.gzip_decompress)(
            content, largest
        )
    if name in ("bz2", "lzma"):
        import bz2
        import lzma

        stream = bz2.BZ2Decompressor() if name == "bz2" else lzma.LZMADecompressor()
        return stream.decompress(content.data, largest)

    import numcodecs

    size = _declared_size(name, content)
    if size is not None and size > largest:
        raise ValueError("a chunk declares more data than its shape holds")
    # A Zstandard stream that states no size must fill the chunk exactly.
    target = np.empty(largest - 4 if size is None else size, np.uint8)
    numcodecs.get_codec({"id": name}).decode(content, out=target)
    return target


def _declared_size(name: str, content: Bytes) -> int | None:
    head = content[:18].tobytes()
    if name == "lz4":
        return int.from_bytes(head[:4], "little")
    if name == "blosc":
        *_, size, _, packed = BLOSC_HEADER.unpack_from(head)
        if packed > content.size:
            raise ValueError("a chunk is truncated")
        return int(size)
    flag, single_segment = head[4] >> 6, head[4] >> 5 & 1
    width = (single_segment, 2, 4, 8)[flag]
    start = 6 - single_segment + (0, 1, 2, 4)[head[4] & 3]
    return int.from_bytes(head[start : start + width], "little") + 256 * (width == 2) or None


def blosc_range(
    fetch: Callable[[int, int], Bytes], stored: int, size: int, start: int, count: int
) -> Bytes | None:
    """Bytes `start` to `start + count` of a Blosc chunk, from only the blocks that hold them.

    Blocks are compressed apart, so a run of them under a new header is a valid chunk. This reads
    one level of a chunk that holds many at the cost of one. None if it would save nothing.
    """
    *marks, declared, block, packed = BLOSC_HEADER.unpack(fetch(0, BLOSC_HEADER.size).tobytes())
    if declared != size or packed > stored or block == 0:
        raise ValueError("a chunk is truncated or has a wrong header")
    if marks[2] & BLOSC_UNCOMPRESSED:
        return fetch(BLOSC_HEADER.size + start, count)
    if block > count:
        return None
    blocks = -(-size // block)
    starts = fetch(BLOSC_HEADER.size, 4 * blocks).view("<u4").astype(np.int64)
    first, last = start // block, -(-(start + count) // block)
    first = min(first, size // block - 1)  # a short last block cannot stand alone
    wanted = starts[first:last]
    low, high = int(wanted.min()), int(starts[starts > wanted.max()].min(initial=packed))
    length = min(last * block, size) - first * block
    body = BLOSC_HEADER.size + 4 * wanted.size
    header = BLOSC_HEADER.pack(*marks, length, block, body + high - low)
    table = (wanted - low + body).astype("<u4").view(np.uint8)
    frame = np.concatenate([_as_bytes(header), table, fetch(low, high - low)])
    return decode(frame, [{"id": "blosc"}], length)[start - first * block :][:count]
