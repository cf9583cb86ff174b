#!/usr/bin/env bash
# --format llvm, against known counts, llvm-profgen and clang.
# shellcheck source=tests/profile/compilers.sh
source "$(dirname "$0")/compilers.sh"

target=(--target=aarch64-linux-gnu -fuse-ld=lld -Qunused-arguments)
cc=(clang "${target[@]}" -O2 -g -fdebug-info-for-profiling)

# Leaves the lines in which the two differ in the file differences.
compare_with_profgen() {
	profile llvm-profgen
	llvm-profgen --use-offset=0 --unsymbolized-profile=app.llvm-profgen --binary=app \
		--format=text --output=theirs 2>/dev/null
	profile llvm
	{ diff theirs app.llvm || true; } | { grep '^[<>]' || true; } >differences
}

expect_same_as_profgen() {
	compare_with_profgen
	expect_match theirs '^main:'
	[ ! -s differences ] || fail "$*: $(head differences)"
}

expect_known_counts() {
	local want
	for want in '^hot:[0-9]+:900$' '^rare:[0-9]+:100$' '^spin:[0-9]+:1$' '^main:[0-9]+:1$' \
		'^ [0-9.]+: 1000 hot:900 rare:100$' '^ 2: add:[1-9]' '^  2: 900$' '^ 4: 0$'; do
		expect_match app.llvm "$want"
	done
	expect_no_match app.llvm never
}

# llvm-profgen takes each turn of spin()'s loop for a call. That is the only difference.
"${cc[@]}" "$programs/calls.c" -o app
record
compare_with_profgen
expect_known_counts
expect_equal differences "$(sed -E 's/:[0-9]+:/:TOTAL:/; s/ +[0-9.]+: / /' differences | xargs)" \
	'< spin:TOTAL:500 < 500 spin:499 > spin:TOTAL:1 > 500'

# clang adds 1 to an entry count. It promotes and inlines only what the profile shows to be hot.
remarks=(-Rpass='inline|pgo-icall-prom' -S -emit-llvm "$programs/calls.c" -o app.ll)
run_next clang "${target[@]}" "${remarks[@]}"
expect_match remarks 'Promote indirect call to hot with count 900 out of 1000'
expect_match remarks "'large' inlined into 'main'"
expect_match app.ll '"function_entry_count", i64 101}'
expect_match app.ll '"function_entry_count", i64 2}'
"${cc[@]}" "${remarks[@]}" 2>remarks
expect_no_match remarks "Promote|'large' inlined"

# Every kind of input gives the same.
mv app.llvm direct
for format in jsonl branch-list; do
	profile $format
	input=app.$format profile llvm
	cmp direct app.llvm
done
for terms in period=1 period=1,branch_filter=1,previous_target=1; do
	event=arm_spe_0/$terms/ record
	compare_with_profgen
	expect_match app.llvm '^hot:[1-9][0-9]*:900$'
	expect_match app.llvm ' hot:900 rare:100$'
	expect_match app.llvm '^spin:[1-9][0-9]*:1$'
	expect_equal "lines of SPE's that differ" "$(wc -l <differences)" 4
done

for flags in '-gdwarf-4 -no-pie' -flto=thin -gline-tables-only '-static -gz' -gsplit-dwarf; do
	# shellcheck disable=SC2086
	"${cc[@]}" $flags "$programs/calls.c" -o app
	record
	profile llvm
	expect_known_counts
