#!/usr/bin/env bash
# usage: compilers.sh BUILD_FOLDER
# What the compilers' profiles gain on Lua, and what one costs beside llvm-profgen. ./dev compilers
# runs this; README.md has the method. It fails if a claim of the manual does not hold.
set -euo pipefail

bench=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export LC_ALL=C PATH=$build:/usr/lib/llvm-19/bin:$PATH

die() {
	echo "compilers: $*" >&2
	exit 1
}

# This package holds the source of Lua 5.2. A fixed seed makes its hash tables the same in each run.
apt-get -qq download librust-lua52-sys-dev 2>errors || die "$(cat errors)"
dpkg-deb -x ./*.deb package
mv package/usr/share/cargo/registry/*/lua/src lua
rm lua/luac.c
flags=(-O2 -g -w -DLUA_USE_MKSTEMP '-Dluai_makeseed()=0')
clang=(clang --target=aarch64-linux-gnu -fuse-ld=lld -fdebug-info-for-profiling "${flags[@]}")

# run PROGRAM ARGUMENT...: leaves PROGRAM.data, and its output in PROGRAM.out.
run() {
	tracewalk record -q --driver emulate -o "$1.data" -- "./$1" "${@:2}" >"$1.out"
}

# rebuild FORMAT OPTION COMPILER...
rebuild() {
	local format=$1 option=$2
	shift 2
	"$@" lua/*.c -lm -o plain
	run plain "$bench/workload.lua"
	tracewalk profile -q plain.data --binary '/plain$' --format "$format" -o profile
	"$@" "$option=profile" lua/*.c -lm -o tuned
	run tuned "$bench/workload.lua"
	cmp plain.out tuned.out
	echo "Lua by $1, without and with --format $format:"
	tracewalk diff plain.data tuned.data --strict | tail -n 2 | tee totals
	grep -q '(-' totals || die "the profile gained nothing"
	echo
}

through_profgen() {
	tracewalk profile -q "$1.data" --binary "/$1\$" --format llvm-profgen -o unsymbolized
	llvm-profgen --use-offset=0 --unsymbolized-profile=unsymbolized --binary="$1" --format=text \
		--output=theirs 2>/dev/null
}

compare_lines() {
	echo "Lines that differ from llvm-profgen's: $({ diff theirs profile || true; } |
		grep -c '^>' || true) of $(wc -l <profile)"
	echo
}

# As much code as GCC's cc1 has, of which as many blocks run. Each copy of Lua has names of its own.
link_large() {
	local number tag letters=(p q r) calls=
	"${clang[@]}" -funique-internal-linkage-names -Dmain=lua_main -r -nostdlib lua/*.c -o one.o
	for ((number = 0; number < 200; number++)); do
		tag=${letters[number / 100]}$(printf %02d $((number % 100)))
		sed -E "s/lua/$tag/g; s/(__uniq\.)[0-9]{3}/\1$((100 + number))/g" one.o >"copy$number.o"
		((number % 5)) || calls+="int ${tag}_main(int, char **); ${tag}_main(count, words);"
	done
	echo "int main(int count, char **words) { $calls }" >large.c
	"${clang[@]}" large.c copy*.o -lm -o large
	rm copy*.o
}

# measure COMMAND...: the least CPU time and peak memory of three runs.
measure() {
	for _ in 1 2 3; do
		"$build/bench/bench-process" "$@"
	done | jq -s '{ cpu: map(.cpu) | min, memory: map(.peak_bytes) | min }'
}

rebuild gcc -fauto-profile aarch64-linux-gnu-gcc "${flags[@]}"
rebuild llvm -fprofile-sample-use "${clang[@]}"
through_profgen plain
compare_lines

link_large
sed 's/(20)/(5)/; s/(12)/(4)/; s/3000/30/; s/20000/200/g' "$bench/workload.lua" >short.lua
run large short.lua
export -f through_profgen
measure bash -ec 'through_profgen large' >theirs.json
measure tracewalk profile -q large.data --binary '/large$' --format llvm -o profile >ours.json
echo "On $(llvm-size -A large | awk '$1 == ".text" { printf "%.0f", $2 / 1e6 }') MB of code, in a file of" \
	"$(($(wc -c <large) / 1000000)) MB, as shares of what profile and llvm-profgen take:"
jq -s '{ cpu: (.[0].cpu / .[1].cpu), memory: (.[0].memory / .[1].memory) }' ours.json theirs.json >shares
jq -r '"CPU time \(.cpu * 100 | round)%, peak memory \(.memory * 100 | round)%"' shares
compare_lines
jq -e '.cpu <= 0.5 and .memory <= 1' shares >/dev/null || die "--format llvm costs too much"
