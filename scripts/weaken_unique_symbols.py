"""Makes the GNU-unique symbols of 64-bit ELF files weak, in place.

The loader shares a unique symbol across a whole process, even between libraries that were loaded
privately. Two versions of gRPC, such as the client's and conda's, would share singletons and crash.
"""

import struct
import sys
from pathlib import Path

SHT_DYNSYM, STB_WEAK, STB_GNU_UNIQUE = 11, 2, 10
SYMBOL_BYTES, INFO_OFFSET = 24, 4

for path in map(Path, sys.argv[1:]):
    elf = bytearray(path.read_bytes())
    headers, header_bytes, count = struct.unpack_from("<Q10xHH", elf, 40)
    for header in range(headers, headers + count * header_bytes, header_bytes):
        kind, start, size = struct.unpack_from("<4xI16xQQ", elf, header)
        if kind == SHT_DYNSYM:
            for info in range(start + INFO_OFFSET, start + size, SYMBOL_BYTES):
                if elf[info] >> 4 == STB_GNU_UNIQUE:
                    elf[info] = STB_WEAK << 4 | elf[info] & 15
    path.write_bytes(elf)
