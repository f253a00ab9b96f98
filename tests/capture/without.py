"""Runs a command with one system call forbidden, as in a container:  without.py CALL COMMAND..."""

import ctypes
import errno
import os
import platform
import struct
import sys

NUMBERS = {"x86_64": {"pidfd_getfd": 438, "seccomp": 317, "process_vm_readv": 310},
           "aarch64": {"pidfd_getfd": 438, "seccomp": 277, "process_vm_readv": 270}}
LOAD, IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL, ALLOW = 0x50000, 0x7fff0000
SET_NO_NEW_PRIVS, SET_SECCOMP, FILTER = 38, 22, 2

rules = [(LOAD, 0, 0, 0), (IF_EQUAL, 0, 1, NUMBERS[platform.machine()][sys.argv[1]]),
         (RETURN, 0, 0, FAIL | errno.EPERM), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl, number = ctypes.CDLL(None).prctl, ctypes.c_ulong
assert prctl(SET_NO_NEW_PRIVS, *map(number, (1, 0, 0, 0))) == 0
program = struct.pack("HP", len(rules), ctypes.addressof(code))
assert prctl(SET_SECCOMP, number(FILTER), program) == 0
os.execvp(sys.argv[2], sys.argv[2:])
