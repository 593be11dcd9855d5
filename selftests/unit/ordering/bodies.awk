# SPDX-License-Identifier: GPL-2.0
# Prints each function of some C files on one line: its name, and its body without comments.

{
	line = $0
	code = ""
	while ((at = index(line, in_comment ? "*/" : "/*"))) {
		if (!in_comment)
			code = code substr(line, 1, at - 1)
		line = substr(line, at + 2)
		in_comment = !in_comment
	}
	if (!in_comment)
		code = code line
	sub(/\/\/.*/, "", code)
}

code == "{" {
	body = ""
	in_body = 1
	next
}

in_body && code == "}" {
	gsub(/[ \t]+/, " ", body)
	print name body
	in_body = 0
}

in_body {
	body = body " " code
}

!in_body && code ~ /^[a-z]/ && match(code, /[a-z0-9_]+\(/) {
	name = substr(code, RSTART, RLENGTH - 1)
}