done
rm ./*.dwo
expect_status 1 tracewalk profile perf.data --binary '/app$' --format llvm
expect_match err 'tells of no function that ran; .* keep any .dwo files'

# C++, and the discriminators of an AutoFDO kernel, which are wider than libdw's.
for flags in -O3 '-mllvm -enable-fs-discriminator'; do
	# shellcheck disable=SC2086
	"${cc[@]}" --driver-mode=g++ $flags "$programs/steps.cc" -o app
	record
	expect_same_as_profgen "$flags"
done
expect_match app.llvm '^ +[0-9]+\.([2-9][0-9]{7}|[0-9]{9,}): '
run_next clang "${target[@]}" -S -emit-llvm "$programs/steps.cc" -o app.ll
expect_match app.ll '"function_entry_count", i64 1001}'

# An unrolled loop has a duplication factor.
cat >sum.c <<-'EOF'
	int numbers[4096];
	__attribute__((noinline)) int sum(int count) {
		int total = 0;
		for (int i = 0; i < count; i++)
			total += numbers[i];
		return total;
	}
	int main(int argc, char **argv) { return sum(4096 * argc); }
EOF
"${cc[@]}" sum.c -o app
record
expect_same_as_profgen sum.c
expect_match app.llvm '^ 3: 4096$'

# llvm-profgen leaves out the targets in other binaries, so that clang would expect own() every time.
# And it lets an inlined line run less often than the calls on it, which it does for no other line.
cat >mixed.c <<-'EOF'
	int toupper(int);
	volatile int sink;
	__attribute__((noinline)) int own(int c) { return sink = c; }
	int (*volatile pick[2])(int) = { toupper, own };
	static void twice(void) { __asm__ volatile("bl own; bl own" ::: "x0", "x8", "x30"); }
	int main(void) {
		for (int i = 0; i < 1000; i++)
			pick[i % 10 == 0](0);
		twice();
	}
EOF
"${cc[@]}" mixed.c -o app
record
compare_with_profgen
expect_equal differences "$(sed -E 's/ +[0-9.]+: / /' differences | xargs)" \
	'< 1000 own:100 > 1000 toupper:900 own:100 < 1 own:2 > 2 own:2'

# A library, with a debug file, beside a program that has pseudo-probes.
"${cc[@]}" -shared -fPIC -Wl,--build-id "$programs/library.c" -o libwork.so
llvm-objcopy --only-keep-debug libwork.so libwork.debug
llvm-objcopy --strip-all --add-gnu-debuglink=libwork.debug libwork.so
clang "${target[@]}" -O2 -g -fpseudo-probe-for-profiling "$programs/app.c" -L. -lwork \
	-Wl,-rpath,"\$ORIGIN" -o app
record
expect_status 0 tracewalk profile perf.data --format llvm -o all/
expect_match err 'app: has pseudo-probes.* without -fpseudo-probe-for-profiling'
expect_equal files "$(ls all)" libwork.so.prof
expect_match all/libwork.so.prof '^in_library:[0-9]+:900$'
expect_status 1 tracewalk profile perf.data --binary '/(app|libwork.so)$' --format llvm -o few/ --strict
expect_status 1 tracewalk profile perf.data --binary '/app$' --format llvm -o none
[ ! -e none ]

# Lines without declarations would be counted from the top of the file.
clang "${target[@]}" -O2 -gline-tables-only -c "$programs/library.c"
"${cc[@]}" "$programs/app.c" library.o -o app
record
profile llvm
expect_match err 'some functions that ran are left out'
expect_no_match app.llvm '^in_library'
expect_match app.llvm '^often:[0-9]+:900$'
llvm-objcopy --strip-debug app
expect_status 1 tracewalk profile perf.data --format llvm
expect_match err 'no binary has debug information.* build with -g -fdebug-info-for-profiling'

# Thumb firmware, and code at a kernel's addresses. Their counts are those of QEMU's own log.
cat >start.c <<-'EOF'
	int main(void);
	void _start(void) { main(); __builtin_trap(); }
EOF
bare=(-O2 -g -fdebug-info-for-profiling -fuse-ld=lld -nostdlib -static "$programs/calls.c" start.c)

# count_log ISA PREFIX: a saved profile of the instructions in the file log. PREFIX goes before each
# address, which has six digits.
count_log() {
	llvm-objdump -d app | awk -v isa="$1" -v path="$PWD/app" -v prefix="$2" '
		function line(kind, rest, count) {
			printf "{\"kind\":\"%s\",\"binary\":\"%s\",%s,\"count\":%d}\n", kind, path, rest, count
		}
		function key(name, address) { return "\"" name "\":\"0x" prefix address "\"" }
		FILENAME == "-" && sub(/:$/, "", $1) && $1 ~ /^[0-9a-f]+$/ {
			last = after[last] = substr($1, length($1) - 5)
		}
		FILENAME == "log" && /^Trace/ {
			split($4, words, "/")
			pc = substr(words[2], length(words[2]) - 5)
			runs[pc]++
			if (before && after[before] != pc) edges[before " " pc]++
			before = pc
		}
		END {
			print "{\"kind\":\"profile\",\"version\":1}"
			print "{\"kind\":\"binary\",\"path\":\"" path "\"}"
			delete runs[before]
			for (pc in runs)
				line("range", key("start", pc) "," key("last", pc) "," key("end", after[pc]) \
					",\"not_taken\":0,\"instructions\":1,\"isa\":\"" isa "\"", runs[pc])
			for (edge in edges)
				line("branch", key("from", substr(edge, 1, 6)) ",\"to_binary\":\"" path "\"," \
					key("to", substr(edge, 8)), edges[edge])
		}' - log >log.jsonl
}

# log_run QEMU: the run ends in a trap.
log_run() {
	local step=-singlestep
	[[ $("$1" --help) != *one-insn-per-tb* ]] || step=-one-insn-per-tb
	ulimit -c 0
	{ "$1" $step -d exec,nochain -D log ./app || true; } 2>/dev/null
}

clang --target=thumbv7m-none-eabi "${bare[@]}" -Wl,-Ttext=0x400000 -o app
log_run qemu-arm
count_log t32 ''
input=log.jsonl profile llvm
expect_known_counts

# GNU as gives a T32 function bounds with bit 0 set. Here those of spin() are changed to match.
clang --target=thumbv7m-none-eabi -O2 -gdwarf-4 -fdebug-info-for-profiling -S "$programs/calls.c"
sed -i -E '0,/.long\s+.Lfunc_begin3\s+@ DW_AT_low_pc/s//.long .Lfunc_begin3 + 1/' calls.s
expect_match calls.s 'Lfunc_begin3 \+ 1'
clang --target=thumbv7m-none-eabi -O2 -fuse-ld=lld -nostdlib calls.s start.c -Wl,-Ttext=0x400000 -o app
input=log.jsonl profile llvm
expect_known_counts

clang --target=aarch64-none-elf "${bare[@]}" -Wl,-Ttext=0x400000 -o app
log_run qemu-aarch64
clang --target=aarch64-none-elf "${bare[@]}" -Wl,-Ttext=0xffff800080400000 -o app
count_log a64 ffff800080
input=log.jsonl profile llvm
expect_known_counts
