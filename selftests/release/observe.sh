# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Compares what running modules and tools offer with the list in "offered".
# It includes faults.sh.
# shellcheck source=selftests/faults.sh
. "$(dirname "${BASH_SOURCE[0]}")/../faults.sh"

OFFERED=$RDSX_TOP/selftests/release/offered
SAID=/run/said

# record TOOL ARGUMENT...: keeps its JSON. A tool that fails shows by the keys that are missing.
record() { "$1" --json "${@:2}" >>"$SAID/$1.$BASHPID"; }

record_errors() {
	record rdsx-info --check
	record rdsx-info -n
	record rdsx-ping "$(addr tcp 2)"
	record rdsx-stress "$(addr tcp)" "$(addr2 tcp)"
}

record_successes() {
	local fabric jobs=()

	start load rdsx-stress --json -T 0 -d 1 "$(addr tcp)" "$(addr2 tcp)"
	start follow rdsx-info --json --follow "$(addr roce 2)"
	wait_for "$PATIENCE" printed follow '"start"' || return
	for fabric in roce iwarp tcp; do
		record rdsx-ping -c 1 -W "$PATIENCE" -I "$(addr $fabric)" "$(addr $fabric 2)" &
		jobs+=($!)
	done
	wait "${jobs[@]}"
	record rdsx-info --reset "$(addr roce 2)"
	record rdsx-info --check -W "$PATIENCE" "$(addr roce 2)"
	wait_for "$PATIENCE" printed follow '"requested"' && kill "${JOBS[follow]}" &&
		wait_for "$PATIENCE" printed load '"interval".*"rtt_us":\{' || return
	rdsx-stress --stop -C "$(addr tcp)" && succeeds load && succeeds follow &&
		cp /run/job.load "$SAID/rdsx-stress.load" && cp /run/job.follow "$SAID/rdsx-info.follow"
}

lists_are_filled() {
	rdsx-info --json -cknrstTIdpCv -w 1 --count 1 >"$SAID/rdsx-info.lists" &&
		! grep -oE '"(\w+_queue|congested_sockets)":\[\]' "$SAID/rdsx-info.lists"
}

# TCP loses every packet, and a reader sleeps, so that each list has an entry.
record_trouble() {
	local here name

	here=$(addr tcp) && netem tcp loss 100% || return
	start_ready unread rdsx-drive sink -b 4K -g /run/closed "$here" || return
	start congesting rdsx-drive source -n 9 -s 1K "$here" "$here"
	start unacked rdsx-drive source "$here" "$(addr tcp 2)"
	start unsent rdsx-drive source "$here" "$(addr2 tcp 2)"
	start stall stress --json -W 200ms "$here" "$(addr tcp 2)"
	record rdsx-ping -c 1 -W 10ms "$(addr tcp 2)"
	wait_for "$PATIENCE" lists_are_filled
	rdsx-info --prometheus >"$SAID/metrics"
	succeeds stall
	cp /run/job.stall "$SAID/rdsx-stress.stall"
	pkill rdsx-drive
	for name in unread congesting unacked unsent; do
		wait "${JOBS[$name]}"
	done
	netem tcp
}

# list_kernel MODULE-DIR
list_kernel() {
	modinfo "$1"/rdsx*.ko | awk '
		$1 == "filename:" { name = $2; gsub(/.*\/|\.ko$/, "", name); print "module", name }
		$1 == "alias:" { print "module", name, "alias", $2 }
		$1 == "parm:" { sub(/:.*/, "", $2); print "module", name, "parameter", $2 }'
	find /proc/sys/net/rds -type f -printf 'sysctl net/rds/%P mode %m\n'
	rdsx-info -c | awk '{ print "counter", $1 }'
	awk '$1 == "name:" { name = $2; print "tracepoint", name }
	     sub(/^\tfield:/, "") && !/ common_/ { sub(/[[;].*/, ""); print "tracepoint", name, $NF, $1 }' \
		/sys/kernel/tracing/events/rdsx/*/format
	genl ctrl get name rdsx | awk '
		$1 == "Name:" { print "netlink family", $2 }
		$3 == "Version:" { print "netlink version", $4 }
		$3 == "name:" { print "netlink group", $4 }
		NF == 2 && sub(/^ID-/, "", $2) { print "netlink command", $2 }'
}

list_metrics() {
	awk -F '[{,]' '
		/^# TYPE/ { print "metric", substr($0, 8) }
		/^rdsx/ { for (i = 2; i <= NF; i++) if (sub(/=".*/, "", $i)) print "metric", $1, "label", $i }' \
		"$SAID/metrics"
}

# observe MODULE-DIR DESCRIBED: writes /run/observed, from those modules, the tools on
# the path, and what "describe" has printed for their tree.
observe() {
	rm -rf "$SAID" /run/observed && mkdir "$SAID" && on_all unload_any || return
	record_errors
	on_all load_from "$1" && record_successes && record_trouble || return
	{
		cat "$2"
		list_kernel "$1"
		list_metrics
		grep -H '^{' "$SAID"/rdsx-* | on_host jq -Rr -f "$RDSX_TOP/selftests/release/keys.jq"
	} >/run/observed
}

# nothing_gone [KIND]: names each item that is not in /run/observed, where more words may follow it.
nothing_gone() {
	awk -v kind="${1-}" '
		FILENAME == ARGV[1] { for (; NF; NF--) seen[$0]; next }
		/^(#|$)/ || (kind && $1 != kind) { next }
		{ listed++ }
		!($0 in seen) { print "gone:", $0; gone++ }
		END { exit gone || !listed }' /run/observed "$OFFERED"
}
