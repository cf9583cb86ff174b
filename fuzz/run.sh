#!/usr/bin/env bash
# run.sh [SECONDS] [HARNESS...]: builds with OSS-Fuzz's script, and fuzzes each harness in turn.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "$0")")")
folder=$root/build-fuzz
seconds=4
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
	seconds=$1
	shift
fi

flags='-O1 -gline-tables-only -fno-omit-frame-pointer -fno-sanitize-recover=all'
flags+=' -fsanitize=address,undefined,fuzzer-no-link'
export CC=clang-19 CXX=clang++-19 CFLAGS=$flags CXXFLAGS=$flags LIB_FUZZING_ENGINE=-fsanitize=fuzzer
export SRC=$folder/src WORK=$folder/work OUT=$folder/out
export UBSAN_OPTIONS=print_stacktrace=1 ASAN_SYMBOLIZER_PATH=/usr/bin/llvm-symbolizer-19
export folder seconds

fail() {
	echo "fuzz: $*" >&2
	exit 1
}

# It uses only what lies in $OUT, as OSS-Fuzz does.
fuzz() {
	local name=$1 harness=$OUT/fuzz_$1 log=$folder/$1.log

	if ldd "$harness" | grep -Ev 'linux-vdso|/ld-linux|lib(c|m|resolv|gcc_s|stdc\+\+)\.so'; then
		fail "$name needs these shared libraries, which OSS-Fuzz lacks"
	fi
	unzip -qo "${harness}_seed_corpus.zip" -d "$folder/corpus/$name" || fail "$name has no seeds"
	if ! "$harness" "$folder/corpus/$name" -dict="$harness.dict" -seed=1 -max_len=16384 \
		-max_total_time="$seconds" -timeout=25 -artifact_prefix="$folder/found/$name-" \
		>"$log" 2>&1; then
		tail -n 60 "$log" >&2
		fail "$name failed; all that it said is in $log"
	fi
	echo "$name: $(tail -n 1 "$log")"
}
export -f fail fuzz

all=$(basename -s .c "$root"/fuzz/fuzz_*.c | sed 's/^fuzz_//' | xargs)
for name in "$@"; do
	[[ " $all " = *" $name "* ]] || fail "there is no harness '$name'; there are: $all"
done

mkdir -p "$SRC" "$WORK" "$OUT" "$folder/corpus" "$folder/found"
ln -sfn "$root" "$SRC/tracewalk"
if ! "$SRC/tracewalk/fuzz/oss-fuzz/build.sh" >"$folder/build.log" 2>&1; then
	cat "$folder/build.log" >&2
	fail 'the build failed'
fi
# shellcheck disable=SC2016 # the inner shell expands it
xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$0"' <<<"${*:-$all}"
