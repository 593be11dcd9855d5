// SPDX-License-Identifier: GPL-2.0
/* Rounds and notices among the processes of a run. Nothing here uses RDS. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control.h"
#include "lib/channel.h"
#include "stress.h"

#define GRACE	(10 * NSEC_PER_SEC)

/* The frame of a round has the round's number as its type. */
enum frame {
	FRAME_NOTICE = NR_ROUNDS,
	FRAME_ALIVE = FRAME_NOTICE + NR_NOTICES,
	FRAME_REFUSED,
	FRAME_STOP_REQUEST,	/* from outside the run, and echoed */
};

struct peer {
	struct channel channel;
	bool member;
};

static struct {
	u64 *sum;
	size_t given;
	bool complete;
} rounds[NR_ROUNDS];

/* The leader has a peer for each connection. Any other process has one: the leader. */
static struct peer *peers;
static size_t nr_peers, nr_processes = 1;
static int listener = -1, signal_fd;
static bool raised[NR_NOTICES], broken;
static u64 alive_at;

static bool is_leader(void)
{
	return opts.nodes[0].local;
}

static size_t frame_words(u64 type)
{
	if (type == ROUND_JOIN)
		return JOIN_NODES + opts.nr_nodes + plan_nr_ports();
	if (type == ROUND_SENT)
		return plan_nr_flows();
	return type == ROUND_TALLY ? TALLY_SIZE : 0;
}

static void drop(struct peer *peer, const char *why)
{
	if (peer->member && !rounds[ROUND_TALLY].complete) {
		complain("the process at %s %s", addr_str(&peer->channel.peer), why);
		broken = true;
	}
	peer->member = false;
	channel_close(&peer->channel);
}

static void tell_members(u64 type, const u64 *words)
{
	size_t i;

	for (i = 0; i < nr_peers; i++)
		if (peers[i].member &&
		    !channel_send(&peers[i].channel, type, words, frame_words(type)))
			drop(&peers[i], "has gone");
}

bool control_has_joined(u32 node)
{
	return rounds[ROUND_JOIN].sum[JOIN_NODES + node];
}

static bool all_have_given(enum round round)
{
	u32 node;

	if (round != ROUND_JOIN)
		return rounds[round].given == nr_processes;
	for (node = 0; node < opts.nr_nodes; node++)
		if (!control_has_joined(node))
			return false;
	return true;
}

static void add_table(enum round round, const u64 *table)
{
	size_t i;

	for (i = 0; i < frame_words(round); i++)
		rounds[round].sum[i] += table[i];
	rounds[round].given++;
	rounds[round].complete = !is_leader() || all_have_given(round);
	if (!is_leader() || !rounds[round].complete)
		return;
	/* A member may start its next run at once, and must not find this leader. */
	if (round == ROUND_TALLY) {
		close(listener);
		listener = -1;
	}
	tell_members(round, rounds[round].sum);
}

u64 *control_table(enum round round)
{
	return xcalloc(frame_words(round), sizeof(u64));
}

/* Frees @table, which is from control_table(). */
void control_give(enum round round, u64 *table)
{
	if (is_leader())
		add_table(round, table);
	else
		tell_members(round, table);
	free(table);
}

/* Return NULL until the round is complete. */
const u64 *control_sum(enum round round)
{
	return rounds[round].complete ? rounds[round].sum : NULL;
}

void control_raise(enum notice notice)
{
	if (raised[notice])
		return;
	raised[notice] = true;
	tell_members(FRAME_NOTICE + notice, NULL);
}

bool control_raised(enum notice notice)
{
	return raised[notice];
}

bool control_broken(void)
{
	return broken;
}

static void refuse(struct peer *peer, const char *why)
{
	complain("refused a process at %s: %s", addr_str(&peer->channel.peer), why);
	channel_send(&peer->channel, FRAME_REFUSED, NULL, 0);
	channel_close(&peer->channel);
}

static void admit(struct peer *peer)
{
	const u64 *table = peer->channel.body;
	u32 node;

	for (node = 0; node < opts.nr_nodes; node++) {
		if (table[JOIN_NODES + node] && control_has_joined(node)) {
			refuse(peer, "another already plays its node");
			return;
		}
	}
	peer->member = true;
	nr_processes++;
	add_table(ROUND_JOIN, table);
}

static void take_head(struct peer *peer)
{
	const u64 *head = peer->channel.head;
	u64 type = head[HEAD_TYPE];

	if (type == FRAME_REFUSED && !is_leader())
		die_usage("refused by %s: the options or nodes differ, or this node is taken",
			  addr_str(&peer->channel.peer));
	if (type == ROUND_JOIN && head[HEAD_DIGEST] != options_digest())
		refuse(peer, "its options or nodes differ");
	else if (head[HEAD_COUNT] != frame_words(type))
		drop(peer, "sent a malformed frame");
}

