# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Results of a test in bash, written by the kernel's KTAP helpers. It serves guests and the host.
# shellcheck source=/dev/null
. "${RDSX_KSELFTEST:-$("$(dirname "${BASH_SOURCE[0]}")/../tools/cluster/kselftest")}/kselftest/ktap_helpers.sh" ||
	exit 2

# ktap_result pass|fail|skip DESCRIPTION
# The kernel's helpers expand the description, and assign to these three variables.
# shellcheck disable=SC2034
ktap_result() {
	local - result description directive IFS=$' \t\n'

	set -f +e
	((KTAP_TESTNO > 1)) || ktap_print_header
	"ktap_test_$1" "$2"
}

# note [TEXT...]: prints TEXT, or else standard input, as a diagnostic.
# ktap_print_msg would lose the indentation of a program's output.
note() {
	local line

	if (($#)); then
		note <<<"$*"
		return
	fi
	while IFS= read -r line || [[ $line ]]; do
		echo "# $line"
	done
}

# check DESCRIPTION COMMAND...
# The command runs in this shell, so it can set variables and start jobs.
check() {
	local _what=$1 _status=0 _log=${CHECK_LOGS:-/run}/check.$BASHPID.${#FUNCNAME[@]}.$KTAP_TESTNO

	shift
	"${@:-false}" &>"$_log" || _status=$?
	if ((_status == 0)); then
		ktap_result pass "$_what"
		return 0
	fi
	ktap_result fail "$_what"
	note "status $_status from: $*"
	uniq "$_log" | note
	return 1
}

# subtests PREFIX COMMAND...: makes the results of a program that prints TAP ours.
subtests() {
	local _prefix=$1 _line _text _plan='' _first=$KTAP_TESTNO _failed=$KTAP_CNT_FAIL _status=0 _fd _pid

	shift
	exec {_fd}< <("$@" 2>&1)
	_pid=$!
	while IFS= read -r -u "$_fd" _line; do
		case $_line in
		ok | 'ok '* | 'not ok' | 'not ok '*)
			_text=${_line#*ok}
			[[ $_text != ' '[0-9]* ]] || _text=${_text#' '*' '}
			_text=${_text# }
			_text="$_prefix: ${_text#- }"
			case $_line in
			not*) ktap_result fail "$_text" ;;
			*'# '[Ss][Kk][Ii][Pp]* | *'# XFAIL'* | *'# TODO'*) skip "${_text%% \# *}" "${_text#* \# }" ;;
			*) ktap_result pass "$_text" ;;
			esac
			;;
		'1..0 # SKIP'*)
			_plan=$((_plan + 1))
			skip "$_prefix" "${_line#*\# }"
			;;
		1..[0-9]*)
			_text=${_line#1..}
			_plan=$((_plan + ${_text%%[^0-9]*}))
			;;
		# The harness's running commentary repeats what the results say.
		'TAP version'* | 'KTAP version'* | '# Totals: '* | '#  RUN '* | '#            OK '*) ;;
		'# Starting '*' tests from '* | '# PASSED: '*) ;;
		*) echo "# ${_line#\# }" ;;
		esac
	done
	exec {_fd}<&-
	wait "$_pid" || _status=$?

	if ((!_plan || _plan != KTAP_TESTNO - _first)); then
		check "$_prefix: gives the ${_plan:-unknown number of} results that it planned" false
	elif ((_status && KTAP_CNT_FAIL == _failed)) && ! ((_status == KSFT_SKIP && KTAP_CNT_SKIP)); then
		check "$_prefix: exits with 0, not $_status" false
	fi
}

# skip DESCRIPTION REASON
skip() { ktap_result skip "$1 (${2#SKIP })"; }

finish() {
	ktap_set_plan $((KTAP_TESTNO - 1))
	ktap_finished
}
