// SPDX-License-Identifier: GPL-2.0
/* Callers that do not prove the key. They must leave no trace but a count. */
#include <arpa/inet.h>

#include "key.h"

#define STRAY_BYTES	100

/* Whether the cases run beside a true link that has their very addresses and TOS. */
bool beside_link;

static struct link held = { .fd = -1 };
static struct proof held_proof;

static void hold(void)
{
	static bool ready;

	if (ready && held.state == UP)
		return;
	ready = false;
	link_close(&held);
	link_init(&held, 0);
	held.second = true;
	proof_init(&held_proof, held.local.sin_addr, held.host.sin_addr);
	get_answer(&held, &held_proof);
	confirm(&held, &held_proof);
	synchronize(&held);
	ready = true;
}

/* siw drops the data of a reject if it notices the close first. */
void expect_verdict(struct link *link, unsigned int verdict, unsigned int wanted)
{
	if (!setup.iwarp || link->state != REJECTED || verdict != HUNG_UP)
		expect_equal("the verdict", verdict, wanted);
}

static void leaves_no_trace(struct link *link, const char *counted_as, int64_t count)
{
	int64_t before, conns, resets, established;

	if (beside_link)
		hold();
	before = counter(counted_as);
	conns = ask((struct question) { .verb = ASK_CONNS });
	resets = counter("conn_reset");
	established = counter("conn_established");

	current->act(link);
	link_close(link);

	if (beside_link)
		synchronize(&held);
	expect_counter(counted_as, before + count);
	expect_equal("connections", ask((struct question) { .verb = ASK_CONNS }), conns);
	expect_equal("conn_reset", counter("conn_reset"), resets);
	expect_equal("conn_established", counter("conn_established"), established);
	expect_nothing_delivered();
}

static void refused(struct link *link)
{
	leaves_no_trace(link, "conn_refused_key", 1);
}

static void ignored(struct link *link)
{
	leaves_no_trace(link, "conn_refused_key", 0);
}

/* A stream that ends early has neither proved a key nor failed to. */
static void dropped(struct link *link)
{
	leaves_no_trace(link, setup.tcp ? "tcp_strangers_dropped" : "conn_refused_key", 1);
}

/* The control of the cases without a key, for a host whose setting key_optional is 1. */
static void admitted(struct link *link)
{
	int64_t before = counter("conn_refused_key");

	current->act(link);
	expect_equal("conn_refused_key", counter("conn_refused_key"), before);
}

static void expect_key_needed(struct link *link)
{
	unsigned int verdict = await_verdict(link);

	if (current->run == admitted)
		expect_equal("the verdict", verdict, ACCEPTED);
	else
		expect_verdict(link, verdict, REFUSE_KEY_NEEDED);
}

/* What a link would deliver, if the host took the stream for one. */
static void press_on(struct link *link)
{
	if (!setup.tcp)
		return;
	stream_greet(link);
	send_numbered(link, 0, STRAY_BYTES, STRAY_BYTES);
}

static void no_key(struct link *link)
{
	link->terms.features |= htobe32(CLOSES);
	if (setup.tcp)
		stream_dial(link, false);
	else
		qp_connect(link);
	press_on(link);
	expect_key_needed(link);
	if (setup.tcp && current->run == admitted)
		expect_datagram(0, STRAY_BYTES);
}

/* As the kernel's RDS calls. On TCP it would take a refusal for a frame, so it gets none. */
static void untagged(struct link *link)
{
	if (setup.tcp) {
		stream_dial(link, false);
		send_numbered(link, 0, STRAY_BYTES, STRAY_BYTES);
		expect_verdict(link, await_verdict(link), HUNG_UP);
	} else {
		link->request.tag = (struct tag) {};
		qp_connect(link);
		expect_key_needed(link);
	}
}