static void take_frame(struct peer *peer)
{
	u64 type = peer->channel.head[HEAD_TYPE];

	if (type == FRAME_STOP_REQUEST) {
		control_raise(NOTICE_STOP);
		channel_send(&peer->channel, type, NULL, 0);
	} else if (!peer->member) {
		if (type == ROUND_JOIN)
			admit(peer);
	} else if (type < NR_ROUNDS) {
		add_table(type, peer->channel.body);
	} else if (type < FRAME_ALIVE) {
		control_raise(type - FRAME_NOTICE);
	}
}

static void read_peer(struct peer *peer)
{
	while (peer->channel.fd >= 0) {
		enum channel_event event = channel_read(&peer->channel);

		if (event == CHANNEL_IDLE)
			return;
		if (event == CHANNEL_HEAD)
			take_head(peer);
		else if (event == CHANNEL_FRAME)
			take_frame(peer);
		else
			drop(peer, "has gone");
	}
}

static struct peer *free_peer(void)
{
	size_t i;

	for (i = 0; i < nr_peers; i++)
		if (peers[i].channel.fd < 0)
			return &peers[i];
	peers = xrealloc(peers, ++nr_peers * sizeof(*peers));
	peers[i] = (struct peer){ .channel.fd = -1 };
	return &peers[i];
}

static struct channel open_channel(int fd, const union addr *peer)
{
	return channel_open(fd, peer, options_digest(), 2 * opts.stall_timeout);
}

static void accept_peer(void)
{
	union addr addr;
	int fd = tcp_accept(listener, &addr);

	if (fd >= 0)
		free_peer()->channel = open_channel(fd, &addr);
}

/* TCP's back-off can double an outage, so a peer gets twice the stall timeout. */
static void keep_alive(void)
{
	u64 now = now_ns();
	size_t i;

	if (!rounds[ROUND_JOIN].complete || rounds[ROUND_TALLY].complete)
		return;
	if (!alive_at)
		for (i = 0; i < nr_peers; i++)
			peers[i].channel.heard_at = now;
	if (!alive_at || now - alive_at >= opts.stall_timeout / 2) {
		alive_at = now;
		tell_members(FRAME_ALIVE, NULL);
	}
	for (i = 0; i < nr_peers; i++)
		if (peers[i].channel.fd >= 0 &&
		    now - peers[i].channel.heard_at > 5 * opts.stall_timeout / 2 + GRACE)
			drop(&peers[i], "has fallen silent");
}

/* Serve the side channel until something happens or @deadline. Return true on a signal. */
bool control_wait(u64 deadline)
{
	struct pollfd *fds = xcalloc(nr_peers + 2, sizeof(*fds));
	bool signalled;
	size_t i;

	fds[0] = (struct pollfd){ .fd = signal_fd, .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = listener, .events = POLLIN };
	for (i = 0; i < nr_peers; i++)
		fds[2 + i] = (struct pollfd){ .fd = peers[i].channel.fd, .events = POLLIN };
	poll_until(fds, nr_peers + 2, deadline);

	for (i = 0; i < nr_peers; i++)
		if (fds[2 + i].revents)
			read_peer(&peers[i]);
	if (fds[1].revents && listener >= 0)
		accept_peer();
	signalled = fds[0].revents;
	if (signalled)
		stop_signals_read(signal_fd);
	free(fds);
	keep_alive();
	return signalled;
}

static void complain_unreachable(int err)
{
	complain("cannot reach the first node's process at %s port %u: %s",
		 addr_str(&opts.control), addr_port(&opts.control), strerror(-err));
}

static void connect_to_leader(u64 deadline)
{
	int fd = tcp_connect_retry(NULL, &opts.control, deadline, signal_fd);

	broken = fd < 0;
	if (broken)
		complain_unreachable(fd);
	else
		*free_peer() = (struct peer){ open_channel(fd, &opts.control), .member = true };
}

void control_open(int signals, u64 deadline)
{
	enum round round;

	signal_fd = signals;
	for (round = 0; round < NR_ROUNDS; round++)
		rounds[round].sum = control_table(round);
	if (is_leader())
		listener = tcp_listen("--control, --port", &opts.control);
	else
		connect_to_leader(deadline);
}

/* Members close first: a reset from the leader could overtake the tally. */
void control_close(void)
{
	u64 deadline = now_ns() + GRACE;
	size_t i;

	for (i = 0; i < nr_peers; i++)
		while (is_leader() && !broken && peers[i].member && now_ns() < deadline)
			control_wait(deadline);
}

/* All that --stop does. Return the exit code. */
int control_request_stop(void)
{
	u64 deadline = now_ns() + opts.join_timeout;
	int fd = tcp_connect(NULL, &opts.control, deadline, -1);
	struct channel leader;

	if (fd < 0) {
		complain_unreachable(fd);
		return STATUS_PEER;
	}
	leader = open_channel(fd, &opts.control);
	if (channel_send(&leader, FRAME_STOP_REQUEST, NULL, 0) &&
	    channel_await(&leader, deadline) == CHANNEL_HEAD &&
	    leader.head[HEAD_TYPE] == FRAME_STOP_REQUEST)
		return STATUS_OK;
	complain("%s did not confirm the request to stop", addr_str(&opts.control));
	return STATUS_PEER;
}
