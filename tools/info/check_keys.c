// SPDX-License-Identifier: GPL-2.0
/* --check: the key of this host, the callers that it has refused, and the peers that refuse it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "conn_print.h"
#include "lib/netlink/keys.h"

/* One mistake with a key turns many callers away alike. */
#define REFUSALS_SHOWN	5

static const struct advice key_needed = {
	HERE, "The peer has a key. Copy its " KEY_FILE " to this host, and load it.",
	"rdsx-key load"
}, no_key = {
	ON_PEER, "Copy " KEY_FILE " to the peer. An older RDS needs key_optional=1 here.",
	"rdsx-key load"
}, wrong_key = {
	ON_PEER, "Compare the hosts' fingerprints. If they share one, NAT changes the addresses.",
	"rdsx-key show"
}, bad_tag = {
	HERE, "Frames were changed on the way. Look for a faulty device or cable, or an intruder.",
	"ip -s link; dmesg | grep rdsx"
};

/* Return NULL if @reason has nothing to do with keys. */
const struct advice *key_advice(enum rdsx_reason reason)
{
	switch (reason) {
	case RDSX_REASON_KEY_NEEDED:
		return &key_needed;
	case RDSX_REASON_NO_KEY:
		return &no_key;
	case RDSX_REASON_WRONG_KEY:
		return &wrong_key;
	case RDSX_REASON_BAD_TAG:
		return &bad_tag;
	default:
		return NULL;
	}
}

/* The words that follow "connected to a peer". */
const char *key_remark(const struct conn *conn)
{
	if (conn_has(conn, FINGERPRINT))
		return conn_has(conn, ENCRYPTED) ? ", with the key and encrypted" :
						   ", with the key but not encrypted";
	return conn_value(conn, STATE) == RDSX_CONN_UP && keys_read().count ? ", with no key" : "";
}

static void warn_of_refusal(const struct refusal *refusal)
{
	const struct advice *advice = key_advice(refusal->reason);
	char text[256];

	if (advice)
		snprintf(text, sizeof(text), "%s Run '%s' %s.", advice->text, advice->command,
			 advice->place == HERE ? "here" : "there");
	warning_with(advice ? text : NULL, "refused %s", refusal_str(refusal));
}

/* These only warn, or else any stranger could make this host fail its check. */
static bool warn_of_refusals(void)
{
	struct refusals refusals = refusals_read();
	size_t found = 0;

	for (size_t i = 0; i < refusals.count; i++) {
		const struct refusal *refusal = &refusals.all[i];

		if ((!opts.peer || addr_same_host(&refusal->remote, opts.peer)) &&
		    found++ < REFUSALS_SHOWN)
			warn_of_refusal(refusal);
	}
	if (found > REFUSALS_SHOWN)
		warning("and %zu earlier, which 'rdsx-key show' lists", found - REFUSALS_SHOWN);
	free(refusals.all);
	return found;
}

static bool is_keyless(const struct conn *conn)
{
	return conn_is_selected(conn) && conn_value(conn, STATE) == RDSX_CONN_UP &&
	       !conn_has(conn, FINGERPRINT);
}

static void warn_keyless(const struct conn *conn)
{
	warning("%s: is up with no key", conn_shown(conn));
}

static bool warn_of_open_door(const struct check *check, const struct keys *keys)
{
	if (keys->count && keys->optional) {
		warning_with("Once 'rdsx-key show' lists no peer with no key, set it to 0.",
			     "net.rds.key_optional is 1, so peers with no key are admitted");
		warn_of_some(conns_read(is_keyless), warn_keyless);
		return true;
	}
	/* A reload of the module forgets the key. Other namespaces see the same file. */
	if (keys->count || !check->host.first_namespace || access(KEY_FILE, F_OK))
		return false;
	warning_with("Run 'rdsx-key load' here, or remove the file.",
		     KEY_FILE " exists, but no key is loaded");
	return true;
}

static u64 count_bad_tags(void)
{
	struct rds_info_counter counter;
	struct rds_list list;
	int fd = rds_open();
	u64 count = 0;
	int err;

	err = rds_list_read(fd, RDS_INFO_COUNTERS, sizeof(counter), &list);
	close(fd);
	if (err)
		die_setup("system", "cannot read the counters: %s", strerror(-err));
	for (size_t i = 0; i < list.count; i++) {
		memcpy(&counter, list.records + i * list.record_size, sizeof(counter));
		if (!strncmp((char *)counter.name, "recv_drop_bad_tag", sizeof(counter.name)))
			count = counter.value;
	}
	free(list.records);
	return count;
}

static bool had_bad_tag(const struct conn *conn)
{
	return conn_is_selected(conn) && conn_value(conn, REASON) == RDSX_REASON_BAD_TAG;
}

static void warn_bad_tag(const struct conn *conn)
{
	warning("%s: was last reset by such a frame", conn_shown(conn));
}

static bool warn_of_bad_tags(void)
{
	u64 count = count_bad_tags();

	if (!count)
		return false;
	warning_with(bad_tag.text, "%llu frame%s failed authentication (recv_drop_bad_tag)", count,
		     count == 1 ? "" : "s");
	warn_of_some(conns_read(had_bad_tag), warn_bad_tag);
	return true;
}

bool check_keys(struct check *check)
{
	struct keys keys = keys_read();
	bool warned;

	if (!keys.supported)
		return whole("the loaded rdsx is too old to have one");
	if (keys.waiting) {
		broken("rdsx was loaded with wait_for_key, and admits no peer until it has a key");
		return cure(HERE, "Load the key. To do without one, run 'rdsx-key unload'.",
			    "rdsx-key load");
	}
	warned = warn_of_open_door(check, &keys);
	warned |= warn_of_refusals();
	warned |= warn_of_bad_tags();
	/* The cure for a wrong key is to compare fingerprints, so they are always shown. */
	if (keys.count)
		return whole("%s%s%s %s loaded", fingerprint_str(keys.fingerprints[0]),
			     keys.count > 1 ? " and " : "",
			     keys.count > 1 ? fingerprint_str(keys.fingerprints[1]) : "",
			     keys.count > 1 ? "are" : "is");
	return warned || whole("none is loaded, and no caller has asked for one");
}
