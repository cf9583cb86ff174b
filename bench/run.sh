#!/usr/bin/env bash
# The benchmark. ./dev bench builds its programs and runs this; README.md has the method.
set -euo pipefail
export LC_ALL=C

bench=$(dirname "$(realpath "$0")")

usage() {
	cat <<-'EOF'
		usage: ./dev bench [OPTION...] [CAPTURE...]

		Measures tracewalk beside OpenCSD and perf, on workloads that it records or on the given
		captures. With no arguments it also rewrites bench/README.md and docs/speed.svg.

		  --size MB      the trace of each workload (32); the long ones have ten times as much.
		                 Packets and elements are timed on 1/16 of it, and text on 1/128
		  --runs N       how many runs each median is taken from (7)
		  --only GROUP   stages, features, scaling, history, jobs, edges, shapes, spe, records or
		                 aarch32; may be repeated
		  --thorough     run the peers N times too, which takes much longer
		  --no-peers     time tracewalk alone
		  --sysroot DIR  where the paths of the given captures are rooted
		  --elf FILE     or else their code, as for raw trace
		  --out DIR      where results.json and speed.svg go (build/bench)
		  --docs DIR     rewrite those two under this folder
		  --build DIR    the build folder
	EOF
}

say() {
	echo "bench: ${SECONDS}s: $*" >&2
}

die() {
	echo "bench: $*" >&2
	exit 1
}

wrong_call() {
	echo "bench: $*; see --help" >&2
	exit 2
}

# quietly COMMAND...: shows the errors only if it fails.
quietly() {
	"$@" >/dev/null 2>"$scratch/errors" </dev/null || die "$* failed: $(cat "$scratch/errors")"
}

# set_option NAME VALUE
set_option() {
	case $1 in
	--size | --runs)
		[[ $2 =~ ^[1-9][0-9]{0,3}$ ]] || wrong_call "$1 takes a number from 1 to 9999"
		printf -v "${1#--}" %s "$2"
		;;
	--only)
		[[ $2 =~ ^(stages|features|scaling|history|jobs|edges|shapes|spe|records|aarch32)$ ]] ||
			wrong_call "no group is called $2"
		groups+=" $2 "
		;;
	--sysroot | --elf)
		[ -z "$code" ] || wrong_call "give one --sysroot or one --elf"
		[ -e "$2" ] || die "$2: no such file or folder"
		code=$2 code_options=("$1" "$2")
		;;
	--docs) docs=$2 ;;
	--out) out=$2 ;;
	--build) build=$2 ;;
	*) wrong_call "no option is called $1" ;;
	esac
	[ "$1" = --build ] || plain=false
}

