#!/usr/bin/env bash
# Replays the corpora that ./dev fuzz has grown, and prints how many lines of each folder they reach.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "$0")")")
build=$root/build-fuzz/coverage
cd "$root"

CC=clang-19 CFLAGS='-O1 -fprofile-instr-generate -fcoverage-mapping' \
	cmake -S . -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=None >/dev/null
cmake --build "$build" --parallel "$(nproc)" --target fuzzers >/dev/null

rm -f "$build"/*.profraw
objects=()
for corpus in build-fuzz/corpus/*; do
	harness=$build/fuzz/fuzz_$(basename "$corpus")
	objects+=(-object "$harness")
	find "$corpus" -type f -print0 |
		LLVM_PROFILE_FILE=$build/%m.profraw xargs -0 "$harness" 2>/dev/null
done
llvm-profdata-19 merge "$build"/*.profraw -o "$build/all.profdata"
llvm-cov-19 export -format=lcov -instr-profile "$build/all.profdata" "${objects[@]}" >"$build/all.info"

# What is printed or written is left out: it parses nothing.
awk -F '[:,]' -v root="$root/" '
	$1 == "SF" {
		file = substr($2, length(root) + 1)
		folder = file
		sub("/[^/]*$", "", folder)
		wanted = file ~ "^(decoder|disasm|image|formats/read|analysis/(counts|history|branch_lists))/" ||
			file ~ "^(record/spec|analysis/source/(lines|debug_info))\\.c$"
	}
	$1 == "DA" && wanted {
		lines[folder]++; lines["total"]++
		if ($3) { reached[folder]++; reached["total"]++ }
	}
	END {
		for (folder in lines)
			printf "%-22s %5d of %5d lines  %5.1f%%\n", folder, reached[folder],
				lines[folder], 100 * reached[folder] / lines[folder]
	}' "$build/all.info" | sort
