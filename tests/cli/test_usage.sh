#!/usr/bin/env bash
# Help, the forms of options, wrong calls and unreadable inputs.
# shellcheck source=tests/cli/inputs.sh
source "$(dirname "$0")/inputs.sh"

expect_status 0 tracewalk --version
expect_match out '^tracewalk [0-9]+\.[0-9]+\.[0-9]+$'
for command in info dump profile; do
	expect_status 0 tracewalk help
	expect_match out "^  $command "
	expect_status 0 tracewalk "$command" --help
	expect_match out "^usage: tracewalk $command "
	expect_match out "^  tracewalk $command "
	expect_match out '^  --sysroot DIR '
	expect_no_match out '.{81}'
	tracewalk help "$command" | expect_text out
done

# Each of these means the same.
tracewalk profile trace.bin --image code.bin@0x1000 --format jsonl >want
cp trace.bin ./-dash
while read -ra words; do
	tracewalk profile "${words[@]}" <trace.bin | expect_text want
done <<'CALLS'
--image=code.bin@4096 --format=JSONL trace.bin
--format jsonl trace.bin --image code.bin@0X1000 -o- --threads 2 --walker capstone
--format jsonl --image code.bin@04096 -- -dash
- --format jsonl --image code.bin@0x1000 --protocol etm4 --framing none --symfs .
trace.bin --format jsonl --image code.bin@0x1000 --reg trcidr8=0 --reg Midr=0x1410fd0c0
trace.bin --format jsonl --image code.bin@0x1000 --reg TRCIDR12=0 --reg TRCAUTHSTATUS=0xcc
CALLS
cp code.bin a@b.bin
expect_status 0 tracewalk profile trace.bin --image a@b.bin@0x1000

expect_error 2 '^usage: '
while IFS='|' read -r status call message; do
	read -ra words <<<"$call"
	expect_error "$status" "$message" "${words[@]}" </dev/null
	expect_equal "lines for $call" "$(wc -l <err)" 1
done <<'CALLS'
2|porfile x|did you mean 'profile'
2|frobnicate|no command 'frobnicate'; see
2|--sysroot x dump|a command must come before --sysroot
2|dump|dump needs INPUT
2|dump a b|'b' is another
2|dump x --packet|did you mean --packets\?
2|dump x -raw|did you mean --raw\?
2|dump x --trace_id=1|did you mean --trace-id\?
2|dump x --zzz|no option --zzz; see
2|dump x --raw=1|takes no value
2|dump x --cpu|--cpu needs a value
2|dump x -o --strict|-o needs a value
2|dump x --sysroot=|needs a value
2|dump x --format xml|one of text, jsonl
2|dump x --cpu -1|whole number
2|dump x --cpu 1x|whole number
2|dump x --cpu 0x|whole number
2|dump x --cpu 0x0x1|whole number
2|dump x --tid 2147483648|whole number
2|dump x --tid 18446744073709551617|whole number
2|dump x --trace-id 128|from 0 to 127
2|dump x --reg TRCFOO=1|TRCCONFIGR, TRCTRACEIDR
2|dump x --reg TRCIDR0|NAME=VALUE
2|dump x --reg TRCIDR0=0x100000000|32-bit
2|dump x --image code.bin|FILE@ADDRESS
2|dump x --elf app@0xZ|not an address
2|dump x --binary (|regular expression
2|profile - -|only once
1|info absent|absent.*No such file
1|dump code.bin|code.bin.*not trace
1|dump -|standard input
1|dump trace.bin --elf code.bin|code.bin.*ELF
1|dump trace.bin --sysroot absent|--sysroot absent: No such file
1|dump trace.bin --buffer etb|--buffer etb matches nothing; the buffers are: raw$
1|dump trace.bin --trace-id 5 --reg TRCTRACEIDR=9|--trace-id 0x5 matches nothing.*ID 0x9
1|info trace.bin --cpu 3|--cpu 3 matches nothing
CALLS
