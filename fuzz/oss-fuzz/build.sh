#!/usr/bin/env bash
# Builds the harnesses as OSS-Fuzz asks: from $SRC, in $WORK, to $OUT, with its compilers and flags.
set -euo pipefail

project=$(realpath "$SRC/tracewalk")

# CMake takes $CC, $CXX, $CFLAGS and $CXXFLAGS itself. The build type None adds nothing to them.
cmake -S "$project" -B "$WORK/build" -G Ninja -DCMAKE_BUILD_TYPE=None \
	-DTRACEWALK_FUZZ_ENGINE="$LIB_FUZZING_ENGINE"
cmake --build "$WORK/build" --parallel "$(nproc)" --target fuzzers

rm -rf "$WORK/seeds"
"$WORK/build/fuzz/make_seeds" "$WORK/seeds"
cp -R "$project/fuzz/regressions/." "$WORK/seeds"

for source in "$project"/fuzz/fuzz_*.c; do
	harness=$(basename "$source" .c)
	name=${harness#fuzz_}
	dictionary=$project/fuzz/dictionaries/$name.dict
	[ -f "$dictionary" ] || dictionary=$project/fuzz/dictionaries/trace.dict

	cp "$WORK/build/fuzz/$harness" "$OUT/"
	cp "$dictionary" "$OUT/$harness.dict"
	printf '[libfuzzer]\nmax_len = 16384\n' >"$OUT/$harness.options"
	rm -f "$OUT/${harness}_seed_corpus.zip"
	zip -qj "$OUT/${harness}_seed_corpus.zip" "$WORK/seeds/$name"/*
done
