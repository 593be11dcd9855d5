// SPDX-License-Identifier: GPL-2.0
/* Fault injection, controlled by module parameters of the test-only build. */
#include <linux/module.h>
#include <linux/random.h>

#include "hooks.h"

static bool hold_frames;
module_param(hold_frames, bool, 0600);
MODULE_PARM_DESC(hold_frames, "Leave datagrams in the socket, where TCP has acknowledged them");

static unsigned int reset_one_in;
module_param(reset_one_in, uint, 0600);
MODULE_PARM_DESC(reset_one_in, "Reset at random after one in so many headers or pieces of payload");

static unsigned int corrupt_one_in;
module_param(corrupt_one_in, uint, 0600);
MODULE_PARM_DESC(corrupt_one_in, "Flip a bit at random in one in so many pieces of a record");

static unsigned int resets_within_dgram;
module_param(resets_within_dgram, uint, 0600);
MODULE_PARM_DESC(resets_within_dgram, "How many resets fell inside a payload");

/* Return: whether parsing has stopped before the payload of @hdr. */
bool rdsx_tcp_hook_hold_frame(struct rdsx_tcp_link *tl, const struct rdsx_dgram_hdr *hdr)
{
	if (!READ_ONCE(hold_frames) || hdr->flags & RDSX_FLAG_CONG_MAP || tl->rx.draining)
		return false;
	WRITE_ONCE(tl->rx.stopped, true);
	rdsx_tcp_count(RX_WITHHELD);
	rdsx_link_wake_at(&tl->link, jiffies + 1);
	return true;
}

/* The caller holds the socket's lock. */
void rdsx_tcp_hook_reset(struct rdsx_tcp_link *tl)
{
	unsigned int n = READ_ONCE(reset_one_in);

	if (!n || !tl->rx.hello_done || rdsx_link_failed(&tl->link) || get_random_u32() % n)
		return;
	if (tl->rx.dgram)
		resets_within_dgram++;
	tl->rx.stopped = true;
	rdsx_link_fail(&tl->link, RDSX_REASON_REQUESTED);
}

void rdsx_tcp_hook_corrupt(u8 *data, u32 len)
{
	unsigned int n = READ_ONCE(corrupt_one_in);

	if (n && get_random_u32() % n == 0)
		data[get_random_u32() % len] ^= BIT(get_random_u32() % BITS_PER_BYTE);
}
