# shellcheck shell=bash
# What the tests of compilers' profiles share.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

PATH=/usr/lib/llvm-19/bin:$PATH
programs=$source_dir/tests/profile/programs
export programs

# Of app, as trace, or as the event in $event.
record() {
	tracewalk record --driver emulate -q ${event:+-e "$event"} -- ./app >/dev/null
}

# profile FORMAT [OPTION...]: of perf.data, or else of $input, as the file app.FORMAT.
profile() {
	expect_status 0 tracewalk profile "${input:-perf.data}" --binary '/app$' --format "$@" -o "app.$1"
}

# run_next COMPILER ARGUMENT...: the command that tracewalk has printed, made whole.
run_next() {
	local flags
	flags=$(sed -n 's/^tracewalk: next: [a-z]* \(.*\) \.\.\.$/\1/p' err)
	[ -n "$flags" ] || fail "no next command: $(cat err)"
	eval "\"\$@\" $flags" 2>remarks || fail "$(cat remarks)"
}
