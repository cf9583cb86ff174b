#!/usr/bin/env bash
# --format gcc, against GCC's own dumps and remarks. GCC names another compiler than Debian's.
# shellcheck source=tests/profile/compilers.sh
source "$(dirname "$0")/compilers.sh"

gcc=${GCC:-aarch64-linux-gnu-gcc}

# expect_entries FUNCTION COUNT: the count of its first block, as GCC has read it.
expect_entries() {
	expect_equal "entries of $1" "$(sed -n "/^;; Function .*[( ]$1,/,/^}/p" dump |
		sed -n 's/.*<bb 2> \[count: \([0-9]*\).*/\1/p' | sed -n 1p)" "$2"
}

# compile SOURCE
compile() {
	run_next "$gcc" -fdump-tree-optimized=dump -fopt-info-optimized -c "$1" -o app.o
}

for flags in -gdwarf-4 '-flto -no-pie' -gsplit-dwarf -gdwarf-5; do
	# shellcheck disable=SC2086
	"$gcc" -O2 -g $flags "$programs/calls.c" -o app
	record
	profile gcc
	expect_no_match err warning
	compile "$programs/calls.c"
	expect_entries rare 100
	expect_entries spin 1
	expect_entries main 1
done
expect_match remarks 'Indirect call -> direct call .* => hot'
expect_match remarks 'Inlined hot.* into main'
"$gcc" -O2 -fopt-info-optimized -c "$programs/calls.c" 2>remarks
expect_no_match remarks 'Indirect call|Inlined hot'

# LLVM has a reader of its own for the first version of the file, though under another number.
profile llvm
expect_match err 'app was built by GCC.* use --format gcc'
profile gcc --gcc-version 11
expect_equal version "$(od -An -j 4 -N 4 -t u4 app.gcc | xargs)" 1
{ printf 'adcg*704' && tail -c +9 app.gcc; } >old.afdo
llvm-profdata merge --sample --text old.afdo -o samples
expect_match samples '^hot:[0-9]+:900$'
expect_match samples '^ 5: 1000 hot:900 rare:100$'
expect_match samples '^ 6: 1000$' # GCC takes any target for an indirect call's
expect_match samples '^ 2: add:'
expect_status 2 tracewalk profile perf.data --format gcc --gcc-version 16
expect_status 2 tracewalk profile perf.data --format llvm --gcc-version 12

# GCC splits check() in two, and calls the second part from the first. That is one entry.
cat >parts.c <<-'EOF'
	int printf(const char *, ...);
	void check(int value) {
		if (value % 4)
			return;
		printf("%d", value), printf("%d", value + 1), printf("%d", value + 2);
		printf("%d", value), printf("%d", value + 1), printf("%d", value + 2);
	}
	void (*volatile pointer)(int) = check;
	void unused(int value) { check(value), check(value + 1); }
	int main(void) { for (int i = 0; i < 100; i++) pointer(i); }
EOF
"$gcc" -O2 -g parts.c -o app
llvm-nm app >symbols
expect_match symbols 'check\.part\.0'
record
profile gcc
compile parts.c
expect_entries check 100

# Its DWARF gives these functions no mangled names, and two pairs of them one plain name.
"$gcc" -O2 -g "$programs/steps.cc" -lstdc++ -o app
record
profile gcc
compile "$programs/steps.cc"
expect_entries _ZNK12_GLOBAL__N_18Multiply4nextEj 900
expect_entries _ZNK12_GLOBAL__N_15Shift4nextEj 100
expect_entries _ZL5checkj 1000

"$gcc" -O2 "$programs/calls.c" -o app
record
expect_status 1 tracewalk profile perf.data --format gcc -o app.gcc
expect_match err 'no binary has debug information.* build with -g,'
