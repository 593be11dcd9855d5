// SPDX-License-Identifier: GPL-2.0
/* net/tcp/header.c: the headers that say what a stream is for. */
#include <kselftest_harness.h>

#include "../../net/tcp/header.h"
#include "bytes.h"

#define ZERO8		"0000000000000000"
#define HEADER(len_and_ports, flags, role, tag, csum) \
	ZERO8 ZERO8 len_and_ports flags role tag csum ZERO8 ZERO8
#define TAG		"a73c 0101"
#define ROLE(role)	HEADER(ZERO8, "80", role, TAG, "0000")

static struct rdsx_tcp_greeting greeting;

static int parse(const char *text)
{
	struct bytes bytes = hex(text);

	return rdsx_tcp_greeting_parse(&greeting, exactly(&bytes));
}

TEST(building_roles)
{
	struct rdsx_header header;

	rdsx_tcp_role_build(&header, RDSX_TCP_ROLE_CUE);
	EXPECT_TRUE(hex_equal(&header, sizeof(header), HEADER(ZERO8, "80", "01", TAG, "d7c0")));
	rdsx_tcp_role_build(&header, RDSX_TCP_ROLE_NAT);
	EXPECT_TRUE(hex_equal(&header, sizeof(header), HEADER(ZERO8, "80", "02", TAG, "d7bf")));
}

TEST(parsing_roles)
{
	EXPECT_TRUE(!parse(ROLE("01")) && greeting.role == RDSX_TCP_ROLE_CUE && greeting.extended);
	EXPECT_TRUE(!parse(ROLE("02")) && greeting.role == RDSX_TCP_ROLE_NAT && greeting.extended);
	EXPECT_TRUE(!parse(HEADER("00002000 00000000", "01", "00", "00000000", "0000")) &&
		    greeting.role == RDSX_TCP_ROLE_DATA && !greeting.extended);
}

TEST(bad_roles)
{
	EXPECT_EQ(-EPROTO, parse(ROLE("00")));
	EXPECT_EQ(-EPROTO, parse(ROLE("03")));
	EXPECT_EQ(-EPROTO, parse(HEADER(ZERO8, "80", "01", "00000000", "0000")));
	EXPECT_EQ(-EPROTO, parse(HEADER(ZERO8, "00", "01", TAG, "0000")));
	EXPECT_EQ(-EPROTO, parse(HEADER("00000004 00000000", "80", "01", TAG, "0000")));
	EXPECT_EQ(-EPROTO, parse(HEADER("00000000 00010000", "80", "01", TAG, "0000")));
	EXPECT_EQ(-EBADMSG, parse(HEADER(ZERO8, "80", "01", TAG, "d7bf")));
}

TEST_HARNESS_MAIN
