/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink family of rdsx. A request sees only the network namespace
 * of its socket. An address is a struct in6_addr, v4-mapped for IPv4. A reader
 * must skip attributes that it does not know.
 */
#ifndef _UAPI_LINUX_RDSX_NETLINK_H
#define _UAPI_LINUX_RDSX_NETLINK_H

#define RDSX_GENL_NAME		"rdsx"
#define RDSX_GENL_VERSION	1
/* The multicast group of RDSX_CMD_CONN_NTF. */
#define RDSX_GENL_MCGRP_CONN	"conn"

/**
 * enum rdsx_cmd - the family's commands
 * @RDSX_CMD_UNSPEC: unused
 * @RDSX_CMD_CONN_GET: dump the connections, as RDSX_A_CONN_*
 * @RDSX_CMD_CONN_RESET: reset those that match each of RDSX_A_CONN_LADDR, _FADDR,
 *	_SCOPE, _TOS and _TRANSPORT that is given. It needs CAP_NET_ADMIN, loses no
 *	datagram, and fails with ENOENT if none matches.
 * @RDSX_CMD_CONN_NTF: a connection has changed its state; as RDSX_A_CONN_*
 * @RDSX_CMD_SOCK_GET: dump the bound sockets, as RDSX_A_SOCK_*
 * @RDSX_CMD_ADDR_GET: say which loaded transport would carry RDSX_A_ADDR_ADDR. It
 *	loads none, and fails with EADDRNOTAVAIL if none would.
 */
enum rdsx_cmd {
	RDSX_CMD_UNSPEC,
	RDSX_CMD_CONN_GET,
	RDSX_CMD_CONN_RESET,
	RDSX_CMD_CONN_NTF,
	RDSX_CMD_SOCK_GET,
	RDSX_CMD_ADDR_GET,
};

enum rdsx_conn_state {
	RDSX_CONN_DOWN,
	RDSX_CONN_CONNECTING,
	RDSX_CONN_UP,
};

/* Why a link ended. */
enum rdsx_reason {
	RDSX_REASON_NONE,
	RDSX_REASON_REQUESTED,
	RDSX_REASON_UNLOAD,
	RDSX_REASON_NO_DEVICE,
	RDSX_REASON_NO_ROUTE,
	RDSX_REASON_NO_MEMORY,
	RDSX_REASON_REJECTED,
	RDSX_REASON_TIMEOUT,
	RDSX_REASON_SUPERSEDED,
	RDSX_REASON_DISCONNECTED,
	RDSX_REASON_SILENT,
	RDSX_REASON_IO_ERROR,
	RDSX_REASON_NO_LISTENER,
	RDSX_REASON_NAT,

	/* From here on somebody has broken a rule, which is logged. */
	RDSX_REASON_OVERRUN = 64,
	RDSX_REASON_BAD_HANDSHAKE,
	RDSX_REASON_BAD_CHECKSUM,
	RDSX_REASON_BAD_FRAME,
	RDSX_REASON_BAD_CREDIT,
	RDSX_REASON_BAD_ACK,
	RDSX_REASON_INTERNAL,
};

/* Bits of RDSX_A_CONN_FEATURES, which are those of the handshake. */
#define RDSX_CONN_F_CREDITS	0x1
#define RDSX_CONN_F_LARGE	0x2
#define RDSX_CONN_F_BUNDLES	0x4
#define RDSX_CONN_F_ELASTIC	0x8

