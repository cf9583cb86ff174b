#!/usr/bin/env bash
# GDB's remote protocol byte for byte: sound packets, damaged ones, and wrong requests.
# shellcheck disable=SC2016 # a dollar begins a packet
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=tests/replay/firmware.sh
source "$source_dir/tests/replay/firmware.sh"

firmware firmware.elf thumbv7m-none-eabi

# framed TEXT: makes a packet of each [DATA] in it.
framed() {
	awk 'BEGIN { for (i = 1; i < 256; i++) code[sprintf("%c", i)] = i }
	{
		for (; match($0, /\[[^]]*\]/); $0 = substr($0, RSTART + RLENGTH)) {
			data = substr($0, RSTART + 1, RLENGTH - 2)
			for (sum = i = 0; i++ < length(data);) sum += code[substr(data, i, 1)]
			printf "%s$%s#%02x", substr($0, 1, RSTART - 1), data, sum % 256
		}
		printf "%s", $0
	}' <<<"$1"
}

# expect_reply REQUEST REPLY [TRACE]. Line feeds between packets mean nothing.
expect_reply() {
	printf '%b' "$(framed "$1")" >request
	expect_status 0 tracewalk replay "${3:-fault.bin}" --elf firmware.elf <request
	expect_equal "${1:0:60}" "$(tr -d '\n' <out)" "$(framed "$2")"
}

hex() {
	printf %s "$1" | od -An -v -tx1 | tr -d ' \n'
}

stop='T05thread:1;'
long=$(printf 'q%.0s' {1..16384})
while read -r request reply; do
	expect_reply "$request" "$reply"
done <<-EOF
	\$?#3f +\$T05thread:1;#d7
	\$?#3F +[$stop]
	+junk\\x03\\xff[?]+ +[$stop]
	\$?#00[?] -+[$stop]
	\$?#3z -
	\$?#3
	\$?
	\$m80\$?#[?] +[$stop]
	-[?]- +[$stop][$stop]
	\$?\\x00#3f +[E01]
	[] +[]
	[$long] +[]
	[q$long][?] +[E01]+[$stop]
	[QStartNoAckMode]\$?#00-[?] +[OK][E01][$stop]
	[vMustReplyEmpty][qXfer:osdata:read::0,1][p0][X8000,0:] +[]+[]+[]+[]
	[m8000,2][m8016,ffffffffffffffff] +[00bf]+[fde700bf]
	[m801a,1][m7fff,2][mffffffffffffffff,8] +[E01]+[E01]+[E01]
	[m][m8000][m8000,][m8000,2x][m10000000000008000,2][m-1,1] +[E01]+[E01]+[E01]+[E01]+[E01]+[E01]
	[M8000,1:00][G00][Pf=00800000][Z2,8018,4] +[E01]+[E01]+[E01]+[E01]
	[Hg2][Hg][Hg1x][Hc7][T0][T2] +[E01]+[E01]+[E01]+[E01]+[E01]+[E01]
	[Hg0][Hc-1][T1] +[OK]+[OK]+[OK]
	[Z0,][Z0,8000][z0,8000,2;][z0,8000,2] +[E01]+[E01]+[E01]+[OK]
	[c8000][bs1][C][C1][vCont;][vCont;t][vCont;s:2][vCont;r8000][vCont;cc] $(printf '+[E01]%.0s' {1..9})
	[s][bc][bs][S0b] +[T05replaylog:end;thread:1;]+[T05replaylog:begin;thread:1;]+[T05replaylog:begin;thread:1;]+[$stop]
	[bc][vCont;r8000,8010:1;c][g] +[T05replaylog:begin;thread:1;]+[$stop]+[$(printf 'x%.0s' {1..120})10800000xxxxxxxx]
	[Z0,800c,2][Z1,800c,2][z0,800c,2][bc][z1,800c,2][bs][c] +[OK]+[OK]+[OK]+[$stop]+[OK]+[$stop]+[T05replaylog:end;thread:1;]
	[qXfer:threads:read::1,7][qXfer:threads:read::ffffffffffffffff,ffffffffffffffff] +[mthreads]+[l]
	[qXfer:threads:read:][qXfer:threads:read::0][qXfer:features:read:other.xml:0,1] +[E01]+[E01]+[]
	[qRcmd,6][qRcmd,zz][qRcmd,676170732070617373] +[E01]+[E01]+[OK]
	[qtracewalk.frame:1,ffffffffffffffff][qtracewalk.frame:0,0][qtracewalk.frame:1] +[E01]+[E01]+[E01]
	[vFile:open:$(hex fault.bin),0,0][vFile:open:$(hex firmware.elf),1,0] +[F-1,2]+[F-1,2]
	[vFile:open:$(hex firmware.elf),0,0][vFile:pread:0,3,1][vFile:close:0] +[F0]+[F3;ELF]+[F0]
	[vFile:pread:0,1,0][vFile:close:0][vFile:open:2,0,0][vFile:pread:0,1] +[F-1,9]+[F-1,9]+[E01]+[E01]
	[D][?] +[OK]
	[k][?] +
EOF

# A Ctrl-C stops a long run.
{
	printf '%b' "$(start_at 14)"
	head -c 200000 /dev/zero | tr '\0' '\367'
} >long.bin
expect_reply '[Z0,8000,2][bc]\x03' '+[OK]+[T02thread:1;]' long.bin

printf '%b' "$(start_at 00; atoms_e 1; overflow)" >cut.bin
expect_reply '[?]' "+[$stop]" cut.bin
expect_match err 'the trace ends in a gap'

# A snapshot's stack is not that of any moment in the trace.
llvm-objcopy-19 -O binary -j .text firmware.elf code.bin
printf '%s\n' '[device_list]' 0=cpu.ini 1=etm.ini '[trace]' metadata=trace.ini >snapshot.ini
printf '%s\n' '[trace_buffers]' buffers=b '[b]' name=ETB file=fault.bin >trace.ini
printf '%s\n' '[device]' name=etm class=trace_source type=ETM4 \
	'[regs]' TRCCONFIGR=0 TRCIDR0=0 TRCIDR2=0x484 >etm.ini
printf '%s\n' '[device]' name=cpu class=core type=Cortex-M7 '[dump1]' file=code.bin address=0x8000 \
	'[dump2]' file=fault.bin address=0x20000000 >cpu.ini
framed '[m8000,2][m20000000,2]' >request
expect_status 0 tracewalk replay . <request
expect_equal "dumps" "$(tr -d '\n' <out)" "$(framed '+[00bf]+[E01]')"

# Any bytes at all, here those of a program, end without a failure.
expect_status 0 tracewalk replay fault.bin --elf firmware.elf <"$build/tracewalk"

for wrong in - "fault.bin -o file" "fault.bin --binary x"; do
	read -ra words <<<"$wrong"
	expect_status 2 tracewalk replay "${words[@]}" </dev/null
done
expect_status 1 tracewalk replay fault.bin --elf firmware.elf --tid 5 </dev/null
expect_match err 'tid 5 ran no code'
expect_status 1 tracewalk replay gap.bin --elf firmware.elf --strict </dev/null
expect_match err overflow
