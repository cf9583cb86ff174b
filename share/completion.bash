# Bash completion for tracewalk. It reads the commands, options and choices from --help.

# _tracewalk_options PROGRAM COMMAND: each option with its help, on one line.
_tracewalk_options() {
	"$1" "$2" --help 2>/dev/null | awk '
		/^  -/ { printf "\n%s", $0 }
		/^   / { sub(/^ +/, ""); printf " %s", $0 }
		END { print "" }'
}

# _tracewalk_offer WORD KIND...: adds what compgen makes of them.
_tracewalk_offer() {
	mapfile -t COMPREPLY < <(compgen "${@:2}" -- "$1")
}

# Where nothing is offered, bash completes the names of files.
_tracewalk() {
	local program=${1/#\~\//$HOME/} word=$2 previous=$3 options line i
	local choices=': ([-a-z0-9]+) \(default\)((, [-a-z0-9]+)*)'
	COMPREPLY=()

	if ((COMP_CWORD == 1)) || [[ $previous == help && $COMP_CWORD == 2 ]]; then
		options=$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
		_tracewalk_offer "$word" -W "$options help --help --version"
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} != -- ]] || return 0
	done

	# Bash splits --name=value at the sign.
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	options=$(_tracewalk_options "$program" "${COMP_WORDS[1]}")
	while IFS= read -r line; do
		if [[ $line == "  $previous "* && $line =~ $choices ]]; then
			_tracewalk_offer "$word" -W "${BASH_REMATCH[1]}${BASH_REMATCH[2]//,/}"
			return
		fi
	done <<<"$options"
	if [[ $word == -* ]]; then
		options=$(grep -oE -- '(^  (-., )?|\(also )--[-a-z0-9]+' <<<"$options" | sed 's/.* //')
		_tracewalk_offer "$word" -W "$options --help"
	fi
}

complete -o default -F _tracewalk tracewalk
