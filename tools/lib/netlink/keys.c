// SPDX-License-Identifier: GPL-2.0
/* Reading the keys' fingerprints, and the refused callers. */
#include <errno.h>
#include <linux/genetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "keys.h"

/* The fingerprint is repeated, and struct attrs would keep only the last. */
static int take_keys(const struct nlmsghdr *message, void *context)
{
	struct attrs attrs = attrs_of_message(message, GENL_HDRLEN);
	struct keys *keys = context;
	const struct nlattr *attr;

	keys->supported = true;
	keys->optional = attrs.of[RDSX_A_KEYS_OPTIONAL];
	keys->encrypt = attrs.of[RDSX_A_KEYS_ENCRYPT];
	keys->waiting = attrs.of[RDSX_A_KEYS_WAITING];
	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == RDSX_A_KEYS_FINGERPRINT &&
		    keys->count < RDSX_KEYS_MAX)
			keys->fingerprints[keys->count++] = attr_uint(attr);
	return MNL_CB_OK;
}

struct keys keys_read(void)
{
	struct keys keys = {};
	int err = nl_talk(NETLINK_GENERIC, nl_request(RDSX_CMD_KEYS_GET, false), take_keys, &keys);

	if (err && err != -EOPNOTSUPP)
		die_setup("system", "cannot ask for the keys' fingerprints: %s", strerror(-err));
	return keys;
}

static void add_refusal(const struct attrs *attrs, void *context)
{
	struct refusals *refusals = context;
	struct refusal refusal = {
		.local		= attr_addr(attrs->of[RDSX_A_REFUSAL_LADDR], NULL),
		.remote		= attr_addr(attrs->of[RDSX_A_REFUSAL_FADDR], NULL),
		.transport	= attr_uint(attrs->of[RDSX_A_REFUSAL_TRANSPORT]),
		.reason		= attr_uint(attrs->of[RDSX_A_REFUSAL_REASON]),
		.count		= attr_uint(attrs->of[RDSX_A_REFUSAL_COUNT]),
		.age_ms		= attr_uint(attrs->of[RDSX_A_REFUSAL_AGE_MS]),
	};

	attr_name(refusal.reason_text, attrs->of[RDSX_A_REFUSAL_REASON_TEXT]);
	refusals->all = xgrow(refusals->all, refusals->count, sizeof(refusal));
	refusals->all[refusals->count++] = refusal;
}

static int latest_first(const void *left, const void *right)
{
	const struct refusal *a = left, *b = right;

	return compare_u64(a->age_ms, b->age_ms) ?: addr_compare_hosts(&a->remote, &b->remote);
}

/* The latest comes first. The caller frees the array. */
struct refusals refusals_read(void)
{
	struct refusals refusals = {};

	nl_dump(RDSX_CMD_REFUSAL_GET, add_refusal, &refusals);
	refusals.count = sort_unique(refusals.all, refusals.count, sizeof(*refusals.all),
				     latest_first);
	return refusals;
}

struct key_words fingerprint_words(u64 fingerprint)
{
	struct key_words words;

	snprintf(words.text, sizeof(words.text), "%016llx", fingerprint);
	return words;
}

/* Valid until the next call. Return NULL if the connection has proved no key. */
const char *conn_fingerprint(const struct conn *conn)
{
	static struct key_words words;

	words = fingerprint_words(conn_value(conn, FINGERPRINT));
	return conn_has(conn, FINGERPRINT) ? words.text : NULL;
}

struct key_words refusal_words(const struct refusal *refusal)
{
	struct key_words words;

	snprintf(words.text, sizeof(words.text), "%s, %s: %llu call%s, the last %.1f s ago: %s",
		 addr_str(&refusal->remote), transport_name(refusal->transport), refusal->count,
		 refusal->count == 1 ? "" : "s", refusal->age_ms / 1000.0, refusal->reason_text);
	return words;
}

/* Return the reason if the last link ended over a key, and else RDSX_REASON_NONE. */
enum rdsx_reason conn_key_trouble(const struct conn *conn)
{
	switch (conn_value(conn, REASON)) {
	case RDSX_REASON_KEY_NEEDED:
		/* Under key_optional, a host tries with no key after its keys were refused. */
		return keys_read().count ? RDSX_REASON_WRONG_KEY : RDSX_REASON_KEY_NEEDED;
	case RDSX_REASON_NO_KEY:
	case RDSX_REASON_WRONG_KEY:
	case RDSX_REASON_BAD_TAG:
		return conn_value(conn, REASON);
	default:
		return RDSX_REASON_NONE;
	}
}

/* @trouble is from conn_key_trouble(), so it may not be the reason that the kernel has worded. */
const char *key_trouble_text(enum rdsx_reason trouble)
{
	switch (trouble) {
	case RDSX_REASON_KEY_NEEDED:
		return keys_read().waiting ? "this host waits for its key" :
					     "the peer asks for a key, and this host has none";
	case RDSX_REASON_NO_KEY:
		return "the peer has no key";
	case RDSX_REASON_WRONG_KEY:
		return "the peer has another key, or sees other addresses";
	default:
		return "a frame failed its authentication";
	}
}
