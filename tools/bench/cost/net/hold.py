"""Keeps the programs of a BPF object attached until it is killed."""
import ctypes
import signal
import sys

libbpf = ctypes.CDLL("libbpf.so.1")
for function in (libbpf.bpf_object__open, libbpf.bpf_object__next_program,
                 libbpf.bpf_program__attach):
    function.restype = ctypes.c_void_p

loaded = ctypes.c_void_p(libbpf.bpf_object__open(sys.argv[1].encode()))
if not loaded or libbpf.bpf_object__load(loaded):
    sys.exit(f"cannot load {sys.argv[1]}")
program = ctypes.c_void_p()
while program := ctypes.c_void_p(libbpf.bpf_object__next_program(loaded, program)):
    if not libbpf.bpf_program__attach(program):
        sys.exit(f"cannot attach {sys.argv[1]}")
signal.pause()
