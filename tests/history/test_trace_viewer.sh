#!/usr/bin/env bash
# Chromium's own trace viewer makes of --format chrome the calls that --format jsonl lists.
# Debian has no Perfetto, and builds Chromium without chrome://tracing.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=tests/replay/firmware.sh
source "$source_dir/tests/replay/firmware.sh"

# write NAME ARGUMENT...: the trace, and the slices that it should give.
write() {
	tracewalk history --calls --format chrome -o "$1.json" "${@:2}"
	tracewalk history --calls --format jsonl "${@:2}" |
		jq -c 'select(.depth < 512) | [.function, .id, .depth,
			(.duration // .instructions) + (if .unfinished then 1 else 0 end)]' >"$1.calls"
}

ulimit -c 0
aarch64-linux-gnu-gcc -O2 -g -static -o app "$source_dir/tests/history/programs/stacks.c"
aarch64-linux-gnu-objcopy --redefine-sym $'leaf=a"b\\c\x01\xff' app
# Without timestamps: two can be equal, and the viewer nests a slice of no length by chance.
expect_status 139 tracewalk record --driver emulate -e cs_etm//u -- ./app
write crash perf.data
expect_equal "the deepest slice" "$(jq -s 'map(.[2]) | max' crash.calls)" 511
aarch64-linux-gnu-gcc -O2 -g -static -o app "$source_dir/tests/report/programs/inlined.c"
tracewalk record -q --driver emulate -- ./app
write inlined perf.data --inline
firmware firmware.elf thumbv7m-none-eabi
write handler fault.bin --elf firmware.elf
write gap gap.bin --elf firmware.elf -q

node "$source_dir/tests/history/trace_viewer.js" ./*.json
for file in *.json; do
	diff "${file%.json}.calls" "$file.slices" >out || fail "$file: $(head out)"
done
