// SPDX-License-Identifier: GPL-2.0
/* Socket options: unknown ones, RDS_RECVERR and SO_RDS_TRANSPORT. */
#include "support.h"

static int try_get(int fd, int level, int option, socklen_t length)
{
	__u64 value;

	return getsockopt(fd, level, option, &value, &length);
}

static int try_set_transport(int fd, int transport)
{
	return try_set_int(fd, SOL_RDS, SO_RDS_TRANSPORT, transport);
}

static int transport_of(int fd)
{
	return get_int(fd, SOL_RDS, SO_RDS_TRANSPORT);
}

CASE(unknown)
{
	static const int options[] = { 0, 4, 13, 9999 };
	int fd = new_socket();

	EXPECT_ERRNO(try_set_int(fd, SOL_IP, RDS_RECVERR, 1), ENOPROTOOPT);
	EXPECT_ERRNO(try_get(fd, SOL_IP, RDS_RECVERR, sizeof(int)), ENOPROTOOPT);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		note("option %d", options[i]);
		EXPECT_ERRNO(try_set_int(fd, SOL_RDS, options[i], 1), ENOPROTOOPT);
		EXPECT_ERRNO(try_get(fd, SOL_RDS, options[i], sizeof(int)), ENOPROTOOPT);
	}
}

CASE(recverr)
{
	int fd = new_socket(), on = 1;

	EXPECT_EQ(get_int(fd, SOL_RDS, RDS_RECVERR), 0);
	EXPECT_OK(try_set_int(fd, SOL_RDS, RDS_RECVERR, 256));
	EXPECT_EQ(get_int(fd, SOL_RDS, RDS_RECVERR), 1);
	EXPECT_OK(try_set_int(fd, SOL_RDS, RDS_RECVERR, 0));
	EXPECT_EQ(get_int(fd, SOL_RDS, RDS_RECVERR), 0);
	EXPECT_ERRNO(setsockopt(fd, SOL_RDS, RDS_RECVERR, &on, sizeof(on) - 1), EINVAL);
	EXPECT_ERRNO(try_get(fd, SOL_RDS, RDS_RECVERR, sizeof(on) - 1), EINVAL);
}

CASE(transport_chosen_before_bind)
{
	int fd = new_socket();
	struct pair pair;

	EXPECT_EQ(transport_of(fd), RDS_TRANS_NONE);
	EXPECT_OK(try_set_transport(fd, config.transport));
	EXPECT_EQ(transport_of(fd), config.transport);
	pair = (struct pair){ bind_socket(fd, config.addr), open_endpoint(config.addr2) };
	expect_delivery(&pair, 100);
}

RDSX_CASE(transport_of_each_fabric)
{
	for (int transport = RDS_TRANS_IB; transport <= RDS_TRANS_TCP; transport++) {
		int fd = new_socket();

		note("transport %d", transport);
		EXPECT_OK(try_set_transport(fd, transport));
		EXPECT_EQ(transport_of(fd), transport);
		if (transport == config.transport || transport == RDS_TRANS_TCP)
			EXPECT_OK(try_bind(fd, config.addr));
		else
			EXPECT_ERRNO(try_bind(fd, config.addr), ENOPROTOOPT);
	}
}

CASE(transport_invalid)
{
	int fd = new_socket(), wide[2] = { config.transport };

	EXPECT_ERRNO(try_set_transport(fd, -1), EINVAL);
	EXPECT_ERRNO(try_set_transport(fd, TRANSPORT_LOOPBACK), EINVAL);
	EXPECT_ERRNO(setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, wide, 3), EINVAL);
	EXPECT_ERRNO(setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, wide, 8), EINVAL);
	EXPECT_EQ(transport_of(fd), RDS_TRANS_NONE);
}

CASE(transport_set_only_once)
{
	int fd = new_socket();

	EXPECT_OK(try_set_transport(fd, config.transport));
	EXPECT_ERRNO(try_set_transport(fd, config.transport), EOPNOTSUPP);
	EXPECT_ERRNO(try_set_transport(open_endpoint(config.addr).fd, config.transport),
		     EOPNOTSUPP);
}

static int socket_after_failed_binds(void)
{
	int fd = new_socket();

	EXPECT_OK(try_set_transport(fd, config.transport));
	EXPECT_ERRNO(try_bind(fd, config.dead), ENOPROTOOPT);
	EXPECT_ERRNO(try_bind(fd, open_endpoint(config.addr).name), EADDRINUSE);
	return fd;
}

CASE(transport_and_failed_bind)
{
	EXPECT_OK(try_bind(socket_after_failed_binds(), config.addr));
}

RDSX_CASE(transport_survives_failed_bind)
{
	EXPECT_EQ(transport_of(socket_after_failed_binds()), config.transport);
}

CASE(failed_bind_picks_no_transport)
{
	int fd = new_socket();

	EXPECT_ERRNO(try_bind(fd, open_endpoint(config.addr).name), EADDRINUSE);
	EXPECT_EQ(transport_of(fd), RDS_TRANS_NONE);
}
