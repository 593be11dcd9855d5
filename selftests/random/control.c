// SPDX-License-Identifier: GPL-2.0
/* Calls that read and change a socket's settings. */
#include <sys/ioctl.h>

#include "random.h"

#include <linux/rdsx.h>
#include <linux/sockios.h>

/* SO_RDS_TRANSPORT with a value of this size asks for a reset, which needs privilege. */
#define RESET_BYTES	12

long call_ioctl(int fd)
{
	/* Small, because each TOS is a connection of its own. */
	int value = below(2);

	return ioctl(fd, ONE_OF(SIOCRDSSETTOS, SIOCRDSGETTOS, SIOCINQ, SIOCOUTQ, FIONBIO,
				SIOCPROTOPRIVATE + 9), pick_pointer(&value));
}

long call_getsockopt(int fd)
{
	socklen_t len = ONE_OF(0, sizeof(int), below(256), 65536, BUFFER_BYTES, -1);
	int option = RDS_INFO_FIRST + below(RDS6_UEK_INFO_CONN_PATHS - RDS_INFO_FIRST + 2);

	if (one_in(2))
		option = ONE_OF(RDS_RECVERR, SO_RDS_TRANSPORT, below(14));
	return getsockopt(fd, one_in(16) ? SOL_IP : SOL_RDS, option, pick_buffer(),
			  pick_pointer(&len));
}

static long set_int(int fd, int level, int option, int value)
{
	union { int value; union name room; } padded = { .room = {} };

	padded.value = value;
	return setsockopt(fd, level, option, pick_pointer(&padded),
			  one_in(16) ? RESET_BYTES : pick_size(sizeof(value)));
}

static long set_timeout(int fd)
{
	struct timeval time = { .tv_usec = ONE_OF(0, 1, 3000, 1000000) };

	return setsockopt(fd, SOL_SOCKET, ONE_OF(SO_SNDTIMEO, SO_RCVTIMEO), pick_pointer(&time),
			  sizeof(time));
}

static long cancel(int fd)
{
	union name name;
	socklen_t len = pick_destination(fd, &name);

	return setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, pick_pointer(&name),
			  one_in(4) ? 0 : len);
}

long call_setsockopt(int fd)
{
	switch (below(10)) {
	case 0:
		return set_int(fd, SOL_SOCKET, ONE_OF(SO_SNDBUF, SO_RCVBUF),
			       ONE_OF(0, 4096, 65536, 1 << 20, -1));
	case 1:
		return set_timeout(fd);
	case 2:
		return cancel(fd);
	case 3:
		return set_int(fd, SOL_RDS, ONE_OF(RDS_CONG_MONITOR, RDS_RECVERR), below(2));
	case 4:
		return set_int(fd, SOL_RDS, SO_RDS_TRANSPORT, ONE_OF(0, 1, 2, 3, -1));
	case 5:
		return set_int(fd, SOL_SOCKET, ONE_OF(SO_ZEROCOPY, SO_ZEROCOPY, SO_TIMESTAMP),
			       !one_in(4));
	case 6:
		return set_int(fd, SOL_RDS, ONE_OF(RDSX_PEER_SNDBUF, RDSX_PEER_MONITOR),
			       ONE_OF(0, 1, 8192, -1));
	case 7:
	case 8:
		return set_region(fd);
	default:
		return set_int(fd, ONE_OF(SOL_RDS, SOL_RDS, SOL_IP), below(14), below(4));
	}
}
