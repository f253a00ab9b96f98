#!/usr/bin/env python3
"""Writes files into a C table of `struct embedded`:  embed.py SYMBOL OUTPUT.c FILE..."""

import sys
from pathlib import Path


def main(symbol: str, output: str, *inputs: str) -> None:
    lines = ['#include "support/embedded.h"']
    rows = []
    for index, path in enumerate(map(Path, inputs)):
        data = path.read_bytes()
        values = ",".join(map(str, data + b"\0"))
        lines.append(f"static const unsigned char file{index}[] = {{{values}}};")
        rows.append(f'{{"{path.stem}", (const char *)file{index}, {len(data)}}},')
    lines.append(f"const struct embedded {symbol}[] = {{{''.join(rows)} {{0, 0, 0}}}};")
    Path(output).write_text("\n".join(lines) + "\n", encoding="ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
