# shellcheck shell=bash
# What the tests of limits share.
# shellcheck source=tests/cli/inputs.sh
source "$(dirname "${BASH_SOURCE[0]}")/../cli/inputs.sh"

cp "$source_dir"/examples/capture/{perf.data,primes} .

is_sanitized=false
if grep -q '^TRACEWALK_SANITIZE:STRING=.' "$build/CMakeCache.txt"; then
	is_sanitized=true
fi
export ASAN_OPTIONS=exitcode=99:quarantine_size_mb=16 UBSAN_OPTIONS=exitcode=99

# capped ARGUMENT...: tracewalk with $mebibytes of memory and 10 s of CPU time. A minute of waiting
# ends it too. A sanitizer gets more time. It reserves terabytes of addresses, so it has to keep the
# cap on memory itself.
mebibytes=256
capped() (
	if $is_sanitized; then ulimit -t 40; else ulimit -t 10; fi
	$is_sanitized || ulimit -v $((mebibytes << 10))
	local caps=hard_rss_limit_mb=$((2 * mebibytes)):max_allocation_size_mb=$mebibytes
	exec env ASAN_OPTIONS="$ASAN_OPTIONS:$caps" timeout 60 tracewalk "$@" --threads 2
)

# survives ARGUMENT...: it does the job or says why not, and does not blame memory.
survives() {
	local status=0
	capped "$@" >out 2>err || status=$?
	[ "$status" = 0 ] || { [ "$status" = 1 ] && [ -s err ]; } ||
		fail "$*: exit status $status; it said: $(cat err)"
	[[ $(<err) != *'out of memory'* ]] || fail "$*: $(cat err)"
}

# repeat COUNT: standard input so many times over, where COUNT is a power of two.
repeat() {
	local count file=repeated.$BASHPID
	cat >"$file.1"
	for ((count = 1; count < $1; count *= 2)); do
		cat "$file.$count" "$file.$count" >"$file.$((2 * count))"
	done
	cat "$file.$1"
	rm "$file".*
}

# le SIZE NUMBER...: little-endian numbers.
le() {
	local number i format=
	for number in "${@:2}"; do
		for ((i = 0; i < $1; i++)); do
			printf -v format '%s\\x%02x' "$format" $((number >> 8 * i & 255))
		done
	done
	printf '%b' "$format"
}
