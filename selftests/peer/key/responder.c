// SPDX-License-Identifier: GPL-2.0
/*
 * The host has a datagram for the peer, and so calls it. Whatever the peer says, the host must
 * go on asking for the key. The peer's own node must leave the port free.
 */
#include <poll.h>
#include <unistd.h>

#include "key.h"

#define SECRET_BYTES	100
#define ATTEMPTS	2

static int listener = -1;
static struct proof proof;

static void listen_on_tcp(void)
{
	struct sockaddr_in local = setup.local;

	local.sin_port = htons(STREAM_PORT);
	if (listener >= 0)
		close(listener);
	listener = socket(AF_INET, SOCK_STREAM, 0);
	EXPECT(!setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int) { 1 }, sizeof(int)));
	EXPECT(!bind(listener, (struct sockaddr *)&local, sizeof(local)) && !listen(listener, 8));
}

static void provoke(void)
{
	if (setup.tcp)
		listen_on_tcp();
	else
		qp_listen();
	ask((struct question) { .verb = ASK_SEND, .count = 1, .len = SECRET_BYTES });
}

static bool take_stream(struct link *link)
{
	struct header header;

	EXPECT(poll(&(struct pollfd) { listener, POLLIN, 0 }, 1, PATIENCE_MS) == 1);
	stream_adopt(link, accept(listener, NULL, NULL));
	EXPECT(stream_read(link, &header, sizeof(header)));
	if (header.flags != FLAG_CONTROL || header.credit != ROLE_KEY)
		return false;
	EXPECT(header.len == role_header(ROLE_KEY).len);
	EXPECT(stream_read(link, proof.request, MESSAGE_BYTES));
	return true;
}

static bool take_request(struct link *link)
{
	uint8_t data[PRIVATE_BYTES];

	qp_take_request(link, data, sizeof(data));
	if (data[MARK_OFFSET] != MARK_REQUEST)
		return false;
	EXPECT(!memcmp(data + MESSAGE_BYTES, "\0\0", 3));
	data[MARK_OFFSET] = data[PRIVATE_BYTES - 1];
	memcpy(proof.request, data, MESSAGE_BYTES);
	return true;
}

/* Takes the host's next call. Returns whether that begins with a request. */
static bool take_call(struct link *link)
{
	link_close(link);
	link_init(link, 0);
	proof_init(&proof, link->host.sin_addr, link->local.sin_addr);
	if (!(setup.tcp ? take_stream(link) : take_request(link)))
		return false;
	EXPECT(noise_read_request(&proof) && !proof.id);
	return true;
}

/* @message goes only with REFUSE_ANSWER. */
static void respond(struct link *link, unsigned int verdict, const uint8_t *message)
{
	union answer answer = { .reject = { 0, { htobe16(TAG), 1, 1 }, htobe32(verdict), {} } };

	if (setup.tcp)
		return send_role(link, verdict - REFUSE_ANSWER + ROLE_KEY, message);
	if (!message)
		return qp_reject(link, &answer, offsetof(union answer, reject.message));
	memcpy(answer.reject.message, message, MESSAGE_BYTES);
	if (setup.iwarp)
		qp_accept(link, &answer, sizeof(answer.reject));
	else
		qp_reject(link, &answer, sizeof(answer.reject));
}

static void expect_no_more(struct link *link)
{
	if (setup.tcp)
		EXPECT(!stream_read(link, &(uint8_t) { 0 }, 1));
	expect_hang_up(link);
	expect_equal("frames from the host", link->seen.frames, 0);
}

static void send_answer(struct link *link)
{
	noise_write_answer(&proof);
	respond(link, REFUSE_ANSWER, proof.answer);
}

/* The datagram goes with the witness's socket. A last call may still be on its way. */
static void stop_calls(struct link *link)
{
	expect_nothing_delivered();
	witness_reset(0);
	respond(link, REFUSE_WRONG_KEY, NULL);
}

static void no_downgrade(struct link *link)
{
	int64_t established = counter("conn_established");
	uint8_t last[DH_BYTES] = {};

	provoke();
	for (int i = 0; i < ATTEMPTS; i++) {
		EXPECT(take_call(link));
		EXPECT(proof.flags == ENCRYPT && memcmp(proof.request, last, DH_BYTES));
		memcpy(last, proof.request, DH_BYTES);
		current->act(link);
		expect_no_more(link);
	}
	EXPECT(take_call(link));
	stop_calls(link);
	expect_equal("conn_established", counter("conn_established"), established);
}

