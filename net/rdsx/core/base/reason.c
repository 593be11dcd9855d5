// SPDX-License-Identifier: GPL-2.0
/* The reasons for the end of a link, in words. */
#include "base.h"

static const char * const rdsx_reason_texts[] = {
	[RDSX_REASON_NONE]		= "none",
	[RDSX_REASON_REQUESTED]		= "reset by the administrator",
	[RDSX_REASON_UNLOAD]		= "transport or namespace removed",
	[RDSX_REASON_NO_DEVICE]		= "no device has the local address",
	[RDSX_REASON_NO_ROUTE]		= "no route to the peer",
	[RDSX_REASON_NO_MEMORY]		= "out of memory",
	[RDSX_REASON_REJECTED]		= "rejected by the peer",
	[RDSX_REASON_TIMEOUT]		= "handshake timed out",
	[RDSX_REASON_SUPERSEDED]	= "replaced by another attempt",
	[RDSX_REASON_DISCONNECTED]	= "closed by the peer",
	[RDSX_REASON_SILENT]		= "peer stopped answering",
	[RDSX_REASON_IO_ERROR]		= "device reported an error",
	[RDSX_REASON_NO_LISTENER]	= "nothing listens at the peer",
	[RDSX_REASON_NAT]		= "addresses are translated (NAT)",
	[RDSX_REASON_RNR]		= "reset to fetch refused datagrams",
	[RDSX_REASON_MOVED]		= "moved to another path",
	[RDSX_REASON_NO_CARRIER]	= "interface has no carrier",
	[RDSX_REASON_KEY_NEEDED]	= "this host has no key, and needs one",
	[RDSX_REASON_NO_KEY]		= "peer has no key",
	[RDSX_REASON_WRONG_KEY]		= "peer has another key",
	[RDSX_REASON_KEY_CHANGED]	= "keys have changed",
	[RDSX_REASON_OVERRUN]		= "peer had no receive buffer",
	[RDSX_REASON_BAD_HANDSHAKE]	= "malformed handshake",
	[RDSX_REASON_BAD_CHECKSUM]	= "wrong header checksum",
	[RDSX_REASON_BAD_FRAME]		= "malformed frame",
	[RDSX_REASON_BAD_CREDIT]	= "more credits than the peer's window",
	[RDSX_REASON_BAD_ACK]		= "ACK for what was never sent",
	[RDSX_REASON_INTERNAL]		= "broken invariant",
	[RDSX_REASON_BAD_TAG]		= "frame is not authentic",
};

const char *rdsx_reason_text(enum rdsx_reason reason)
{
	return rdsx_reason_texts[reason];
}
