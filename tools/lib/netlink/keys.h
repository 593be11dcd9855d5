/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel tells of a namespace's keys, and of the callers that it has refused. */
#ifndef RDSX_TOOLS_KEYS_H
#define RDSX_TOOLS_KEYS_H

#include "conn.h"

#define KEY_FILE	"/etc/rdsx/key"

struct keys {
	bool supported;		/* false with a module that is too old, and then so is the rest */
	bool optional;
	bool encrypt;
	bool waiting;
	unsigned int count;
	u64 fingerprints[RDSX_KEYS_MAX];
};

struct refusal {
	union addr local;
	union addr remote;
	u32 transport;
	enum rdsx_reason reason;
	char reason_text[NL_NAME_SIZE];
	u64 count;
	u64 age_ms;
};

struct refusals {
	struct refusal *all;
	size_t count;
};

struct key_words {
	char text[256];
};

/* Valid until the end of the calling statement. */
#define fingerprint_str(fingerprint)	(fingerprint_words(fingerprint).text)
#define refusal_str(refusal)		(refusal_words(refusal).text)

struct keys keys_read(void);
struct refusals refusals_read(void);
struct key_words fingerprint_words(u64 fingerprint);
const char *conn_fingerprint(const struct conn *conn);
struct key_words refusal_words(const struct refusal *refusal);
enum rdsx_reason conn_key_trouble(const struct conn *conn);
const char *key_trouble_text(enum rdsx_reason trouble);

#endif
