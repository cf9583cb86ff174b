#!/usr/bin/env bash
# usage: man_page.sh OUTPUT TRACEWALK...
# Writes tracewalk(1) from the help of the command that the last words run.
set -euo pipefail

output=$1
shift

to_roff() {
	awk -f "$(dirname "$0")/man_page.awk"
}

version=$("$@" --version)
overview=$("$@" --help)
mapfile -t commands < <(awk '/^  [a-z]/ { print $1 }' <<<"$overview")

{
	cat <<-EOF
		.TH TRACEWALK 1 "" "$version" "User Commands"
		.nr HY 0
		.nh
		.ad l
		.SH NAME
		tracewalk \\- decode Arm hardware trace
		.SH DESCRIPTION
	EOF
	to_roff <<<"$overview"
	for command in "${commands[@]}"; do
		echo ".SH TRACEWALK ${command^^}"
		"$@" "$command" --help | to_roff
	done
	cat <<-'EOF'
		.SH EXIT STATUS
		.TP
		.B 0
		The job was done, perhaps with losses, which are summed up on standard error.
		.TP
		.B 1
		It could not be done.
		.TP
		.B 2
		The call is wrong.
		.PP
		Once a recording is made,
		.B record
		exits as the program did.
		.SH ENVIRONMENT
		.TP
		.B TMPDIR
		Where piped or compressed input is spooled.
		.TP
		.B HOME
		Holds perf's cache of binaries,
		.IR .debug .
		.SH SEE ALSO
		.BR perf\-record (1),
		.BR perf\-arm\-spe (1)
	EOF
} >"$output.part"
mv "$output.part" "$output"
