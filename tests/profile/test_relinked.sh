#!/usr/bin/env bash
# A binary without a build ID is relinked after it was traced. No route gives it a profile.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

cat >app.c <<'END'
volatile int sink;
#ifdef EDITED
__attribute__((noinline)) void added(int i) { sink += i; sink ^= i; }
#endif
__attribute__((noinline)) void hot(int i) { if (i & 1) sink += i; }
int main(void) { for (int i = 0; i < 1000; i++) hot(i); return 0; }
END
for edit in -DEDITED -UEDITED; do
	clang-19 --target=aarch64-linux-gnu -O2 -fuse-ld=lld -Wl,--build-id=none $edit app.c -o "app$edit"
done

cp app-UEDITED app
tracewalk record -q --driver emulate -e cs_etm//u -o plain.data -- ./app
tracewalk record -q --driver emulate -e cs_etm/retstack/u -o stack.data -- ./app
rm app
tracewalk profile -q plain.data --format branch-list -o without-binary.list
cp app-DEDITED app
tracewalk profile -q plain.data --format branch-list -o with-wrong-binary.list
expect_status 1 tracewalk profile plain.data --format branch-list --strict -o refused.list

for input in plain.data stack.data without-binary.list with-wrong-binary.list; do
	expect_status 1 tracewalk profile $input --binary '/app$' -o app.txt
	expect_match err 'another build ran'
done
expect_status 0 tracewalk history plain.data --stats
expect_match err 'another build ran'

cp app-UEDITED app
for input in without-binary.list with-wrong-binary.list; do
	expect_status 0 tracewalk report $input --binary '/app$' --format jsonl
	expect_equal "entries of hot" "$(jq 'select(.function == "hot").entries' out)" 1000
done

# Lists know where returns and indirect calls went, whether or not the binary was at hand.
tracewalk profile -q plain.data --format branch-list -o with-binary.list
own_edges() {
	tracewalk profile -q "$1" --binary '/app$' --format jsonl |
		jq -c 'select(.kind == "branch" and .to_binary == .binary) | [.from, .to, .count]'
}
for input in without-binary.list with-binary.list; do
	expect_equal "the edges of $input" "$(own_edges $input)" "$(own_edges plain.data)"
done
