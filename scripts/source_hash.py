#!/usr/bin/env python3
"""Writes the SHA-256 of files, joined in order, as a C string:  SYMBOL OUTPUT.c FILE..."""

import hashlib
import sys
from pathlib import Path


def main(symbol: str, output: str, *inputs: str) -> None:
    digest = hashlib.sha256(b"".join(Path(name).read_bytes() for name in inputs)).hexdigest()
    Path(output).write_text(f'const char {symbol}[] = "{digest}";\n', encoding="ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
