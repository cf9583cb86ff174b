# shellcheck shell=bash
# What is measured on a capture. Each sample becomes a line of $samples, which results.jq reads.
# run.sh sources this. The functions work on the current name, capture, code and code_options.
# shellcheck disable=SC2154

# take INPUT STAGE SIDE COMMAND...: keeps the JSON that the command prints, and sets sample to it.
take() {
	local input=$1 stage=$2 side=$3
	shift 3
	sample=$("$@") || die "$name: $stage failed"
	printf '{"workload":"%s","input":"%s","stage":"%s","side":"%s","sample":%s}\n' \
		"$name" "$input" "$stage" "$side" "$sample" >>"$samples"
}

# library STAGE PASS [VARIANT]: one pass of bench-stage over the whole capture.
library() {
	take whole "$1" tracewalk "$programs/bench-stage" "$2" "$capture" "$code" "${@:3}"
}

# process INPUT STAGE ARGUMENT...: tracewalk from its start to its exit.
process() {
	take "$1" "$2" tracewalk "$programs/bench-process" "$tracewalk" "${@:3}" -q
}

profile() {
	process whole "$1" profile "$capture" "${code_options[@]}" --threads "$2" --format simpleperf \
		-o "$scratch/profile"
}

# describe INPUT PASS PATH CODE: notes an input's bytes and instructions, and reads it into the cache.
describe() {
	take "$1" facts tracewalk "$programs/bench-stage" "${@:2}"
}

# Peers are slow. One with a short job takes every second round, and one with a long job the middle.
short_turn() {
	$peers && { $thorough || ((round % 2 == 0 || runs == 1)); }
}
long_turn() {
	$peers && { $thorough || ((round == (runs + 1) / 2)); }
}

# agree WHAT OURS PEER THEIRS
agree() {
	[ "$2" = "$4" ] || die "$name: $1 differ: tracewalk found $2, and $3 found $4"
}

found() {
	jq -c .found <<<"$sample"
}

# Adds up and sorts lines of start, end, count, not taken and binary.
sum_ranges() {
	awk '{ n = $3; not_taken = $4; $3 = $4 = ""; count[$0] += n; falls[$0] += not_taken }
		END { for (range in count) printf "%s: %.0f, %.0f not taken\n", range, count[range], falls[range] }' |
		sort
}

# OpenCSD also ends a range at each of ETMv3's atom packets, so this gives how the counts change
# from address to address.
sum_steps() {
	awk '{ step[$1 " " $5] += $3; step[$2 " " $5] -= $3; falls[$2 " " $5] += $4 }
		END { for (at in step) if (step[at] || falls[at]) printf "%s: %.0f, %.0f not taken\n", at, step[at], falls[at] }' |
		sort
}

# check_counts SUM: holds every range that OpenCSD counted to those of tracewalk's profile.
check_counts() {
	"$tracewalk" profile "$capture" "${code_options[@]}" -q --format jsonl |
		jq -r 'select(.kind == "range") | "\(.start) \(.end) \(.count) \(.not_taken) \(.binary)"' |
		"$1" >"$scratch/tracewalk"
	"$1" <"$scratch/ranges" >"$scratch/OpenCSD"
	if ! diff "$scratch/tracewalk" "$scratch/OpenCSD" >"$scratch/differences"; then
		grep -m 10 '^[<>]' "$scratch/differences" | cat -v >&2
		die "$name: the counts of tracewalk (<) and OpenCSD (>) differ, so their speeds are not" \
			"compared; --no-peers times tracewalk alone"
	fi
}

# measure_profile SUM: one round of it
measure_profile() {
	profile profile 1
	long_turn || return 0
	take whole profile OpenCSD "$programs/bench-process" "$programs/bench-opencsd" \
		counts "$capture" "$code" "$scratch/ranges"
	check_counts "$1"
}

measure_counts() {
	say "$name: counts"
	describe whole counts "$capture" "$code"
	for ((round = 1; round <= runs; round++)); do
		measure_profile sum_ranges
		library counts counts
		library counts_twice counts twice
	done
}

# measure_aarch32 NAME: the capture's path as PTM and as ETMv3.
measure_aarch32() {
	local source=("$capture" "$code") name capture code="" code_options=() unit
	local -A etmcr=([ptm]=0 [ptm-retstack]=0x20000000 [etm3]=0)

	for unit in ptm ptm-retstack etm3; do
		name=$1-$unit capture=$scratch/aarch32
		say "$name: counts"
		mkdir "$capture"
		"$programs/bench-aarch32" "${source[@]}" "${unit%-*}" "${etmcr[$unit]}" "$capture"
		describe whole counts "$capture" ""
		for ((round = 1; round <= runs; round++)); do
			measure_profile sum_steps
		done
		rm -r "$capture"
	done
}

measure_reading() {
	for ((round = 1; round <= runs; round++)); do
		library memory memory
		library file file
	done
}

measure_frames() {
	for ((round = 1; round <= runs; round++)); do
		library frames_portable frames portable
		library frames frames
	done
}

measure_from_disk() {
	for ((round = 1; round <= runs; round++)); do
		dd if="$capture" iflag=nocache count=0 status=none
		profile profile_from_disk 1
	done
}

# cut_part INPUT BYTES: sets part to a snapshot folder.
cut_part() {
	part=$scratch/$1
	rm -rf "$part"
	mkdir "$part"
	"$programs/bench-snapshot" "$capture" "$code" "$2" "$part"
	describe "$1" counts "$part" ""
}

