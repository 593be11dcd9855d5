// SPDX-License-Identifier: GPL-2.0
/* load and unload: give the kernel the keys of a file, or none. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "key.h"
#include "lib/text.h"
#include "parse.h"

#define FILE_MAX	(32 << 10)

static _Noreturn void refuse_file(unsigned int line, const char *cause)
{
	tell(opts.file, line, "%s", cause);
	fail("nothing was changed");
}

/* This avoids stdio, whose buffer would keep a copy. */
static size_t read_file(char text[FILE_MAX + 1])
{
	int fd = strcmp(opts.file, "-") ? open(opts.file, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
	size_t len = 0;
	ssize_t more;

	if (fd < 0)
		refuse_file(0, strerror(errno));
	while ((more = read(fd, text + len, FILE_MAX + 1 - len))) {
		if (more < 0)
			refuse_file(0, strerror(errno));
		len += more;
		if (len > FILE_MAX)
			refuse_file(0, "the file is too large for a key file");
	}
	if (others_can_read(fd))
		tell(opts.file, 0, "warning: other users can read the file; 'chmod 600' it");
	close(fd);
	return len;
}

static void send_keys(const struct secrets *secrets, const char *action)
{
	const struct nlmsghdr *head = nl_request(RDSX_CMD_KEYS_SET, false);
	size_t size = head->nlmsg_len + secrets->count * (MNL_ATTR_HDRLEN + RDSX_KEY_BYTES);
	struct nlmsghdr *request = memcpy(secret_alloc(size), head, head->nlmsg_len);
	int err;

	for (unsigned int i = 0; i < secrets->count; i++)
		mnl_attr_put(request, RDSX_A_KEYS_SECRET, RDSX_KEY_BYTES, secrets->keys[i]);
	err = nl_exchange(request, NULL, NULL);
	/* A module that lacks the command gives the same error. */
	if (err == -EOPNOTSUPP && keys_read().supported)
		die_setup("system", "this kernel lacks %s, which a key needs",
			  "ChaCha20-Poly1305, Curve25519 or HMAC-SHA256");
	if (err)
		die_refused(action, err);
}

int run_load(void)
{
	struct secrets *secrets = secret_alloc(sizeof(*secrets));
	char *text = secret_alloc(FILE_MAX + 1);
	const char *mistake;
	unsigned int line;

	mistake = secrets_parse(secrets, text, read_file(text), &line);
	if (mistake)
		refuse_file(line, mistake);
	send_keys(secrets, "load");
	if (keys_read().optional)
		complain("warning: net.rds.key_optional is 1, so peers with no key are admitted");
	return STATUS_OK;
}

int run_unload(void)
{
	send_keys(&(struct secrets){}, "unload");
	return STATUS_OK;
}
