# Turns one page of --help into roff.

function escape(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

function trim(text) {
	sub(/^ +/, "", text)
	return text
}

/^usage: / { print ".B " escape(substr($0, 8)); next }
/^$/ { blank = 1; next }

/^[A-Z].*:$/ && blank {
	print ".SS " substr($0, 1, length($0) - 1)
	examples = /^Examples/
	blank = 0
	next
}

blank { print ".PP"; blank = 0 }
examples { print ".EX\n" escape(trim($0)) "\n.EE"; next }

# An option with its value, or a command; then what it does.
match($0, /^  (-., )?[-a-z0-9]+( [^ a-z]+)? /) {
	print ".TP\n.B " escape(substr($0, 3, RLENGTH - 3))
	$0 = substr($0, RLENGTH + 1)
}

{ print escape(trim($0)) }
