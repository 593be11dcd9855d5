#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What Wireshark's dissector reads in a capture is what was sent, and what the
# modules counted. Broken frames get a note, and other protocols are left alone.
# kernels: 6.12
# cpus: 1
# timeout: 300
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

CAPTURE=/run/capture.pcap
SMALL=61 SMALL_COUNT=400 LARGE=100001 PLAIN=10000
# A new window cuts this into two segments of 4096 bytes, and a tail.
SEGMENTED=9000 TAIL=808
# The nodes' terms differ, to tell them apart.
FRAME_SIZE=([1]=32768 [2]=20000) WINDOW=([1]=8 [2]=6)

# Traffic

# lane_addr FABRIC NODE: lanes have addresses of their own, to tell their frames apart.
lane_addr() { addr "$1" $((200 + $2)); }

# A fixed window and no heartbeat, so that no frame follows the last count. No fallback, so that
# a fabric's addresses carry only its own frames.
configure() {
	local fabric

	set_core tcp_fallback 0 || return
	for fabric in roce iwarp tcp; do
		ip address replace "$(lane_addr $fabric "$NODE")/24" dev "$(netdev $fabric)" || return
	done
	for fabric in roce iwarp; do
		set_fabric "$fabric" heartbeat_ms 0 frame_size "$1" min_recv_wr "$2" max_recv_wr "$2" ||
			return
	done
}

begin() {
	with_tcp
	fresh_rdsx && configure "${FRAME_SIZE[1]}" "${WINDOW[1]}" &&
		on 2 configure "${FRAME_SIZE[2]}" "${WINDOW[2]}" || return
	start capture tcpdump -i any -y LINUX_SLL -nU -B 32768 -Z root -w "$CAPTURE" \
		not net 203.0.113.0/24
	wait_for "$PATIENCE" printed capture 'listening on'
}

ping_once() { rdsx-ping -q -c 1 -W "$PATIENCE" -I "$@"; }

# datagrams HERE THERE
datagrams() {
	ping_once "$@" -s "$LARGE" && stress -o -s "$SMALL" -c "$SMALL_COUNT" "$1/send" "$2/recv"
}

congestion() {
	rm -f /run/gate
	start_ready sink rdsx-drive sink -W "$PATIENCE" -s 8K -b 4K -p 5001 -g /run/gate \
		"$(addr "$1" 1)" &&
		on 2 rdsx-drive source -W "$PATIENCE" -s 8K -p 5001 "$(addr "$1" 2)" "$(addr "$1" 1)" &&
		touch /run/gate && succeeds sink
}

# A local datagram fills the sink, so node 2 has no map yet and its last segment is refused.
# It parks the datagram, and begins it again when the sink reads.
rnr() {
	local options=(-W "$PATIENCE" -s "$SEGMENTED" -p 5001) here parked

	rm -f /run/gate
	here=$(addr "$1" 1) && parked=$(on 2 counter send_parked) &&
		start_ready sink rdsx-drive sink "${options[@]}" -n 2 -b 4K -g /run/gate "$here" &&
		rdsx-drive source "${options[@]}" "$here" "$here" || return
	start source on 2 rdsx-drive source "${options[@]}" -f 1 "$(addr "$1" 2)" "$here"
	wait_for "$PATIENCE" is on 2 counter send_parked -gt "$parked" && touch /run/gate &&
		succeeds sink && succeeds source
}

refuse_and_segment() { set_core max_overrun_bytes 0 && on 2 set_core fair_queueing 1; }

# transfers HERE THERE PORT
transfers() {
	start_ready lend on 2 rdsx-drive lend -s 5K -p "$3" "$2" &&
		rdsx-drive borrow -W "$PATIENCE" -s 5K -p "$3" "$1" "$2"
}

# Node 1 goes on accepting joins, but only node 2 has a second lane, for its odd ports.
add_lane() { set_core lanes 2 lanes 1 && on 2 set_core lanes 2; }