static void unkeyed_join(struct link *link)
{
	join_init(link);
	link->join.flags = JOIN_NO_LINK;
	if (setup.tcp) {
		link->host.sin_port = htons(JOIN_PORT);
		stream_connect(link, true);
		stream_greet(link);
	} else {
		qp_connect(link);
	}
	expect_key_needed(link);
}

static void unkeyed_connect_back(struct link *link)
{
	int64_t cues = counter("tcp_cues_received");

	stream_dial(link, false);
	send_role(link, ROLE_CONNECT_BACK, NULL);
	expect_verdict(link, await_verdict(link), REFUSE_KEY_NEEDED);
	expect_equal("tcp_cues_received", counter("tcp_cues_received"), cues);
}

/* Without a key, the mere end of a stream from the higher address is such a request. */
static void mute_connect_back(struct link *link)
{
	int64_t cues = counter("tcp_cues_received");

	stream_dial(link, false);
	shutdown(link->fd, SHUT_WR);
	expect_verdict(link, await_verdict(link), HUNG_UP);
	expect_equal("tcp_cues_received", counter("tcp_cues_received"), cues);
}

static void expect_wrong_key(struct link *link, struct proof *proof)
{
	noise_write_request(proof);
	expect_verdict(link, send_request(link, proof->request), REFUSE_WRONG_KEY);
}

static void wrong_key(struct link *link)
{
	struct proof proof;

	proof_init(&proof, link->local.sin_addr, link->host.sin_addr);
	proof.key[KEY_BYTES - 1] ^= 1;
	expect_wrong_key(link, &proof);
}

static void other_initiator(struct link *link)
{
	struct proof proof;

	proof_init(&proof, setup.bystander, link->host.sin_addr);
	expect_wrong_key(link, &proof);
}

static void other_responder(struct link *link)
{
	struct proof proof;

	proof_init(&proof, link->local.sin_addr, setup.bystander);
	expect_wrong_key(link, &proof);
}

static void other_transport(struct link *link)
{
	struct proof proof;

	proof_init(&proof, link->local.sin_addr, link->host.sin_addr);
	proof.prologue.transport = setup.tcp ? TRANSPORT_IB : TRANSPORT_TCP;
	expect_wrong_key(link, &proof);
}

/* It is just what the host would send to us. */
static void reflected_request(struct link *link)
{
	struct proof proof;

	proof_init(&proof, link->host.sin_addr, link->local.sin_addr);
	expect_wrong_key(link, &proof);
}

static void begin(struct link *link, struct proof *proof)
{
	proof_init(proof, link->local.sin_addr, link->host.sin_addr);
	get_answer(link, proof);
}

static void expect_bad_confirmation(struct link *link, const uint8_t *message, uint32_t id)
{
	send_confirmation(link, message, id);
	press_on(link);
	expect_verdict(link, await_verdict(link), REFUSE_WRONG_KEY);
}

static void changed_confirmation(struct link *link)
{
	struct proof proof;

	begin(link, &proof);
	proof.confirmation[MESSAGE_BYTES - 1] ^= 1;
	expect_bad_confirmation(link, proof.confirmation, proof.id);
}

static void reflected_answer(struct link *link)
{
	struct proof proof;

	begin(link, &proof);
	expect_bad_confirmation(link, proof.answer, proof.id);
}

static void wrong_id(struct link *link)
{
	struct proof proof;

	begin(link, &proof);
	expect_bad_confirmation(link, proof.confirmation, proof.id ^ 0x800000);
}

static void confirmation_from_elsewhere(struct link *link)
{
	struct proof proof;

	begin(link, &proof);
	link->local.sin_addr = setup.bystander;
	expect_bad_confirmation(link, proof.confirmation, proof.id);
}

