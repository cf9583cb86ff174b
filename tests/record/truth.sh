# shellcheck shell=bash
# Records under the emulated driver, and holds profiles against what really ran.

# record STATUS SPEC ARGUMENT...: the program's output is then in "said", and ours in "told".
record() {
	local status=$1 spec=$2
	shift 2
	expect_status "$status" tracewalk record --driver emulate -e "$spec" --truth truth "$@"
	mv out said
	mv err told
}

counts() {
	jq -r 'select(.kind == "range" or .kind == "branch") |
		[.binary, .start, .last, .end, .not_taken, .from, .to_binary, .to, .count] | @tsv' "$1" |
		sort
}

# expect_truth OPTION...: the profile is then in "out".
expect_truth() {
	expect_status 0 tracewalk profile perf.data --format jsonl "$@"
	diff <(counts truth) <(counts out) >&2 || fail "line ${BASH_LINENO[0]}: not the true counts"
}

# address_of SYMBOL [PROGRAM]
address_of() {
	printf '0x%x' "0x$(llvm-nm-19 "${2:-app}" | awk -v name="$1" '$3 == name { print $1 }')"
}

# runs_of FUNCTION [PROGRAM]: how often the profile has it entered.
runs_of() {
	jq -n --arg start "$(address_of "$@")" --arg name "/${2:-app}" \
		'[inputs | select(.start == $start and (.binary | endswith($name))).count] | add' out
}
