"""Record batches built byte by byte, since no client would write most of these."""

import asyncio
import gzip
import struct

import cramjam
from aiokafka import AIOKafkaClient, codec
from aiokafka.errors import NoError, for_code
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.util import calc_crc32c, encode_varint

TRANSACTIONAL, CONTROL = 0x10, 0x20
CODECS = {
    "none": (0, bytes),
    "gzip": (1, gzip.compress),
    "snappy": (2, codec.snappy_encode),
    "snappy without frames": (2, cramjam.snappy.compress_raw),
    "lz4": (3, lambda data: codec.lz4_encode(data, 1)),
    "zstd": (4, codec.zstd_encode),
    "unknown": (7, bytes),
}


def varint(number):
    written = bytearray()
    encode_varint(number, written.append)
    return bytes(written)


def sized(data):
    return varint(-1) if data is None else varint(len(data)) + data


def record(index, value, key=None, headers=()):
    fields = [b"\0", varint(index), varint(index), sized(key), sized(value), varint(len(headers))]
    return sized(b"".join(fields + [sized(name) + sized(text) for name, text in headers]))


def batch(records, compression="none", offset=0, spoil=bytes, flags=0):
    """`spoil` changes the compressed records before the checksum is taken."""
    number, compress = CODECS[compression]
    last, producer = max(len(records) - 1, 0), 7 if flags & TRANSACTIONAL else -1
    checked = struct.pack(">hiqqqhii", number | flags, last, 1000, 1000, producer, -1, -1, len(records))
    checked += spoil(bytes(compress(b"".join(records))))
    return struct.pack(">qiibI", offset, len(checked) + 9, -1, 2, calc_crc32c(checked)) + checked


async def produce(address, topic, *batches):
    """To partition 0 of a lone broker."""
    client = AIOKafkaClient(bootstrap_servers=address)
    await client.bootstrap()
    try:
        for data in batches:
            request = ProduceRequest(
                transactional_id=None, required_acks=1, timeout=60_000, topics=[(topic, [(0, data)])]
            )
            # A new topic takes a moment to have its leader.
            while (error := await _error_of(client, request)) is not NoError:
                assert error.retriable, error
                await asyncio.sleep(0.1)
    finally:
        await client.close()


async def _error_of(client, request):
    ((_, ((_, code, *_),)),) = (await client.send(client.get_random_node(), request)).topics
    return for_code(code)
