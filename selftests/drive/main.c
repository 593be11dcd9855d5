// SPDX-License-Identifier: GPL-2.0
/* The command line. */
#include <stdio.h>
#include <stdlib.h>

#include "drive.h"

struct options opt = {
	.port = 5000, .tos_count = 1, .threads = 1, .size = 64, .count = 1,
	.ports = 1, .depth = 1, .flows = SPREAD_BURST, .patience = 30 * NSEC_PER_SEC,
};

static const char help[] =
	"Usage: rdsx-drive COMMAND [OPTION]... HERE [THERE]\n"
	"Numbered and checked datagrams. An address may be a range, FIRST+COUNT.\n"
	"\n"
	"  source  threads share one socket, and wait until all is acknowledged\n"
	"  flood   threads have a socket each; queue all that fits, print \"ready\", send the rest\n"
	"  sink    expect the datagrams of a source or flood, once each and in order\n"
	"  echo    send every datagram back, on each address and TOS\n"
	"  mesh    rounds of one echo on every connection, all at once; prints their times\n"
	"  pulse   send to an echo that has the same -q and -P, and obey lines of input:\n"
	"            busy, idle  send all the time, or only for \"gap\", as at the start\n"
	"            deaf        send but do not read, until the next order\n"
	"            gap         await the echo of a new datagram on each socket, and print\n"
	"                        the longest wait for an echo since the last order\n"
	"            rate        print the bytes/s of echoes since the last \"busy\"\n"
	"            end         await all echoes and print their count\n"
	"  tipc-pulse, tipc-echo  the same with one TIPC socket, and no address\n"
	"  dead    check that no call hangs or spins on a peer that has gone silent\n"
	"  watch   expect to hear that THERE is unreachable, and then that it is back\n"
	"  lend    offer a region to whoever asks\n"
	"  borrow  write to a lender's region, and read it back\n"
	"  cancel  read a lender's region once it is silent, and cancel that from two threads\n"
	"  offer   send COUNT cookies, and exit\n"
	"  stale   take an offer's cookies, queue 32 transfers, and expect each to fail\n"
	"  beside  time round trips from each address of HERE to THERE, which is local too,\n"
	"          beside a flood from the first; with -s 0 there is no flood\n"
	"  recv, poll, epoll  ping, wait in that call, and print how often the thread slept\n"
	"  prefer  as recv, with SO_PREFER_BUSY_POLL\n"
	"  reset   reset the connections of HERE\n"
	"  spread  time round trips between sockets on HERE and on THERE, which is local too;\n"
	"          print the figures and \"done\", and keep the sockets until the input ends\n"
	"\n"
	"These streams go to port 5100, and have no time limit. Of the options they take only\n"
	"-T, -i, -k and -g.\n"
	"  collect   expect each stream once, intact and in order; print when it begins and ends\n"
	"  steady    send a small datagram every 20 ms; at the end, wait for the ACKs\n"
	"  burst     send 100 datagrams, and exit at once\n"
	"  zerocopy  lend buffers to one socket after another, and overwrite each after its\n"
	"            completion or after close\n"
	"\n"
	"  -n COUNT  datagrams of each thread, rounds, or round trips (1)\n"
	"  -f FIRST  the first number (0)\n"
	"  -s SIZE   of a datagram (64)\n"
	"  -t COUNT  threads (1)\n"
	"  -q COUNT  TOS values, from 0 (1)\n"
	"  -p PORT   of the sink, of the first echo, or spread's first (5000)\n"
	"  -b SIZE   send and receive limit\n"
	"  -W TIME   fail after so long without progress (30)\n"
	"  -g FILE   sink, echo, dead, cancel, stale: begin only once FILE exists\n"
	"            borrow: go on until it exists, through failed transfers\n"
	"            collect, steady, zerocopy: go on until it exists\n"
	"  -r        mesh: reset every connection before each round\n"
	"  -a        source: wait for no ACK, and ask for none\n"
	"  -d TIME   sink: sleep so long after each datagram\n"
	"            pulse: the least time between a socket's datagrams\n"
	"  -D COUNT  pulse: a socket's datagrams that may await their echo (1)\n"
	"  -o PORT   flood: after \"ready\", first send COUNT datagrams to this port\n"
	"  -e        flood: expect an echo of each datagram\n"
	"  -c        flood, sink: a cancel comes before every fourth datagram\n"
	"  -m        flood, sink: one more socket queues an empty datagram; print its place\n"
	"  -w        stale: write, not read\n"
	"  -k        zerocopy: keep to one socket, as order needs with fair queueing\n"
	"  -P COUNT  spread: sockets on each address (1)\n"
	"            echo, pulse: sockets for each TOS\n"
	"  -F COUNT  spread: pairs of sockets that take turns (16)\n"
	"  -T TYPE   the value of SO_RDS_TRANSPORT (0)\n"
	"  -i NUMBER of the stream (0)\n";