refusal() {
	on 2 set_core max_connections 1
	start ping ping_once "$(addr2 "$1" 1)" "$(addr "$1" 2)" -Q 4
	wait_for "$PATIENCE" is on 2 fabric_counter "$1" connect_refused -gt 0 &&
		on 2 set_core max_connections 100 && succeeds ping
}

plain() {
	set_fabric "$1" negotiate 0 && ping_once "$(addr6_2 "$1" 1)" "$(addr6_2 "$1" 2)" -s "$PLAIN"
}

# qperf's server names the port of a test before it listens there, so a client can be refused.
qperf_runs() { wait_for "$PATIENCE" timeout 60 qperf -cm1 -t 1 -m 5000 "$(addr2 "$1" 2)" rc_lat; }
qperf_listens() { on 2 ss -Hltn sport 19765 | grep -q .; }

others() {
	on_all modprobe -a ib_uverbs rdma_ucm || return
	start qperf on 2 qperf
	wait_for "$PATIENCE" qperf_listens && qperf_runs roce && qperf_runs iwarp
}

# Links on IPv4 are encrypted, and the later ones on IPv6 only prove the key.
keyed() {
	local fabric family

	(umask 077 && rdsx-key generate >"$RDSX_RUN/key") && on_all rdsx-key load "$RDSX_RUN/key" || return
	for family in addr addr6; do
		for fabric in roce iwarp tcp; do
			ping_once "$($family $fabric 1)" "$($family $fabric 2)" -s "$LARGE" || return
		done
		on_all set_core encrypt 0 || return
	done
}

counters() { rdsx-info -c && on 2 rdsx-info -c; }

# Longer than an ACK can be put off, or the word that all is acknowledged.
settled() { COUNTERS=$(counters) && sleep 2.5 && [[ $(counters) == "$COUNTERS" ]]; }

# tcpdump hands packets over in batches, so it may stop only once it has written a last one.
end() {
	wait_for "$PATIENCE" settled || return
	echo "end of the capture" >"/dev/udp/$(addr roce 2)/9"
	wait_for "$PATIENCE" grep -q "end of the capture" "$CAPTURE" && kill "${JOBS[capture]}" &&
		succeeds capture && printed capture '^0 packets dropped by kernel'
}

# Frames that the modules do not send. They go only into the file, and are written in hex.