parse_arguments() {
	while [ $# -gt 0 ]; do
		case $1 in
		-h | --help) usage && exit ;;
		--thorough) thorough=true plain=false ;;
		--no-peers) peers=false plain=false ;;
		--*=*) set_option "${1%%=*}" "${1#*=}" ;;
		-*)
			[ $# -gt 1 ] || wrong_call "$1 is no option, or lacks its value"
			set_option "$1" "$2"
			shift
			;;
		*)
			[ -f "$1" ] || [ -d "$1" ] || die "$1: no such file or folder"
			captures+=("$1") plain=false
			;;
		esac
		shift
	done
	[ -z "$code" ] || [ ${#captures[@]} -gt 0 ] || wrong_call "${code_options[0]} needs a capture"
	! $plain || docs=$bench/..
	[ -z "$docs" ] || [[ -f $docs/bench/README.md && -d $docs/docs ]] ||
		die "$docs: it lacks bench/README.md or docs/"
}

wanted() {
	[[ -z $groups || $groups == *" $1 "* ]]
}

find_peers() {
	if $peers && ! { [ -x "$programs/bench-opencsd" ] && hash trc_pkt_lister perf 2>/dev/null; }; then
		say "timing tracewalk alone: the peers need libopencsd-dev, libopencsd-bin and linux-perf"
		peers=false
	fi
}

measure_workloads() {
	local etm4=cs_etm//u ete=cs_etm/@trbe0/u program event feature short
	local half=$(((size + 1) / 2)) long=$((size * 10)) spe=$(((size * 100 + 31) / 32))

	! wanted records || measure_records
	[ "$groups" != " records " ] || return 0
	mkdir -p "$cache"
	fetch_programs
	code=$sysroot code_options=(--sysroot "$sysroot")
	for program in python xz cc1; do
		[ $program = cc1 ] && event=$ete || event=$etm4
		name=$program
		recorded $program $program "$size" $event "$size"
		! wanted stages || measure_stages
		! wanted jobs || measure_jobs
		! wanted edges || measure_edges
		! wanted aarch32 || measure_aarch32 $program
		[[ $program != python ]] || ! wanted shapes || measure_shapes
		if wanted history && [ $program = xz ]; then
			describe whole counts "$capture" "$code"
			measure_history
		elif wanted scaling && [ $program != xz ]; then
			short=$capture name=$program-long
			recorded $program $program $long $event $long
			measure_scaling "$short"
		fi
	done
	for feature in retstack timestamp cycacc; do
		wanted features || break
		name=python-$feature
		recorded $name python "$size" "cs_etm/$feature/u" $half
		measure_counts
	done
	if wanted spe; then
		name=python-spe
		recorded $name-sparse python "$size" arm_spe_0/period=1009/u $(((spe + 9) / 10))
		short=$capture
		recorded $name python "$size" arm_spe_0/period=101/u $spe
		measure_spe "$short"
	fi
}

measure_captures() {
	local is_spe number=0

	for capture in "${captures[@]}"; do
		# The name goes into JSON, Markdown and SVG as it is.
		name=$(basename -- "$capture")
		name=${name//[^A-Za-z0-9.+-]/_}
		[ ${#captures[@]} = 1 ] || name=$((++number))-$name
		is_spe=$("$tracewalk" info "$capture" "${code_options[@]}" -q --format jsonl |
			jq -s 'any(.protocol == "spe")')
		if $is_spe; then
			! wanted spe || measure_spe
			continue
		fi
		describe whole counts "$capture" "$code"
		! wanted stages || measure_stages
		! wanted scaling || measure_scaling
		! wanted jobs || measure_jobs
		# These need a capture of one A64 thread.
		[[ $groups != *" edges "* ]] || measure_edges
		[[ $groups != *" shapes "* ]] || measure_shapes
		[[ $groups != *" aarch32 "* ]] || measure_aarch32 "$name"
		! wanted history || measure_history
	done
}

peer_versions() {
	! $peers || echo "OpenCSD $("$programs/bench-opencsd" --version), $(perf --version | sed 's/ version//')"
}

# show FILTER [OPTION...]: results.json through the modules beside this file.
show() {
	jq -j -L "$bench" "${@:2}" "include \"tables\"; include \"chart\"; $1" "$out/results.json"
}

report() {
	[ -s "$samples" ] || die "nothing was measured: those groups do not apply to those captures"
	mkdir -p "$out"
	jq -s -L "$bench" -f "$bench/results.jq" --arg peers "$(peer_versions)" --arg cores "$(nproc)" \
		--arg processor "$(lscpu | sed -n 's/^Model name: *//p' | head -n 1)" \
		--arg version "$("$tracewalk" --version)" \
		--argjson emulated "$([ ${#captures[@]} = 0 ] && echo true || echo false)" \
		"$samples" >"$out/results.json"
	show page
	show chart >"$out/speed.svg"
	say "wrote $out/results.json and $out/speed.svg"
	[ -n "$docs" ] || return 0
	# shellcheck disable=SC2016 # a variable of jq's
	show 'rewrite($text)' --rawfile text "$docs/bench/README.md" >"$scratch/README.md"
	cp "$scratch/README.md" "$docs/bench/"
	cp "$out/speed.svg" "$docs/docs/"
	say "rewrote bench/README.md and docs/speed.svg in $(realpath "$docs")"
}

build=$bench/../build size=32 runs=7 groups="" thorough=false peers=true plain=true
code="" code_options=() captures=() docs="" out=""
parse_arguments "$@"

build=$(realpath "$build")
tracewalk=$build/tracewalk programs=$build/bench
out=${out:-$programs} cache=$programs/cache sysroot=$programs/cache/sysroot
[ -x "$programs/bench-stage" ] || die "$programs: the benchmark is not built; use ./dev bench"
scratch=$(mktemp -d)
samples=$scratch/samples
trap 'rm -rf "$scratch"' EXIT

# shellcheck source=bench/workloads.sh
. "$bench/workloads.sh"
# shellcheck source=bench/measure.sh
. "$bench/measure.sh"
# shellcheck source=bench/shapes.sh
. "$bench/shapes.sh"

find_peers
if [ ${#captures[@]} = 0 ]; then
	measure_workloads
else
	measure_captures
fi
report
