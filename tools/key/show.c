// SPDX-License-Identifier: GPL-2.0
/* show: the fingerprints and settings, how connections are protected, and who was refused. */
#include <stdio.h>
#include <stdlib.h>

#include "key.h"
#include "lib/escape.h"
#include "lib/json.h"

/* A link keeps a key that is no longer loaded until it has been made anew. */
enum proof { PROOF_NONE, PROOF_FIRST, PROOF_SECOND, PROOF_OLD };

static bool is_up(const struct conn *conn)
{
	return conn_value(conn, STATE) == RDSX_CONN_UP;
}

static enum proof proof_of(const struct conn *conn, const struct keys *keys)
{
	if (!conn_has(conn, FINGERPRINT))
		return PROOF_NONE;
	for (unsigned int i = 0; i < keys->count; i++)
		if (conn_value(conn, FINGERPRINT) == keys->fingerprints[i])
			return PROOF_FIRST + i;
	return PROOF_OLD;
}

static void conn_json(const struct conn *conn, const struct keys *keys)
{
	static const char * const names[] = {
		[PROOF_FIRST] = "first", [PROOF_SECOND] = "second", [PROOF_OLD] = "old",
	};

	json_begin_object(NULL);
	json_string("local", addr_str(&conn->local));
	json_string("remote", addr_str(&conn->remote));
	json_string("transport", conn->transport);
	json_uint("tos", conn_value(conn, TOS));
	json_uint("lane", conn_value(conn, LANE));
	json_string("key", names[proof_of(conn, keys)]);
	json_string("fingerprint", conn_fingerprint(conn));
	json_bool("encrypted", conn_has(conn, ENCRYPTED));
	json_end();
}

static void refusal_json(const struct refusal *refusal)
{
	json_begin_object(NULL);
	json_string("local", addr_str(&refusal->local));
	json_string("remote", addr_str(&refusal->remote));
	json_string("transport", transport_name(refusal->transport));
	json_string("reason", reason_name(refusal->reason));
	json_string("reason_text", refusal->reason_text);
	json_uint("count", refusal->count);
	json_uint("age_ms", refusal->age_ms);
	json_end();
}

static void show_json(const struct keys *keys, const struct conns *conns,
		      const struct refusals *refusals)
{
	json_begin_object(NULL);
	json_begin_array("fingerprints");
	for (unsigned int i = 0; i < keys->count; i++)
		json_string(NULL, fingerprint_str(keys->fingerprints[i]));
	json_end();
	json_bool("key_optional", keys->optional);
	json_bool("encrypt", keys->encrypt);
	json_bool("waiting", keys->waiting);
	json_begin_array("connections");
	for (size_t i = 0; i < conns->count; i++)
		conn_json(&conns->all[i], keys);
	json_end();
	json_begin_array("refused");
	for (size_t i = 0; i < refusals->count; i++)
		refusal_json(&refusals->all[i]);
	json_end();
	json_end();
}

static void print_keys(const struct keys *keys)
{
	printf("fingerprints:  %s", keys->count ? "" : "none");
	for (unsigned int i = 0; i < keys->count; i++)
		printf("%s%s", i ? " " : "", fingerprint_str(keys->fingerprints[i]));
	printf("\nkey_optional:  %d\nencrypt:       %d\n", keys->optional, keys->encrypt);
	if (keys->waiting)
		puts("waiting:       no peer is admitted until a load or an unload");
}

static void print_conn(const char *label, const struct conn *conn)
{
	printf("%-15s%s -> %s %s tos %llu lane %llu\n", label, for_terminal(addr_str(&conn->local)),
	       for_terminal(addr_str(&conn->remote)), for_terminal(conn->transport),
	       conn_value(conn, TOS), conn_value(conn, LANE));
}

/* A large cluster has thousands, so only the exceptions get a line. */
static void print_conns(const struct keys *keys, const struct conns *conns)
{
	static const char * const labels[] = {
		[PROOF_NONE] = "no key:", [PROOF_SECOND] = "second key:", [PROOF_OLD] = "old key:",
	};
	size_t keyless = 0, encrypted = 0;

	for (size_t i = 0; i < conns->count; i++) {
		keyless += !conn_has(&conns->all[i], FINGERPRINT);
		encrypted += conn_has(&conns->all[i], ENCRYPTED);
	}
	printf("connections:   %zu up, %zu with a key, %zu encrypted\n", conns->count,
	       conns->count - keyless, encrypted);
	for (size_t i = 0; i < conns->count; i++) {
		const struct conn *conn = &conns->all[i];
		enum proof proof = proof_of(conn, keys);

		if (proof != PROOF_FIRST)
			print_conn(labels[proof], conn);
		if (proof != PROOF_NONE && !conn_has(conn, ENCRYPTED))
			print_conn("not encrypted:", conn);
	}
}

static void show_text(const struct keys *keys, const struct conns *conns,
		      const struct refusals *refusals)
{
	print_keys(keys);
	print_conns(keys, conns);
	for (size_t i = 0; i < refusals->count; i++)
		printf("refused:       %s\n", refusal_str(&refusals->all[i]));
}

int run_show(void)
{
	struct refusals refusals = refusals_read();
	struct conns conns = conns_read(is_up);
	struct keys keys = keys_read();

	if (json_output)
		show_json(&keys, &conns, &refusals);
	else
		show_text(&keys, &conns, &refusals);
	free(conns.all);
	free(refusals.all);
	return STATUS_OK;
}
