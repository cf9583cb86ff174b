# shellcheck shell=bash
# The benchmark's workloads: Debian's arm64 programs, recorded by the emulated driver and cached.
# run.sh sources this, and sets bench, tracewalk, cache and sysroot.
# shellcheck disable=SC2154

debian_packages=(libc6 zlib1g python3.11-minimal libpython3.11-minimal libexpat1 xz-utils liblzma5
	cpp-12 libgmp10 libisl23 libmpc3 libmpfr6 libzstd1)

# shellcheck source=tests/support/arm64_packages.sh
. "$bench/../tests/support/arm64_packages.sh"

fetch_programs() {
	if [ ! -f "$sysroot/packages" ]; then
		say "fetching Debian's arm64 packages"
		rm -rf "$sysroot"
		unpack_arm64 "$sysroot" "${debian_packages[@]}"
	fi
	# Python compiles the modules that it imports once, which is no part of the workload.
	quietly env -i qemu-aarch64 -L "$sysroot" "$sysroot/usr/bin/python3.11" -S -m tokenize /dev/null
}

# python_text BYTES: at least so much of Python's library, which is repeated if need be.
python_text() {
	awk -v wanted="$1" '
		{ line[NR] = $0 }
		END {
			for (at = 0; size < wanted || line[at % NR + 1] !~ /^(class|def) /; at++) {
				print line[at % NR + 1]
				size += length(line[at % NR + 1]) + 1
			}
		}' "$sysroot"/usr/lib/python3.11/*.py
}

# c_text COPIES: two functions, again and again with other names and constants.
c_text() {
	local copy template
	template=$(
		cat <<-'END'
			void sort@(int *a, int n)
			{
				for (int i = 1, j; i < n; i++) {
					int v = a[i];
					for (j = i; j > 0 && a[j - 1] % (@ + 7) > v; j--) a[j] = a[j - 1];
					a[j] = v;
				}
			}
			unsigned long scan@(const char *s)
			{
				unsigned long h = @;
				for (;; s++)
					switch (*s) {
					case 0: return h;
					case '0' ... '9': h = h * 10 + *s - '0'; break;
					case '+': h += __builtin_strlen(s); break;
					default: h = (h << 5 | h >> 59) ^ *s;
					}
			}
		END
	)
	for ((copy = 1; copy <= $1; copy++)); do
		echo "${template//@/$copy}"
	done
}

# The input of each program gives a little over WORK megabytes of plain ETM trace, start-up included.
# prepare PROGRAM WORK: writes the input, and sets command.
prepare() {
	local work=$2

	case $1 in
	python)
		python_text $((work > 8 ? (work - 8) * 1400 : 0))
		command=(/usr/bin/python3.11 -S -m tokenize input)
		;;
	xz)
		python_text $((work * 14000))
		command=(/usr/bin/xz -T1 -6 -c input)
		;;
	cc1)
		c_text $((work > 16 ? (work - 10) / 6 : 1))
		command=(/usr/lib/gcc/aarch64-linux-gnu/12/cc1 -quiet -nostdinc -O2 input -o /dev/null)
		;;
	esac >"$cache/input"
}

# recorded NAME PROGRAM WORK EVENT MEGABYTES: sets capture, which is recorded unless it is cached.
# Its name changes with anything that would change its content.
recorded() {
	local name=$1 event=$4 bytes=$(($5 * 1000000)) command key

	prepare "$2" "$3"
	key=$({
		echo "$event $bytes ${command[*]}"
		cat "$cache/input" "$sysroot/packages" "$bench"/../record/{emulate,encoder,plugin}/*
	} | cksum)
	capture=$cache/$name-$5-${key%% *}.data
	[ ! -f "$capture" ] || return 0
	say "recording $name, $5 MB"
	rm -f "$cache/$name-$5"-*.data
	quietly env -C "$cache" -i PATH="$PATH" PYTHONHASHSEED=0 "$tracewalk" record -q \
		--driver emulate --sysroot "$sysroot" -e "$event" --max-size "$bytes" \
		-o recording -- "${command[@]}"
	sync "$cache/recording"
	mv "$cache/recording" "$capture"
}