enum {
	RDSX_A_CONN_UNSPEC,
	RDSX_A_CONN_PAD,
	RDSX_A_CONN_LADDR,		/* address */
	RDSX_A_CONN_FADDR,		/* address */
	RDSX_A_CONN_SCOPE,		/* u32: the interface, if an address is link-local */
	RDSX_A_CONN_TOS,		/* u8 */
	RDSX_A_CONN_TRANSPORT,		/* u32: its value of SO_RDS_TRANSPORT */
	RDSX_A_CONN_TRANSPORT_NAME,	/* string */
	RDSX_A_CONN_STATE,		/* u8: enum rdsx_conn_state */
	RDSX_A_CONN_STATE_MS,		/* u64: since it came up, or was last up, or was made */
	RDSX_A_CONN_QUEUED_BYTES,	/* u64: payload that has yet to be sent */
	RDSX_A_CONN_UNACKED_BYTES,	/* u64: payload that waits for its ACK */
	RDSX_A_CONN_THROTTLED_US,	/* u64: in all, that data has waited for the link */
	RDSX_A_CONN_RESETS,		/* u64: links that came up and ended */
	RDSX_A_CONN_FAILED_ATTEMPTS,	/* u64: links that never came up */
	RDSX_A_CONN_REASON,		/* u32: enum rdsx_reason, of the last link that ended */
	RDSX_A_CONN_REASON_TEXT,	/* string: the same, for people */
	RDSX_A_CONN_THROTTLED,		/* flag: data waits for the link now */
	RDSX_A_CONN_PAUSED,		/* flag: a full socket of ours holds it up */
	RDSX_A_CONN_PEER_CONGESTED,	/* flag: a port of the peer is congested */

	/* Only while it is up, and each only if the link has such a thing. */
	RDSX_A_CONN_DEVICE,		/* string */
	RDSX_A_CONN_REVISION,		/* u8: of the rdsx protocol; 0 for a plain RDS peer */
	RDSX_A_CONN_FEATURES,		/* u32: RDSX_CONN_F_* that are in force */
	RDSX_A_CONN_FRAME_SIZE,		/* u32: the largest frame that we send */
	RDSX_A_CONN_SEND_CREDITS,	/* u32: frames that we may send */
	RDSX_A_CONN_POSTED_CREDITS,	/* u32: buffers that the peer has yet to hear of */
	RDSX_A_CONN_WINDOW,		/* u32: our receive buffers */
	RDSX_A_CONN_MAX_WINDOW,		/* u32: the most that there can be */

	RDSX_A_CONN_LAST_RECV_MS,	/* u64: since the last frame came */
	RDSX_A_CONN_PEER_PAUSED,	/* flag: a full socket of the peer holds it up */
	RDSX_A_CONN_PEER_TRANSPORT,	/* u32: what a bind to the peer's address picks there */
	/* In any state, if a datagram is queued or waits for its ACK. */
	RDSX_A_CONN_OLDEST_MS,		/* u64: since the oldest such datagram was accepted */
	__RDSX_A_CONN_MAX,
	RDSX_A_CONN_MAX = __RDSX_A_CONN_MAX - 1
};

enum {
	RDSX_A_SOCK_UNSPEC,
	RDSX_A_SOCK_PAD,
	RDSX_A_SOCK_ADDR,		/* address */
	RDSX_A_SOCK_SCOPE,		/* u32: the interface, if the address is link-local */
	RDSX_A_SOCK_PORT,		/* u16, in host order */
	RDSX_A_SOCK_INODE,		/* u64 */
	RDSX_A_SOCK_UNREAD_BYTES,	/* u64 */
	RDSX_A_SOCK_UNACKED_BYTES,	/* u64: what counts against the send limit */
	RDSX_A_SOCK_CONGESTED,		/* flag: senders to its port are held back */

	RDSX_A_SOCK_TRANSPORT,		/* u32: its value of SO_RDS_TRANSPORT */
	__RDSX_A_SOCK_MAX,
	RDSX_A_SOCK_MAX = __RDSX_A_SOCK_MAX - 1
};

enum {
	RDSX_A_ADDR_UNSPEC,
	RDSX_A_ADDR_ADDR,		/* address; in the request */
	RDSX_A_ADDR_SCOPE,		/* u32; in the request, if it is link-local */
	RDSX_A_ADDR_TRANSPORT,		/* u32: its value of SO_RDS_TRANSPORT */
	RDSX_A_ADDR_TRANSPORT_NAME,	/* string */
	RDSX_A_ADDR_PORT,		/* u16, in host order: where peers dial it */
	RDSX_A_ADDR_LISTENING,		/* flag */

	__RDSX_A_ADDR_MAX,
	RDSX_A_ADDR_MAX = __RDSX_A_ADDR_MAX - 1
};

#endif
