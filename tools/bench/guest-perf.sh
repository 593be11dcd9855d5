# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The modes of tools/bench/guest that use perf. It runs only while the load is measured.

PERF=/run/perf
PERF_CONTROL=(-a -D -1 --control "fifo:$PERF/control,$PERF/ack")
PROFILE_PERIOD=100003 # instructions; a prime, so as not to beat with the load
PROFILE_LINES=40
MODULES_ADDRESS=0xffffffffc0000000 # on x86-64
TRACING=/sys/kernel/tracing

# Each has a column, the weight of an event there, the tracepoint, and perhaps a filter.
# A software device raises no interrupt for a completion. An adapter would, at most once each
# time that a CQ is armed.
EVENTS=(
	"wakeups 1 sched:sched_wakeup"
	"load_wakeups 1 sched:sched_wakeup comm == \"rdsx-load\""
	"switches 1 sched:sched_switch"
	"softirqs 1 irq:softirq_entry"
	"work_items 1 workqueue:workqueue_execute_start"
	"interrupts 1 irq:irq_handler_entry"
	"interrupts 1 irq_vectors:"{reschedule,call_function,call_function_single}_entry
	"cq_arms 1 bench:"{rxe,siw}_arm
	"slab 1 kmem:"{kmalloc,kmem_cache_alloc}
	"module_slab 1 kmem:"{kmalloc,kmem_cache_alloc}" call_site >= $MODULES_ADDRESS"
	"page_allocs 1 kmem:mm_page_alloc"
	"module_pages 1 bench:pages call_site >= $MODULES_ADDRESS"
	"mr_allocs 1 rdma_core:mr_alloc"
	"mr_deregs 1 rdma_core:mr_dereg"
)
for order in {0..10}; do
	EVENTS+=("pages $((1 << order)) kmem:mm_page_alloc order == $order")
done
# shellcheck disable=SC2034
EVENT_COLUMNS=(datagrams wakeups load_wakeups switches softirqs work_items interrupts cq_arms
	slab module_slab page_allocs module_pages pages mr_allocs mr_deregs)

# run_perf SUBJECT LOAD PERF-ARGUMENT...: leaves the load's figures in /run/figures.
run_perf() {
	[[ -d $PERF ]] || { mkdir $PERF && mkfifo $PERF/{control,ack}; } || return
	options+=(--perf-control "$PERF")
	run_subject "$1" "$2" perf "${@:3}" "${PERF_CONTROL[@]}" -- >/run/figures 2>$PERF/log ||
		{ cat $PERF/log >&2 && return 1; }
}

# The page allocator's tracepoint does not name the caller; a probe at its entry can.
add_probes() {
	local symbol

	[[ -e $TRACING/kprobe_events ]] || mount -t tracefs none $TRACING || return
	[[ ! -d $TRACING/events/bench ]] || return 0
	modprobe -a rdma_rxe siw || return
	symbol=$(awk '$3 ~ /^alloc_pages(_noprof)?$/ { print $3 }' /proc/kallsyms)
	cat >$TRACING/kprobe_events <<-EOF
		p:bench/pages $symbol call_site=\$stack0
		p:bench/rxe_arm rxe_req_notify_cq
		p:bench/siw_arm siw_req_notify_cq
	EOF
}

# count_events SUBJECT LOAD: prints a name and a value for each of EVENT_COLUMNS.
count_events() {
	local entry event filter arguments=()

	for entry in "${EVENTS[@]}"; do
		read -r _ _ event filter <<<"$entry"
		arguments+=(-e "$event" ${filter:+--filter "$filter"})
	done
	add_probes && run_perf "$1" "$2" stat -x ' ' -o $PERF/counts "${arguments[@]}" || return
	cat /run/figures
	# perf prints the counts in the order of its arguments.
	printf '%s\n' "${EVENTS[@]}" | awk '
		NR == FNR { column[NR] = $1; weight[NR] = $2; event[NR] = $3; events = NR; next }
		/^[0-9]/ && $2 == event[n + 1] { n++; sum[column[n]] += weight[n] * $1 }
		END { for (name in sum) printf "%s %.0f\n", name, sum[name]; exit n != events }
	' - $PERF/counts || { cat $PERF/counts >&2 && return 1; }
}

# profile_by KEYS
profile_by() {
	perf report -i $PERF/data --stdio -q --kallsyms $PERF/kallsyms --sort "$1" 2>$PERF/log |
		awk -v most=$PROFILE_LINES 'NF && ++n <= most { sub(/( +-)* *$/, ""); print } END { exit !n }' ||
		{ cat $PERF/log >&2 && return 1; }
}

# profile SUBJECT LOAD
profile() {
	run_perf "$1" "$2" record -q -B -N --no-bpf-event -e cpu-clock -c $PROFILE_PERIOD -o $PERF/data ||
		return
	cat /proc/kallsyms >$PERF/kallsyms
	printf '\n%s, load %s, by module:\n' "$1" "$2"
	profile_by dso || return
	printf '\n%s, load %s, by symbol:\n' "$1" "$2"
	profile_by dso,symbol
}
