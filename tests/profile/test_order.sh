#!/usr/bin/env bash
# --format order and section-order, against lld and gold.
# shellcheck source=tests/profile/compilers.sh
source "$(dirname "$0")/compilers.sh"

# Two chains of calls, which take turns in heat and in the source. Only main() is common to them.
cat >chains.c <<-'EOF'
	volatile int sink;
	#define STEP(name, turns, next) __attribute__((noinline)) void name(void) \
		{ for (int i = 0; i < turns; i++) sink++; next; sink++; }
	STEP(a3, 600, )
	STEP(unused, 1, )
	STEP(b3, 500, )
	STEP(a2, 400, a3())
	STEP(b2, 300, b3())
	STEP(a1, 200, a2())
	STEP(b1, 100, b2())
	int main(void) { for (int i = 0; i < 10; i++) a1(), b1(); }
EOF
cc=(clang --target=aarch64-linux-gnu -O1)

ours() {
	grep -Ex '[ab][123]|unused' | xargs
}

expect_layout() {
	expect_equal "layout by $1" "$(llvm-nm -nj app.ordered | grep -v unused | ours)" 'a1 a2 a3 b1 b2 b3'
	expect_no_match remarks .
}

"${cc[@]}" -fuse-ld=lld chains.c -o app
record
profile order
expect_equal order "$(ours <app.order)" 'a1 a2 a3 b1 b2 b3'
expect_no_match app.order plt
run_next "${cc[@]}" chains.c -o app.ordered
expect_layout lld
profile section-order
run_next aarch64-linux-gnu-gcc -O2 chains.c -o app.ordered
expect_layout gold

event=arm_spe_0/period=1/ record
profile order
expect_equal 'order from SPE' "$(ours <app.order)" 'a1 a2 a3 b1 b2 b3'

# A library calls its own functions through its PLT.
"${cc[@]}" -fuse-ld=lld -shared -fPIC -fsemantic-interposition chains.c -o libchains.so
"${cc[@]}" -fuse-ld=lld -L. -lchains -Wl,-rpath,"\$ORIGIN" -s -o app
record
expect_status 0 tracewalk profile perf.data --format order
expect_equal 'order of a library' "$(ours <out)" 'a1 a2 a3 b1 b2 b3'
expect_status 1 tracewalk profile perf.data --binary '/app$' --format order
expect_match err 'lack of a symbol table: .*/app; give the unstripped file'