static void expect_short_refused(struct link *link, const uint8_t *message, uint32_t id,
				 uint8_t mark)
{
	uint8_t data[PRIVATE_BYTES];

	if (setup.tcp) {
		stream_write(link, message, MESSAGE_BYTES - 1);
		shutdown(link->fd, SHUT_WR);
		expect_verdict(link, await_verdict(link), HUNG_UP);
		return;
	}
	/* RoCE pads with zeroes. On iWARP what is left is no message of a key. */
	pack(data, message, id, mark);
	qp_close(link);
	qp_request(link, data, PRIVATE_BYTES - SEAL_BYTES);
	expect_verdict(link, await_verdict(link),
		       setup.iwarp ? REFUSE_KEY_NEEDED : REFUSE_WRONG_KEY);
}

static void short_request(struct link *link)
{
	struct header header = role_header(ROLE_KEY);
	struct proof proof;

	proof_init(&proof, link->local.sin_addr, link->host.sin_addr);
	noise_write_request(&proof);
	if (setup.tcp) {
		stream_dial(link, false);
		stream_write(link, &header, sizeof(header));
	}
	expect_short_refused(link, proof.request, 0, MARK_REQUEST);
}

static void short_confirmation(struct link *link)
{
	struct proof proof;

	begin(link, &proof);
	expect_short_refused(link, proof.confirmation, proof.id, MARK_CONFIRMATION);
}

/* The host cannot tell a replay yet, but its answer must be a new one. */
static void replayed_request(struct link *link)
{
	expect_equal("the verdict", send_request(link, held_proof.request), REFUSE_ANSWER);
	EXPECT(memcmp(link->answer.reject.message, held_proof.answer, DH_BYTES));
}

/* The replayer is even given the new id, which it could only guess. */
static void replayed_handshake(struct link *link)
{
	struct proof proof;

	proof_init(&proof, link->local.sin_addr, link->host.sin_addr);
	proof.noise = held_proof.after_request;
	replayed_request(link);
	take_answer(link, &proof);
	expect_bad_confirmation(link, held_proof.confirmation, proof.id);
}

static void replayed_confirmation(struct link *link)
{
	expect_bad_confirmation(link, held_proof.confirmation, held_proof.id);
}

const struct test stranger_tests[] = {
	{ "refuses a caller with no key", refused, no_key },
	{ "refuses a plain RDS peer", refused, untagged },
	{ "refuses a JOIN with no key", refused, unkeyed_join },
	{ "refuses a key that differs in one bit", refused, wrong_key },
	{ "refuses a request that was made for another initiator", refused, other_initiator },
	{ "refuses a request that was made for another responder", refused, other_responder },
	{ "refuses a request that was made for another transport", refused, other_transport },
	{ "refuses a reflected request", refused, reflected_request },
	{ "refuses a confirmation with a changed bit", refused, changed_confirmation },
	{ "refuses its own answer for a confirmation", refused, reflected_answer },
	{ "refuses a request that is cut short", dropped, short_request },
	{ "refuses a confirmation that is cut short", dropped, short_confirmation },
	{}
};

const struct test rdma_stranger_tests[] = {
	{ "refuses a confirmation with a wrong id", refused, wrong_id },
	{ "refuses a confirmation from another address", refused, confirmation_from_elsewhere },
	{}
};

/* These replay the handshake of the link that they run beside. */
const struct test replay_tests[] = {
	{ "answers a replayed request afresh, and does no more", ignored, replayed_request },
	{ "refuses a replayed request and confirmation", refused, replayed_handshake },
	{}
};

const struct test rdma_replay_tests[] = {
	{ "refuses a replayed confirmation", refused, replayed_confirmation },
	{}
};

/* These are for a peer with the higher address. */
const struct test connect_back_tests[] = {
	{ "refuses a connect-back request with no key", refused, unkeyed_connect_back },
	{ "refuses an empty stream for a connect-back request", refused, mute_connect_back },
	{ "refuses a connect-back request with a wrong key", refused, wrong_key },
	{ "refuses a connect-back request with a changed bit", refused, changed_confirmation },
	{}
};

const struct test admitted_tests[] = {
	{ "with key_optional, admits that caller with no key", admitted, no_key },
	{ "with key_optional, admits that JOIN", admitted, unkeyed_join },
	{}
};