static void key_needed(struct link *link)
{
	respond(link, REFUSE_KEY_NEEDED, NULL);
}

static void no_key(struct link *link)
{
	respond(link, REFUSE_NO_KEY, NULL);
}

static void wrong_key(struct link *link)
{
	respond(link, REFUSE_WRONG_KEY, NULL);
}

static void nat(struct link *link)
{
	if (setup.tcp)
		send_role(link, ROLE_NAT, NULL);
	else
		respond(link, REFUSE_ADDRESS, NULL);
}

/* On RDMA the kernel's RDS rejects so. */
static void no_reason(struct link *link)
{
	if (setup.tcp)
		shutdown(link->fd, SHUT_WR);
	else
		qp_reject(link, &(__be32) { htobe32(1) }, sizeof(__be32));
}

/* On iWARP the acceptor cannot send first. */
static void send_stray(struct link *link)
{
	if (link->state == UP && !setup.iwarp)
		send_numbered(link, 0, SECRET_BYTES, SECRET_BYTES);
}

static void unkeyed_hello(struct link *link)
{
	union answer answer = { .reply = { link->request, link->terms } };

	if (setup.tcp)
		stream_greet(link);
	else if (link->state == CONNECTING)
		qp_accept(link, &answer, sizeof(answer.reply));
	send_stray(link);
}

/* As the kernel's RDS begins. */
static void plain_hello(struct link *link)
{
	struct header map = { .len = htobe32(MAP_BYTES), .flags = FLAG_MAP };

	link->request.tag = (struct tag) {};
	if (setup.tcp)
		send_sealed(link, map, (uint8_t[MAP_BYTES]) {}, MAP_BYTES);
	else
		qp_accept(link, &link->request, sizeof(link->request));
	send_stray(link);
}

static void answer_under_wrong_key(struct link *link)
{
	proof.key[0] ^= 1;
	EXPECT(!noise_read_request(&proof));
	send_answer(link);
	unkeyed_hello(link);
}

static void reflected_request(struct link *link)
{
	respond(link, REFUSE_ANSWER, proof.request);
}

/* This takes the key, but the host's own setting must still hold. */
static void answer_without_encryption(struct link *link)
{
	proof.flags = 0;
	send_answer(link);
	unkeyed_hello(link);
}

static void faultless(struct link *link)
{
	struct claim claim;

	provoke();
	EXPECT(take_call(link));
	send_answer(link);
	noise_split(&proof, &link->rx, &link->tx);
	EXPECT(stream_read(link, proof.confirmation, MESSAGE_BYTES));
	EXPECT(cipher_open(&link->rx, NULL, &claim, proof.confirmation, sizeof(claim)));
	EXPECT(!memcmp(&claim, &proof.claim, sizeof(claim)));
	link->encrypted = proof.flags & ENCRYPT;
	keyed_greet(link);
	await(link, &link->seen.numbered, 1, "datagrams");
	exchange(link);
}

/* The control: this peer would notice an attempt with no key. */
static void falls_back(struct link *link)
{
	provoke();
	for (int i = 0; take_call(link); i++) {
		EXPECT(i < ATTEMPTS);
		no_key(link);
		expect_no_more(link);
	}
	stop_calls(link);
}

const struct test responder_tests[] = {
	{ "the host proves its key to a faultless responder", faultless, NULL },
	{}
};

const struct test downgrade_tests[] = {
	{ "no downgrade after the refusal \"key needed\"", no_downgrade, key_needed },
	{ "no downgrade after the refusal \"no key\"", no_downgrade, no_key },
	{ "no downgrade after the refusal \"wrong key\"", no_downgrade, wrong_key },
	{ "no downgrade after a refusal for NAT", no_downgrade, nat },
	{ "no downgrade after a refusal with no reason", no_downgrade, no_reason },
	{ "no downgrade after rdsx's hello and a datagram", no_downgrade, unkeyed_hello },
	{ "no downgrade after a plain hello and a datagram", no_downgrade, plain_hello },
	{ "no downgrade after an answer under a wrong key", no_downgrade, answer_under_wrong_key },
	{ "no downgrade after its own request for an answer", no_downgrade, reflected_request },
	{ "no downgrade after an answer that declines to encrypt", no_downgrade,
	  answer_without_encryption },
	{}
};

const struct test optional_tests[] = {
	{ "with key_optional, a refusal does bring an attempt with no key", falls_back, NULL },
	{}
};
