# shellcheck shell=bash
# What is measured beside plain counting: other shapes of trace, other jobs, and a fuzzer's loop.
# run.sh sources this. The functions work on the current capture, as those of measure.sh do.
# shellcheck disable=SC2154

instructions() {
	jq .found.instructions <<<"$sample"
}

# The shapes that give the iterators other work. The rest differ only between runs, or in rare packets.
iterated_shapes=(timestamps cycle-counts speculation shared-sink load-addresses)

# measure_shape_iterators PLAIN SHAPED
measure_shape_iterators() {
	local stage

	for ((round = 1; round <= runs; round++)); do
		for stage in packets elements; do
			take short "base_shape_$stage" tracewalk "$programs/bench-stage" "$stage" "$1" "$code"
			take whole "shape_$stage" tracewalk "$programs/bench-stage" "$stage" "$2" "$code"
		done
	done
}

# Each shape holds the same path. It is timed in turn with the plain one, which is in its workload.
measure_shapes() {
	local source=$capture plain=$scratch/plain.data shaped=$scratch/shaped.data shape all base name

	"$programs/bench-shape" plain "$source" "$code" "$plain"
	for shape in $("$programs/bench-shape"); do
		[[ $shape != plain && $shape != *-tenth ]] || continue
		name=$shape base=$plain
		say "$name: counts"
		"$programs/bench-shape" "$shape" "$source" "$code" "$shaped"
		describe short counts "$plain" "$code"
		all=$(instructions)
		describe whole counts "$shaped" "$code"
		agree "the instructions" "$(instructions)" "the plain shape" "$all"
		if [ "$shape" = crowd ]; then
			base=$scratch/tenth.data
			"$programs/bench-shape" crowd-tenth "$source" "$code" "$base"
			describe short counts "$base" "$code"
		fi
		for ((round = 1; round <= runs; round++)); do
			process short base_shape profile "$base" "${code_options[@]}" --threads 1 -o "$scratch/profile" --format simpleperf
			process whole shape profile "$shaped" "${code_options[@]}" --threads 1 -o "$scratch/profile" --format simpleperf
		done
		[[ " ${iterated_shapes[*]} " != *" $shape "* ]] || measure_shape_iterators "$plain" "$shaped"
	done
}

measure_jobs() {
	local input=("$capture" "${code_options[@]}")

	say "$name: jobs"
	describe whole counts "$capture" "$code"
	for ((round = 1; round <= runs; round++)); do
		profile job_profile 1
		process whole branch_list profile "${input[@]}" --threads 1 --format branch-list -o "$scratch/list"
		process whole stats history "${input[@]}" --threads 1 --stats
		process whole stats_two_threads history "${input[@]}" --threads 2 --stats
	done
}

measure_edges() {
	local bytes ours

	say "$name: edge maps"
	cut_part part $((size * 1000000 / 16))
	describe short-4096 edges-4096 "$part" ""
	describe short-64 edges-64 "$part" ""
	for ((round = 1; round <= runs; round++)); do
		for bytes in 4096 64; do
			take "short-$bytes" "edges_$bytes" tracewalk "$programs/bench-stage" "edges-$bytes" "$part" ""
			short_turn || continue
			ours=$(found)
			take "short-$bytes" "edges_$bytes" OpenCSD "$programs/bench-opencsd" edges "$part" "" $bytes
			agree "the ranges" "$ours" OpenCSD "$(found)"
		done
	done
}
