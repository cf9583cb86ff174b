#!/usr/bin/env bash
# The benchmark runs, writes its three outputs, and refuses to compare counts that differ.
# Nothing here depends on how long anything takes.
# shellcheck source=tests/support/test.sh
source "$(dirname "$0")/../support/test.sh"

cp "$source_dir"/examples/capture/{perf.data,primes} .
mkdir bench docs
cp "$source_dir/bench/README.md" bench/

# OpenCSD's C API never frees the object that holds a callback.
echo leak:libopencsd_c_api >suppressions
export LSAN_OPTIONS=suppressions=$PWD/suppressions

bench() {
	"$source_dir/bench/run.sh" --runs 1 --out results --elf primes "$@"
}

[ -x "$build/bench/bench-opencsd" ] || fail "libopencsd-dev was not found when this was built"
tracewalk record -q --driver emulate -e arm_spe_0/period=7/u -o 'a "spe" <file>' -- ./primes >/dev/null
expect_status 0 bench --build "$build" --docs . perf.data 'a "spe" <file>'

expect_equal "the peers" "$(jq -r '[.rows[] | select(.peer) | "\(.stage):\(.peer.name)"] | join(" ")' \
	results/results.json)" "profile:OpenCSD packets:OpenCSD elements:OpenCSD \
dump_packets:trc_pkt_lister dump_elements:trc_pkt_lister report:perf"
expect_equal "the instructions" "$(jq '.rows[] | select(.stage == "counts").instructions' results/results.json)" \
	"$(tracewalk history perf.data --elf primes --stats --format jsonl | jq .instructions)"
expect_match out '^\| Two threads against one .*input too small'
expect_match docs/speed.svg '>1-perf.data</text>'
expect_match out '^\| 2-a__spe___file_ +\| SPE records '
expect_match bench/README.md '^\| SPE records.*2-a__spe___file_ '
expect_no_match bench/README.md 'python [0-9]'

prose() {
	sed '/^<!-- bench: /,/^<!-- end -->/d' "$1"
}
expect_equal "the text around the tables" "$(prose bench/README.md)" \
	"$(prose "$source_dir/bench/README.md")"

expect_status 0 "$source_dir/bench/run.sh" --build "$build" --runs 1 --size 1 --only records --out results
expect_match out '^\| Packets against OpenCSD \|.*stm '
expect_match out "^\| Packets against OpenCSD's of the STM \|.*itm "

expect_status 0 bench --build "$build" --only aarch32 perf.data
expect_match out '^\| .profile. against OpenCSD \| at least 50.*perf.data-ptm .*perf.data-etm3 '

expect_status 0 bench --build "$build" --only shapes --only edges perf.data
expect_equal shapes "$(jq '[.targets[] | select(.measure == "Time over plain trace")] | length' results/results.json)" 12
expect_match out '^\| Time for ten times the trace, processes.*crowd '
expect_match out '^\| Edge map of a warm 64-byte trace'

# A build whose OpenCSD is off by one, in one range.
mkdir -p wrong/bench
ln -s "$build/tracewalk" wrong/
ln -s "$build"/bench/bench-{stage,process,snapshot} wrong/bench/
ln -s "$build/bench/bench-opencsd" real-opencsd
cat >wrong/bench/bench-opencsd <<'END'
#!/bin/sh
./real-opencsd "$@" && awk 'NR == 1 { $3++ } 1' "$4" >changed && mv changed "$4"
END
chmod +x wrong/bench/bench-opencsd
rm -r results
expect_status 1 bench --build wrong perf.data
expect_match err 'the counts of tracewalk .* and OpenCSD .* differ'
expect_match err '^> 0x[0-9a-f]+ 0x[0-9a-f]+ .*primes: '
[ ! -e results ] || fail "figures were written though the counts differ"

expect_status 2 bench --size 0 perf.data