# frame LENGTH PORTS FLAGS CONTROL [PAYLOAD [EXTENSIONS]]: number 1000, with its checksum.
frame() {
	local start extensions=${6-}00000000000000000000000000000000 words sum=0 i

	printf -v start %016X%016X%08X%s%s00%s000000 1000 0 "${@:1:4}"
	words=$start${extensions::32}
	for ((i = 0; i < ${#words}; i += 4)); do
		sum=$(((sum + 16#${words:i:4}) % 0xffff))
	done
	printf %s%04X%s%s "$start" $((0xffff - sum)) "${extensions::32}" "${5-}"
}

# packet NET HOST PROTOCOL BYTES: from 10.0.NET.HOST. The last $CUT bytes are not captured.
packet() {
	local size=$((36 + ${#4} / 2)) bytes n

	printf -v bytes %028X08004500%04X0000000040%02X00000A00%02X%02X0A000001%s \
		0 $((size - 16)) "$3" "$1" "$2" "$4"
	printf %016X 0
	for n in $((size - CUT)) $size; do
		printf %02X%02X0000 $((n & 255)) $((n >> 8))
	done
	echo "${bytes::2*(size - CUT)}"
}

# forge HOST FRAME...: from 10.0.1.HOST on RoCE, and from 10.0.2.HOST on iWARP.
forge() {
	local host=$1 frame number=0 sent=0 size bytes

	for frame in "${@:2}"; do
		size=$((${#frame} / 2)) number=$((number + 1))
		printf -v bytes C00012B7%04X00000400FFFF00000020%08X%s00000000 \
			$((size + 24)) "$number" "$frame"
		packet 1 "$host" 17 "$bytes"
		printf -v bytes C00048CA%08X000000005018FFFF00000000%04X4143%024X%08X%s%08X \
			"$sent" $((size + 18)) "$number" 0 "$frame" 0
		packet 2 "$host" 6 "$bytes"
		sent=$((sent + size + 24))
	done
}

forgeries() {
	local CUT=0 ack cut entry=0007000800040000CAFEF00D # ports 7 and 8, and four bytes

	ack=$(frame 0 00000000 00 00)
	forge 1 "$(frame 4 00000000 80 06 00070000)" \
		"$(frame 8192 00000000 01 00 "$(printf 0002%016378X80 0)")" \
		"$(frame 4 00070008 00 00 CAFEF00D 02000000110300000022000000FF)"
	forge 2 "$(frame 12 00000000 40 00 "00000000${entry::16}")"
	forge 3 "$(frame 32 00000000 40 00 00000005"${entry}"00000005"$entry")"
	forge 4 "$(frame 4 00000000 80 05 00090008)"
	forge 5 "$(frame 4 00000000 80 01 72647378)"
	forge 6 "$(frame 2 00070008 00 00 CAFEF00D)"
	forge 7 "$ack" "${ack::40}"
	forge 8 "$ack" "FF${ack:2}"
	CUT=16 forge 9 "$(frame 32 00000000 40 00 00000000"${entry}"00000005"$entry")"
	forge 10 "FF${ack:2}"
	forge 12 "$(frame 4 00070008 00 A5 CAFEF00D)"
	forge 13 "$(frame 4 00070008 00 C0 CAFEF00D)"
	forge 14 "$(frame 0 00000000 80 0B)" "$(frame 0 00000000 80 0C)" \
		"$(frame 0 00000000 80 0D)" "$(frame 0 00FF0001 20 00)" \
		"$(frame 32 00060007 20 00 "$(printf %016X 1 2 3 4)")"
	forge 15 "$(frame 8 00010007 20 00 CAFEF00DCAFEF00D)"
	forge 16 "$(frame 0 00070007 20 00)"
	# Wireshark 4.0 gives up on Lua after 200 overruns in a dissector that Lua has called.
	cut=$(CUT=60 packet 1 11 17 "C00012B7004800000400FFFF0000002000000001${ack}00000000")
	printf "$cut%.0s" {1..250}
}

# Reading

FIELDS=(ip.src ipv6.src rdsx.dgram.{seq,sport,dport,len} _ws.lua.error
	rdsx.{kind,ack,credits,control,entry,part.in,fragment.{offset,len},congested,reclaim}
	rdsx.{ext.{key,paths,cookie.{key,offset}},tag.highest,reject.reason,handshake}
	rdsx.handshake.{from,to,from6,to6,major,minor,tos} rdsx.terms.{frame_size,max_window}
	rdsx.{rnr.seq,segment{,.first,.last,.slot},terms.features{,.rnr,.segments,.generation}}
	rdsx.{take.number,terms.{device,features.{join,transfer}},ext.cookie.generation}
	rdsx.join.{revision,flags.urgent,tos,transport,lane,from,to}
	rdsx.transfer.{op,key,address,len,status,{compare_add,swap}{,_mask}}
	rdsx.{key,encrypted,malformed,bad_checksum,truncated} infiniband.bth.opcode iwarp_rdma.opcode)

# Starting a program for each check would cost more than all the rest, so one awk fills
# these. The key is "SENDER FIELD", and for a count also "SENDER FIELD VALUE". A fabric's
# name stands for all its senders. A ping is "SENDER ping", with number, port and length.
declare -A COUNT SUM VALUES
tabulate() {
	awk -F '\t' -v small="$SMALL" -v tail="$TAIL" '
	function add(from, field, value,    key) {
		key = from " " field
		count[key]++
		sum[key] += value
		if (!count[key " " value]++ && field !~ /^(ack|part.in)$/)
			values[key] = values[key] " " value
	}
	NR == 1 { gsub(/rdsx\./, ""); split($0, name); next }
	{
		from = $1 $2
		fabric = from ~ /^(192|2001:db8:1:)/ ? "roce" : \
			 from ~ /^(198\.18|2001:db8:3:)/ ? "tcp" : \
			 from ~ /^(198|2001)/ ? "iwarp" : "forged"
		n = split($3, seq, "|")
		split($4, sport, "|"); split($5, dport, "|"); split($6, len, "|")
		for (i = 1; i <= n; i++) {
			if (dport[i] == 0)
				add(from, "ping", seq[i] " " sport[i] " " len[i])
			else if (sport[i] == 0)
				add(from, "pong", dport[i])
			else if (len[i] == tail)
				add(from, "tail", seq[i])
			else
				add(from, len[i] == small ? "small" : "other", seq[i])
		}
		for (f = 7; f <= NF; f++) {
			n = split($f, value, "|")
			for (i = 1; i <= n; i++) {
				if (name[f] ~ /^(entry|encrypted|malformed|bad_checksum|truncated|_ws.*)$/)
					value[i] = 1
				# Wireshark 4.2 and later print a flag as a word.
				sub(/^True$/, 1, value[i]); sub(/^False$/, 0, value[i])
				add(from, name[f], value[i])
				add(fabric, name[f], value[i])
			}
		}
	}
	END {
		for (key in count)
			printf "COUNT[\"%s\"]=%d\n", key, count[key]
		for (key in values)
			printf "SUM[\"%s\"]=%d VALUES[\"%s\"]=\"%s\"\n", key, sum[key], key,
				substr(values[key], 2)
	}' /run/fields
}

dissect() {
	forgeries | basenc --base16 -d >>"$CAPTURE" || return
	on_host tshark -n -r - -T fields -E header=y -E aggregator='|' "${FIELDS[@]/#/-e}" \
		<"$CAPTURE" >/run/fields || return
	# shellcheck source=/dev/null
	tabulate >/run/tables && . /run/tables
}

# seen KEY OPERATOR NUMBER
seen() {
	test "${COUNT[$1]-0}" "$2" "$3" && return
	echo "$1 is seen ${COUNT[$1]-0} times, which is not $2 $3"
	return 1
}

# values SENDER FIELD VALUES...: each field has these values, and no other.
values() {
	local from=$1

	shift
	while (($#)); do
		if [[ ${VALUES[$from $1]-} != "$2" ]]; then
			echo "$1 from $from is '${VALUES[$from $1]-}', not '$2'"
			return 1
		fi
		shift 2
	done
}

# counted FABRIC COUNTER NUMBER: that is the nodes' total, and not 0.
counted() {
	local prefix rest=$COUNTERS total=0

	prefix=$(short_name "$1")
	while [[ $rest =~ ${prefix}_$2\ ([0-9]+)(.*) ]]; do
		total=$((total + BASH_REMATCH[1])) rest=${BASH_REMATCH[2]}
	done
	echo "the modules counted $total, and the dissector ${3:-0}"
	((total && total == ${3:-0}))
}

# handshake HERE THERE SUFFIX: HELLO has node 1's terms, and the reply node 2's.
handshake() {
	values "$1" handshake 1 "handshake.from$3" "$1" "handshake.to$3" "$2" handshake.major 4 \
		handshake.minor 1 handshake.tos 0 tag.highest 1 terms.frame_size "${FRAME_SIZE[1]}" \
		terms.max_window "${WINDOW[1]}" &&
		values "$2" "handshake.from$3" "$2" terms.frame_size "${FRAME_SIZE[2]}" \
			terms.max_window "${WINDOW[2]}" &&
		seen "$1 control 1" -eq 1 && seen "$2 handshake 2" -ge 1
}

# features SENDER WORD
features() {
	values "$1" terms.features "$2" terms.features.rnr 1 terms.features.segments 1 \
		terms.features.generation 1 terms.features.join 1 terms.features.transfer 1
}

# refused HERE THERE: the RNR names the first of two last segments.
refused() {
	seen "$2 tail" -eq 2 && values "$1" rnr.seq "${VALUES[$2 tail]%% *}" &&
		seen "$1 control 8" -eq 1 && seen "$2 control 9" -eq 1
}

segmented() {
	values "$1" segment "0xc0 0x80 0xa0" && seen "$1 segment" -eq 6 &&
		seen "$1 segment.first 1" -eq 2 && seen "$1 segment.last 1" -eq 2 &&
		seen "$1 control 128" -eq 0
}

# The stream's numbers follow that of the ping.
each_once() {
	local ping=${VALUES[$1 ping]%% *} i

	for ((i = 1; i <= SMALL_COUNT; i++)); do
		seen "$1 small $((ping + i))" -eq 1 || return
	done
	seen "$1 small" -eq "$SMALL_COUNT"
}

# pinged HERE THERE SIZE [FRAGMENT-SIZE]
pinged() {
	local seq port size whole

	read -r seq port size <<<"${VALUES[$1 ping]-}"
	echo "the pings are: $seq $port $size"
	[[ $size == "$3" ]] && seen "$2 pong $port" -eq 1 && seen "$2 ack $seq" -ge 1 || return
	(($# == 4)) || return 0
	whole=$(($3 / $4))
	seen "$1 fragment.len $4" -ge "$whole" && seen "$1 fragment.len $(($3 % $4))" -eq 1 &&
		seen "$1 fragment.offset $((whole * $4))" -eq 1
}

# same_key BORROWER LENDER: the transfers name the key of the cookie.
same_key() { seen "$2 ext.cookie.key" -eq 1 && values "$1" ext.key "${VALUES[$2 ext.cookie.key]}"; }

# joined FABRIC: node 2 opens lane 1, both ends take it, and the cookie travels on it.
joined() {
	local here there

	here=$(lane_addr "$1" 1) there=$(lane_addr "$1" 2)
	values "$there" join.revision 1 join.flags.urgent 1 join.tos 0 join.lane 1 \
		join.transport "$(transport "$1")" join.from "::ffff:$there" join.to "::ffff:$here" &&
		seen "$there handshake 4" -ge 1 && seen "$here handshake 2" -ge 1 &&
		seen "$there take.number 1" -ge 1 && seen "$here take.number" -ge 1 &&
		same_key "$here" "$there"
}

# by_cpu BORROWER LENDER: a WRITE and a READ of the cookie's region, and their results.
by_cpu() {
	values "$1" transfer.op "2 1" transfer.len 5120 transfer.key "${VALUES[$2 ext.cookie.key]}" \
		transfer.address "$(printf 0x%08x "${VALUES[$2 ext.cookie.offset]}")" &&
		values "$2" transfer.op 255 transfer.status 0 ext.cookie.generation 255 &&
		seen "$2 transfer.op" -eq 2
}

# left_alone SENDER KEY: Wireshark's own dissectors find the key, and ours finds nothing.
left_alone() { seen "$1 $2" -gt 0 && values "$1" kind '' handshake '' && seen "$1 part.in" -eq 0; }

# noted SENDER [NOTE]: there is no other.
noted() {
	local note

	for note in malformed bad_checksum truncated _ws.lua.error; do
		if [[ $note == "${2-}" ]]; then seen "$1 $note" -eq 1; else seen "$1 $note" -eq 0; fi ||
			return
	done
}

read_fabric() {
	local family here there

	for family in 6 ''; do
		here=$(addr$family "$1" 1) there=$(addr$family "$1" 2)
		check "$here: request, reply and terms" handshake "$here" "$there" "$family"
		check "$here: each small datagram is seen once" each_once "$here"
		check "$here: they came in bundles" seen "$here entry" -gt 0
		check "$here: a large ping, its fragments and its pong" pinged "$here" "$there" $LARGE \
			$((FRAME_SIZE[2] - 48))
		check "$here: frames span packets" seen "$here part.in" -gt 1
	done
	check "$1: the congested port" values "$here" congested 5001
	check "$1: the features" features "$here" 0x000007ff
	check "$1: RNR and RETRY" refused "$here" "$there"
	check "$1: a datagram's segments, twice" segmented "$there"
	check "$1: extensions" same_key "$here" "$there"
	check "$1: the device has a generation" test "${VALUES[$here terms.device]-0}" -gt 0
	check "$1: an unlisted cookie has none" values "$there" ext.cookie.generation 0
	check "$1: JOIN and TAKE" joined "$1"
	check "$1: the refused request's TOS" values "$(addr2 "$1" 1)" handshake.tos 4
	check "$1: rejects are as counted" counted "$1" connect_refused "${COUNT[$1 reject.reason 4]-}"
	check "$1: frames are as counted" counted "$1" tx_frames "${COUNT[$1 kind]-}"
	check "$1: bare ACKs are as counted" counted "$1" ack_sent "${COUNT[$1 kind 2]-}"
	check "$1: bundles are as counted" counted "$1" tx_bundles "${COUNT[$1 kind 4]-}"
	check "$1: their entries are as counted" counted "$1" tx_bundled "${COUNT[$1 entry]-}"
	check "$1: credits are as counted" counted "$1" tx_credits_granted "${SUM[$1 credits]-}"
	check "$1: nothing is amiss" noted "$1"
}

read_tcp() {
	local family here there

	for family in 6 ''; do
		here=$(addr$family tcp 1) there=$(addr$family tcp 2)
		check "$here: its greeting" values "$here" handshake 1 tag.highest 1
		check "$here: each small datagram is seen once" each_once "$here"
		check "$here: a large ping and its pong" pinged "$here" "$there" $LARGE
	done
	check "tcp: the other side's greeting" values "$there" handshake 2 tag.highest 1
	check "tcp: the congested port" values "$here" congested 5001
	check "tcp: the features" features "$here" 0x000005f0
	check "tcp: RNR and RETRY" refused "$here" "$there"
	check "tcp: a datagram's segments, twice" segmented "$there"
	check "tcp: extensions" same_key "$here" "$there"
	check "tcp: transfers by the CPU" by_cpu "$here" "$there"
	check "tcp: JOIN and TAKE" joined tcp
	check "tcp: a plain link has no tag, and one path" \
		values "$(addr6_2 tcp 1)" tag.highest '' ext.paths 1
	check "tcp: frames are as counted" counted tcp tx_frames "${COUNT[tcp kind]-}"
	check "tcp: bare ACKs are as counted" counted tcp ack_sent "${COUNT[tcp kind 2]-}"
	check "tcp: nothing is amiss" noted tcp
}

read_keyed() {
	local here there

	here=$(addr "$1" 1) there=$(addr "$1" 2)
	check "$1: the key's request and confirmation" values "$here" key "1 3"
	check "$1: its answer" seen "$there key 2" -ge 1
	check "$1: what follows is called encrypted" seen "$there encrypted" -ge 1
	check "$1: a link that only proves the key is read" pinged "$(addr6 "$1" 1)" "$(addr6 "$1" 2)" $LARGE
	check "$1: nothing is amiss under a key" noted "$1"
}

# read_forgeries FABRIC NET
read_forgeries() {
	local host=2 what

	check "$1: RECLAIM, a map and extensions, with no handshake" values "10.0.$2.1" reclaim 7 \
		congested "9 65535" ext.key 0x00000011 ext.cookie.key 0x00000022 \
		ext.cookie.offset 255 malformed ''
	for what in "an entry overruns" "numbers do not rise" "ports do not rise" "short terms" \
		"a long fragment" "a short header"; do
		check "$1: noted: $what" noted "10.0.$2.$((host++))" malformed
	done
	check "$1: noted: a wrong checksum" noted "10.0.$2.8" bad_checksum
	check "$1: noted: a truncated bundle" noted "10.0.$2.9" truncated
	check "$1: what is left of it is read" values "10.0.$2.9" other 1000
	check "$1: a near miss is not claimed" values "10.0.$2.10" kind '' bad_checksum ''
	check "$1: a short last segment, and its slot" values "10.0.$2.12" segment.slot 5 \
		segment.first 0 segment.last 1 malformed ''
	check "$1: noted: a short first segment" noted "10.0.$2.13" malformed
	check "$1: DRAIN, FLUSH, FLUSHED, a refusal and an atomic" values "10.0.$2.14" \
		control "11 12 13 0" transfer.op "255 6" transfer.status 1 malformed '' other '' \
		transfer.compare_add 0x0000000000000001 transfer.compare_add_mask 0x0000000000000002 \
		transfer.swap 0x0000000000000003 transfer.swap_mask 0x0000000000000004
	check "$1: noted: a long READ request" noted "10.0.$2.15" malformed
	check "$1: noted: an unknown operation" noted "10.0.$2.16" malformed
}

# This comes first, because the lenders below keep the modules from unloading.
check "a capture under a key begins" begin || finish
check "links prove the key" keyed
check "that capture is whole" end || finish
cp $CAPTURE "$OUT/dissector-key.pcap"
check "tshark reads that capture" dissect || finish
for fabric in roce iwarp tcp; do
	read_keyed $fabric
done
COUNT=() SUM=() VALUES=()

check "the capture begins" begin || finish
start others others
for fabric in roce iwarp tcp; do
	for family in addr addr6; do
		here=$($family $fabric 1)
		check "$here: datagrams are sent" datagrams "$here" "$($family $fabric 2)"
	done
	check "$fabric: a port is congested" congestion $fabric
	check "$fabric: a region is written and read" \
		transfers "$(addr $fabric 1)" "$(addr $fabric 2)" 5002
	[[ $fabric != tcp ]] || continue
	check "$fabric: a request is refused" refusal $fabric
done
check "sockets take no overrun, and node 2 sends segments" refuse_and_segment
for fabric in roce iwarp tcp; do
	check "$fabric: a datagram is refused" rnr $fabric
done
check "node 2 has two lanes" add_lane
for fabric in roce iwarp tcp; do
	check "$fabric: a lane is joined" \
		transfers "$(lane_addr $fabric 1)" "$(lane_addr $fabric 2)" 5003
done
check "node 2 has one lane again" on 2 set_core lanes 1
check "roce: a link is plain" plain roce
check "tcp: a link is plain" plain tcp
check "another protocol uses both fabrics" succeeds others
check "the capture is whole" end || finish
cp $CAPTURE "$OUT/dissector.pcap"

check "tshark reads it" dissect || finish
read_fabric roce
read_fabric iwarp
read_tcp
check "plain: the request has no tag" values "$(addr6_2 roce 1)" handshake 1 tag.highest ''
check "plain: a ping in fragments" pinged "$(addr6_2 roce 1)" "$(addr6_2 roce 2)" $PLAIN 4096
check "plain: a map in two" seen "$(addr6_2 roce 1) kind 3" -eq 2
check "roce: qperf's SENDs are not claimed" left_alone "$(addr2 roce 2)" "infiniband.bth.opcode 0"
check "iwarp: qperf's SENDs are not claimed" left_alone "$(addr2 iwarp 2)" "iwarp_rdma.opcode 0x03"
read_forgeries roce 1
read_forgeries iwarp 2
check "no forgery causes a Lua error" seen "forged _ws.lua.error" -eq 0
finish
