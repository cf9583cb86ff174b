#!/usr/bin/env bash
# What a probe's owner has: trace with no registers, and firmware as Intel HEX or S-records.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

printf '%s\n' 'loop: bl leaf' 'bne loop' 'leaf: bx lr' >fw.s
clang-19 --target=thumbv7m-none-eabi -c fw.s -o fw.o
ld.lld-19 -N -e 0x8000 -Ttext=0x8000 fw.o -o fw.elf
llvm-objcopy-19 -O ihex fw.elf fw.hex
llvm-objcopy-19 -O srec fw.elf fw@2.srec

# Two laps, from a unit with a return stack, cycle counts in commit mode 1, and a depth of 1.
printf '\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x09\x01\x04\x04\x83\x00\x80\x00\x00\x00%b' \
	'\xff\x2d\x01\x0e\x40\xfb\x2d\x01\x0e\x41' >trace.bin

instructions() {
	tracewalk profile trace.bin "$@" --format jsonl |
		jq -s 'map(select(.kind == "range") | .count * .instructions) | add'
}

for code in --elf=fw.elf --image=fw.hex --image=fw.hex@0x8000 --image=fw@2.srec; do
	expect_equal "$code" "$(instructions "$code" --strict)" 6
done
while IFS='|' read -r code message; do
	expect_status 1 tracewalk profile trace.bin "$code"
	expect_match err "$message"
done <<-'EOF'
	--image=fw.hex@0|own addresses begin at 0x8000
	--elf=fw.hex|give it with --image
	--image=fw.elf@0x8000|give it with --elf
EOF

expect_status 0 tracewalk info trace.bin --image fw.hex
expect_match out 'M profile, cycle counts, return stack, speculation'
expect_match out 'Inferred: protocol, profile, TRCCONFIGR=0x1011, .*TRCIDR8=0x1$'

# What is given wins, even 0, and the rest is still inferred.
unit() {
	tracewalk info trace.bin --image fw.hex "$@" --format jsonl |
		jq -r 'select(.kind == "unit") | "\(.trcconfigr) \(.trcidr8) \(.inferred | join(","))"'
}
expect_equal TRCCONFIGR "$(unit --reg TRCCONFIGR=0)" '0x0 0x1 protocol,profile,trcidr0,trcidr2,trcidr8'
expect_equal TRCIDR8 "$(unit --reg TRCIDR8=0 --reg TRCCONFIGR=1 --protocol etm4)" \
	'0x1 0x0 profile,trcidr0,trcidr2'
expect_status 1 tracewalk profile trace.bin --image fw.hex --reg TRCIDR8=0 --strict