static const struct command commands[] = {
	{ "source", 2, run_source }, { "sink", 1, run_sink }, { "echo", 1, run_echo },
	{ "mesh", 2, run_mesh }, { "dead", 2, run_dead }, { "reset", 1, run_reset },
	{ "watch", 2, run_watch }, { "lend", 1, run_lend }, { "borrow", 2, run_borrow },
	{ "cancel", 2, run_cancel }, { "spread", 2, run_spread }, { "collect", 1, run_collect },
	{ "steady", 2, run_steady }, { "burst", 2, run_burst }, { "zerocopy", 2, run_zerocopy },
	{ "flood", 2, run_flood }, { "beside", 2, run_beside }, { "offer", 2, run_offer },
	{ "stale", 1, run_stale }, { "pulse", 2, run_pulse }, { "tipc-pulse", 0, run_tipc_pulse },
	{ "tipc-echo", 0, run_tipc_echo }, { "recv", 2, run_recv }, { "prefer", 2, run_prefer },
	{ "poll", 2, run_poll }, { "epoll", 2, run_epoll },
};

static void take_option(int option)
{
	switch (option) {
	case 'n':
		opt.count = arg_uint("-n", optarg, 1, ~0U);
		break;
	case 'f':
		opt.first = arg_uint("-f", optarg, 0, ~0U);
		break;
	case 's':
		opt.size = arg_size("-s", optarg, 0, RDS_DATAGRAM_MAX);
		break;
	case 't':
		opt.threads = arg_uint("-t", optarg, 1, 512);
		break;
	case 'q':
		opt.tos_count = arg_uint("-q", optarg, 1, 256);
		break;
	case 'p':
		opt.port = arg_uint("-p", optarg, 2, 65535 - 255);
		break;
	case 'b':
		opt.buffer = arg_size("-b", optarg, 1, 1 << 29);
		break;
	case 'W':
		opt.patience = arg_time("-W", optarg, false);
		break;
	case 'g':
		opt.gate = optarg;
		break;
	case 'r':
		opt.reset = true;
		break;
	case 'a':
		opt.abort = true;
		break;
	case 'd':
		opt.delay = arg_time("-d", optarg, true);
		break;
	case 'D':
		opt.depth = arg_uint("-D", optarg, 1, 65536);
		break;
	case 'o':
		opt.other_port = arg_uint("-o", optarg, 2, 65535);
		break;
	case 'e':
		opt.echoes = true;
		break;
	case 'c':
		opt.cancel = true;
		break;
	case 'm':
		opt.marker = true;
		break;
	case 'w':
		opt.write = true;
		break;
	case 'k':
		opt.keep_socket = true;
		break;
	case 'P':
		opt.ports = arg_uint("-P", optarg, 1, 65535);
		break;
	case 'F':
		opt.flows = arg_uint("-F", optarg, SPREAD_BURST, ~0U);
		break;
	case 'T':
		opt.transport = arg_uint("-T", optarg, RDS_TRANS_IB, RDS_TRANS_TCP);
		break;
	case 'i':
		opt.stream = arg_uint("-i", optarg, 0, STREAMS_MAX - 1);
		break;
	default:
		fputs(help, stdout);
		exit(STATUS_OK);
	}
}

int main(int argc, char **argv)
{
	static const char shorts[] = "n:f:s:t:q:p:b:W:g:rad:D:o:ecmwkP:F:T:i:h";

	return run_command_line(argc, argv, shorts, take_option, commands, ARRAY_SIZE(commands));
}
