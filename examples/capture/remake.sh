#!/usr/bin/env bash
# Builds primes and records perf.data with the emulated driver, in the folder of this script.
# TRACEWALK names the command; by default it is the one in build/.
set -euo pipefail

cd "$(dirname "$(realpath "$0")")"

# The prefix map and the sysroot keep this folder's path out of both files.
aarch64-linux-gnu-gcc -O1 -g -fno-inline -fno-ipa-pure-const -ffreestanding -nostdlib -static \
	-ffile-prefix-map="$PWD=." -Wl,--build-id -o primes primes.c
"${TRACEWALK:-../../build/tracewalk}" record --driver emulate -e cs_etm//u --sysroot . \
	-o perf.data -- ./primes