measure_streams() {
	local stage ours

	say "$name: packets and elements"
	cut_part part $((size * 1000000 / 16))
	for ((round = 1; round <= runs; round++)); do
		for stage in packets elements; do
			take part "$stage" tracewalk "$programs/bench-stage" "$stage" "$part" ""
			short_turn || continue
			ours=$(found)
			take part "$stage" OpenCSD "$programs/bench-opencsd" "$stage" "$part" ""
			agree "the $stage" "$ours" OpenCSD "$(found)"
		done
		take part elements_twice tracewalk "$programs/bench-stage" elements "$part" "" twice
	done
}

# trc_pkt_lister exits with 0 whatever happens, so this checks that it prints the lines that we do.
check_text() {
	trc_pkt_lister -ss_dir "$part" -decode -logfilename "$scratch/listing"
	agree "the lines of atoms and ranges" \
		"$("$tracewalk" dump "$part" --packets --elements -q | grep -cE ' (atom|range) ' || true)" \
		trc_pkt_lister "$(grep -cE 'I_ATOM_|_INSTR_RANGE' "$scratch/listing" || true)"
	rm "$scratch/listing"
}

measure_text() {
	local lister=("$programs/bench-process" trc_pkt_lister -logfilename /dev/null -ss_dir)

	say "$name: text"
	cut_part text $((size * 1000000 / 128))
	! $peers || check_text
	for ((round = 1; round <= runs; round++)); do
		process text dump_packets dump "$part" --packets
		! short_turn || take text dump_packets trc_pkt_lister "${lister[@]}" "$part"
		process text dump_elements dump "$part" --elements
		! short_turn || take text dump_elements trc_pkt_lister "${lister[@]}" "$part" -decode_only
	done
}

measure_stages() {
	local framed

	framed=$("$tracewalk" info "$capture" "${code_options[@]}" -q --format jsonl |
		jq -s 'any(.kind == "buffer" and .framing != "none")')
	measure_counts
	measure_reading
	! $framed || measure_frames
	[ -d "$capture" ] || measure_from_disk
	measure_streams
	measure_text
}

# measure_scaling [SMALL]: one thread and two, in turn with a shorter capture of the same program.
measure_scaling() {
	say "$name: threads and length"
	describe whole counts "$capture" "$code"
	[ $# = 0 ] || describe short counts "$1" "$code"
	for ((round = 1; round <= runs; round++)); do
		[ $# = 0 ] ||
			process short short profile "$1" "${code_options[@]}" --threads 1 --format simpleperf \
				-o "$scratch/profile"
		profile one_thread 1
		mv "$scratch/profile" "$scratch/profile-1"
		profile two_threads 2
		cmp -s "$scratch/profile" "$scratch/profile-1" ||
			die "$name: two threads gave another profile than one"
	done
}

measure_history() {
	say "$name: history"
	for ((round = 1; round <= (runs + 2) / 3; round++)); do
		library history history
		library all_elements elements
	done
}

# OpenCSD 1.3.3 has no ITM decoder, so only the STM has a peer.
measure_records() {
	local ours

	for name in itm stm; do
		say "$name: packets"
		capture=$scratch/$name.bin
		"$programs/bench-records" "$name" $((size * 1000000)) >"$capture"
		describe whole writes "$capture" ""
		for ((round = 1; round <= runs; round++)); do
			take whole packets tracewalk "$programs/bench-stage" writes "$capture" ""
			if [ "$name" = stm ] && short_turn; then
				ours=$(found)
				take whole packets OpenCSD "$programs/bench-opencsd" packets "$capture" ""
				agree "the writes" "$ours" OpenCSD "$(found)"
			fi
		done
	done
}

spe_report() {
	process "$1" "$2" report "$3" "${code_options[@]}" --threads 1
}

# count_addresses INPUT PATH: the rows of a full report, for instructions, cache lines and pages.
count_addresses() {
	take "$1" addresses tracewalk echo "$("$tracewalk" report "$2" "${code_options[@]}" -q \
		--by address --limit 0 --format jsonl | wc -l)"
}

# check_records PERF...: by loads and stores, as perf 6.1 has one instruction more than there are.
check_records() {
	agree "the loads and stores" \
		"$("$tracewalk" report "$capture" "${code_options[@]}" -q --format jsonl |
			jq 'select(.kind == "event_total" and .name == "memory").count')" \
		perf "$("$@" 2>/dev/null | awk "/of event 'memory'/ { getline; print \$NF }")"
}

# measure_spe [SMALL]: SMALL is the same run with fewer samples.
measure_spe() {
	# By default perf keeps few of the records as instructions. It writes below HOME.
	local perf=(env HOME="$scratch" perf report -i "$capture" --stdio --itrace=i1ifmtabM --no-children)

	say "$name: SPE"
	[ ! -d "$code" ] || perf+=(--symfs "$code")
	describe whole records "$capture" "$code"
	! $peers || check_records "${perf[@]}"
	if [ $# -gt 0 ]; then
		describe short records "$1" "$code"
		count_addresses whole "$capture"
		count_addresses short "$1"
	fi
	measure_reading
	for ((round = 1; round <= runs; round++)); do
		library records records
		spe_report whole report "$capture"
		[ $# = 0 ] || spe_report short short_report "$1"
		! short_turn || take whole report perf "$programs/bench-process" \
			sh -c 'exec "$@" 2>/dev/null' sh "${perf[@]}"
	done
}
