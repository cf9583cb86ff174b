#!/usr/bin/env bash
# dump and report on a few records whose answers can be worked out on paper.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

# packet HEADER SIZE PAYLOAD
packet() {
	local i text
	printf -v text '\\x%02x' "$1"
	for ((i = 0; i < $2; i++)); do
		printf -v text '%s\\x%02x' "$text" $(($3 >> 8 * i & 255))
	done
	printf '%b' "$text"
}

# access TID PC STORE EVENTS LATENCY VA [SOURCE]
access() {
	packet 0xb0 8 $(($2 | 1 << 63))
	packet 0x49 1 "$3"
	packet 0x62 4 "$4"
	packet 0x98 2 "$5"
	packet 0xb2 8 "$6"
	[ $# = 6 ] || packet 0x43 1 "$7"
	packet 0x65 4 "$1"
	packet 0x01 0 0
}

cat >code.s <<'END'
	.globl first, "=second,2"
	.type first, %function
	.type "=second,2", %function
first:
	nop; nop
	nop
	.size first, 12
"=second,2":
	nop
	.size "=second,2", 4
END
clang-19 --target=aarch64-linux-gnu -g -nostdlib -static -fuse-ld=lld -Wl,-e,first,-Ttext=0x400000 \
	code.s -o code

# Threads 1 and 2 write their own words of one line, and one word of the next; both read a third.
{
	for latency in 1 2 3 4; do
		access 1 0x400000 0 0x06 $latency 0x5080 0
	done
	access 2 0x400004 0 0x0e 10 0x5088 8
	access 2 0x400008 0 0x0e 90 0x5008 9
	access 1 0x40000c 0 0x30e 300 0x9000 14
	access 1 0x40000c 1 0x20006 6 0x0b00000000005000
	access 2 0x40000c 1 0x40006 7 0x5008
	access 1 0x40000c 1 0x06 8 0x5040
	access 2 0x400000 0 0x06 9 0x5040
} >trace.spe
input=(trace.spe --protocol spe --elf code)

# expect_report JQ_FILTER WANT OPTION...
expect_report() {
	expect_status 0 tracewalk report "${input[@]}" --strict --format jsonl "${@:3}"
	expect_equal "report ${*:3}" "$(jq -r "$1 | map(tostring) | join(\" \")" out | paste -sd ,)" "$2"
}

expect_report '[.name, .count]' \
	"instructions 11,memory 11,l1d-access 11,l1d-miss 3,llc-access 1,llc-miss 1,partial-predicate 1,empty-predicate 1" \
	--section events
hot=(--section hot-spots --event L1D-miss)
expect_report '[.event, .function, .count, .percent, .mean_latency]' \
	"l1d-miss first 2 66.67 50,l1d-miss =second,2 1 33.33 300" "${hot[@]}"
expect_report '[.line, .count]' "5 6,9 4,6 1" --section hot-spots --event retired --by line
expect_report '[.address, .count]' "0x400000 5,0x40000c 4" --section hot-spots --event l1d-access \
	--by address --limit 2
expect_report '[.binary, .count]' "code 6" "${hot[@]}" --by binary trace.spe
expect_report '[.op, .count, .mean, .min, .p50, .p90, .max]' \
	"all 11 40 1 7 90 300,load 8 52 1 4 300 300,store 3 7 6 7 8 8" --section latency
expect_report '[.from, .to, .count]' "8 15 2,16 31 0,32 63 0,64 127 1,128 255 0,256 511 1" \
	--section histogram --op load,branch --min-latency 9
expect_report '[.data_source, .source, .count]' "0 l1d 4,8 l2 1,9 peer-core 1,14 dram 1,null null 1" \
	--section sources --reg MIDR=0x410fd0c0
expect_report '[.source]' "local-chip,l1d,l2,null,null" --section sources --reg MIDR=0xc00fac40
expect_report '[.data_source, .source]' "0 null" --section sources --limit 1
expect_report '[.address, .loads, .stores, .from_peers, .tids, .sharing]' \
	"0x5080 5 0 0 1 2 read-only,0x5000 1 2 1 1 2 false,0x5040 1 1 0 1 2 true,0x9000 1 0 0 1 null" \
	--section cache-lines --reg MIDR=0x410fd0c0
expect_report '[.address, .tid, .reads, .writes, .code_address]' \
	"0x5000 1 null 0 0x40000c,0x5000 2 8 8 0x40000c,0x5040 1 null 0 0x40000c,0x5040 2 0 null 0x400000" \
	--section sharing
expect_report '[.address, .count, .threads]' "0x5000 10 2,0x9000 1 1" --section pages
expect_report '[.address, .count, .tids]' "0x5000 4 2" --section pages --tid 2

expect_status 0 tracewalk report "${input[@]}"
expect_match out '^l1d-miss: 3 records, by function$'
expect_match out '66\.67% +2 +50 +code +first$'
expect_match out '0x5000 +2 +1 2 +false$'
expect_status 0 tracewalk report "${input[@]}" --format csv
expect_equal "headings" "$(grep -c '^event,' out)" 1
expect_match out "^llc-miss,100.00,1,300,.*,\"'=second,2\"$"

# Without the code, the addresses are still ranked.
expect_status 0 tracewalk report trace.spe --protocol spe --by address --event llc-miss
expect_match out '0x40000c +\[no code\]'
expect_match err 'left the known code'

expect_status 0 tracewalk dump "${input[@]}" --op store --event partial-predicate --format jsonl
expect_equal "record" "$(jq -c '[.tid, .op, .va, .tag, .events, .symbol]' out)" \
	'[1,"store","0x5000",11,"0x20006","=second,2"]'
expect_status 0 tracewalk dump "${input[@]}" --min-latency 300 --reg MIDR=0x410fd0c0
expect_match out 'tid=1 0x40000c =second,2 \(code\) LD GP-REG .* LLC-REFILL .* data_source=14 \(dram\)$'
expect_status 0 tracewalk dump "${input[@]}" --format csv
expect_equal "rows" "$(wc -l <out)" 12
expect_equal "columns" "$(sed 's/"[^"]*"//' out | awk -F, '{ print NF }' | sort -u)" 29
expect_match out "^0,0,,1,,load,LD GP-REG,0x400000,0,0x6,1,.*,code,0x400000,first,0$"
expect_status 0 tracewalk dump "${input[@]}" --binary other --format jsonl
expect_equal "other binary" "$(cat out)" ""

# Damage is counted, and --strict makes it a failure.
cp trace.spe damaged.spe
printf '\xff' | dd of=damaged.spe bs=1 seek=36 conv=notrunc status=none
expect_status 0 tracewalk dump damaged.spe --protocol spe --format jsonl
expect_equal "records" "$(wc -l <out)" 10
expect_match err 'bad packet.*once, 36 bytes, at offset 0x24'
expect_status 1 tracewalk report damaged.spe --protocol spe --elf code --strict

expect_status 1 tracewalk report "${input[@]}" --op branch
expect_match err 'empty: .* none of the 11 records'
expect_status 1 tracewalk profile "${input[@]}"
expect_match err 'empty: no SPE record is of a branch'
expect_status 1 tracewalk report "${input[@]}" --by target
expect_status 2 tracewalk report "${input[@]}" --event l1d-miss,l9-miss
expect_match err 'choose.*llc-miss'
expect_status 2 tracewalk report "${input[@]}" --op ''
expect_status 2 tracewalk dump "${input[@]}" --packets --format csv
printf '\0\0\0\0\0\0\0\0\0\0\0\x80' >etm.bin
for option in --op=load --format=csv; do
	expect_status 1 tracewalk dump etm.bin $option
	expect_match err 'holds no SPE'
done

# A build in which the loads have moved gives its names to no sample.
for padding in '' 'add x0, x0, x0'; do
	echo ".globl f; .type f, %function; f: $padding; .rept 16; ldr x0, [x1]; add x0, x0, x0; .endr
		.size f, . - f" >loads.s
	clang-19 --target=aarch64-linux-gnu -nostdlib -static -fuse-ld=lld \
		-Wl,-e,f,-Ttext=0x400000,--build-id=none loads.s -o "loads${padding:+-rebuilt}"
done
for ((pc = 0x400000; pc < 0x400080; pc += 8)); do
	access 1 $pc 0 0x06 1 0x5000
done >loads.spe
input=(loads.spe --protocol spe --elf loads)
expect_report '[.function, .count]' "f 16" --section hot-spots --event retired
expect_status 1 tracewalk report loads.spe --protocol spe --elf loads-rebuilt --strict
expect_match err 'another build ran'
expect_status 0 tracewalk report loads.spe --protocol spe --elf loads-rebuilt --section hot-spots
expect_match out 'no symbol'
