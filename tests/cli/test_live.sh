#!/usr/bin/env bash
# Trace from a pipe that stays open: lines come as the bytes do, and Ctrl-C gives the result so far.
# shellcheck source=tests/support/test.sh
. "$(dirname "$0")/../support/test.sh"

llvm-mc-19 -triple=aarch64 -filetype=obj -o loop.o <<'EOF'
main:	bl spin
	b main
spin:	nop
	ret
EOF
ld.lld-19 -e 0 -Ttext=0x400000 loop.o -o loop
sync='\0\0\0\0\0\0\0\0\0\0\0\x80\1\1\0\4\x85\0\0\x40\0\0\0\0\0\x30'
round='\xf7\xf7\x95\1\xf7'
# The same with the return stack on, which only its missing address shows.
stacked='\xf7\xf7\xf7'

# begin ARGS...: runs tracewalk on the FIFO, which descriptor 3 then writes to.
begin() {
	rm -f fifo sent
	mkfifo fifo
	env --default-signal tracewalk "$@" >out 2>err <fifo &
	exec 3>fifo
}

send() {
	printf '%b' "$1" | tee -a sent >&3
}

# await COUNT REGEX: waits for so many lines.
await() {
	for _ in {1..600}; do
		[ "$(grep -cE "$2" out)" -lt "$1" ] || return 0
		sleep 0.05
	done
	fail "no $1 lines with '$2' while the pipe was open: $(cat out err)"
}

# end ARGS...: closes the pipe. What came out must be what a file of the same bytes gives.
end() {
	exec 3>&-
	wait $!
	tracewalk "$@" sent 2>/dev/null | diff - out
}

begin dump --elf loop -
send "$sync$round"
await 3 range
send '\xf7\xf7\x95'
await 5 range
send '\1\xf7'
await 6 range
end dump --elf loop
expect_equal messages "$(cat err)" ""

# Bytes before the first sync point, and a FIFO by its name.
begin dump --format jsonl --packets fifo
send '\xf7\xf7\xf6'
sleep 0.4
send "$sync$round\\x9d\\0"
await 3 '"atom"'
end dump --format jsonl --packets
expect_match err 'ends inside a packet'

begin dump --raw -
send "$sync"
await 1 ' raw'
send "$round$round"
await 2 ' raw'
end dump --raw

# Settings that show late.
begin dump --elf loop -
send "$sync\\xf7"
await 1 range
send "\\xf7\\xf7$stacked$stacked$stacked$stacked$sync$stacked$stacked$stacked"
await 24 range
end dump --elf loop
expect_no_match out gap

# The first bytes pass for an ITM's.
begin dump --format jsonl --packets -
send '\1a\1b\1c\1d\1e\1f'
await 1 instrumentation
send "$sync$round$round$sync$round$round"
await 12 '"atom"'
exec 3>&-
wait $!
expect_match err 'dumped again from its start'
tracewalk dump --format jsonl --packets -q sent >whole
tail -n "$(wc -l <whole)" out | diff - whole

# A character of two bytes, in two writes to a stimulus port.
begin dump --protocol itm --port 0 -
send '\0\0\0\0\0\x80\1h\1i\1\n\1\xc3'
await 1 '^hi$'
send '\1\xa9\1\n'
await 1 '^é$'
end dump --protocol itm --port 0

# What cannot be used is refused without waiting for the end.
begin dump --elf absent -
send "$sync"
status=0
wait $! || status=$?
expect_equal status $status 1
expect_match err absent

# interrupt ARGS...: the writer stays, as a probe in another terminal would.
interrupt() {
	begin "$@" --elf loop -
	send "$sync$round$round"
	# It has read the bytes once it catches the signal, whose bit is 2.
	until ((0x$(awk '/^SigCgt/ { print $2 }' /proc/$!/status) & 2)); do
		sleep 0.05
	done
	kill -INT $!
	wait $!
	expect_match err 'interrupted'
	tracewalk "$@" --elf loop sent 2>/dev/null | diff - out
}

interrupt profile
interrupt report --format jsonl
interrupt dump
