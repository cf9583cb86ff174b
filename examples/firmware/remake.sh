#!/usr/bin/env bash
# Builds sensor.elf, runs it on QEMU's Cortex-M3, and encodes its path as the ETMv3 of a trace port.
# It needs qemu-system-arm 7.2, and the target from_qemu in build/.
set -euo pipefail

cd "$(dirname "$(realpath "$0")")"

clang-19 --target=thumbv7m-none-eabi -O1 -g -fno-inline -fno-unroll-loops -fno-unwind-tables \
	-ffreestanding -nostdlib -ffile-prefix-map="$PWD=." -fuse-ld=lld \
	-Wl,-e,0,-n -T sensor.ld -o sensor.elf sensor.c
qemu-system-arm -M mps2-an385 -display none -semihosting -kernel sensor.elf \
	-singlestep -d exec,nochain,int -D /dev/stdout |
	../../build/tests/from_qemu sensor.elf >trace.bin
