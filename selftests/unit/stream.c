// SPDX-License-Identifier: GPL-2.0
/* net/rdsx/tcp/header.c: the headers that say what a stream is for. */
#include <kselftest_harness.h>

#include "../../net/rdsx/tcp/header.h"
#include "bytes.h"

enum { LEN = 16, PORTS = 20, FLAGS = 24, ROLE = 25, TAG = 26, CHECKSUM = 30 };

#define ZERO16		"00000000 00000000 00000000 00000000"
#define CUE		ZERO16 "00000000 0000 0000 80 01 a73c 0101 d7c0" ZERO16
#define NAT		ZERO16 "00000000 0000 0000 80 02 a73c 0101 d7bf" ZERO16
#define PLAIN_MAP	ZERO16 "00002000 0000 0000 01 00 0000 0000 0000" ZERO16

static struct rdsx_tcp_hello greeting;

static int parse(const char *text)
{
	struct bytes bytes = hex(text);

	return rdsx_tcp_hello_parse(&greeting, exactly(&bytes));
}

/* A checksum of 0 is not checked. */
static int cue_with(size_t offset, const char *text)
{
	struct bytes bytes = hex(CUE);

	hex_put(&bytes, CHECKSUM, "0000");
	hex_put(&bytes, offset, text);
	return rdsx_tcp_hello_parse(&greeting, exactly(&bytes));
}

TEST(building_roles)
{
	struct rdsx_header header;

	rdsx_tcp_role_build(&header, RDSX_TCP_ROLE_CONNECT_BACK);
	EXPECT_TRUE(hex_equal(&header, sizeof(header), CUE));
	rdsx_tcp_role_build(&header, RDSX_TCP_ROLE_NAT);
	EXPECT_TRUE(hex_equal(&header, sizeof(header), NAT));
}

TEST(parsing_roles)
{
	EXPECT_TRUE(!parse(CUE) && greeting.role == RDSX_TCP_ROLE_CONNECT_BACK &&
		    greeting.extended);
	EXPECT_TRUE(!parse(NAT) && greeting.role == RDSX_TCP_ROLE_NAT && greeting.extended);
	EXPECT_TRUE(!parse(PLAIN_MAP) && greeting.role == RDSX_TCP_ROLE_DATA && !greeting.extended);
	EXPECT_EQ(0, cue_with(CHECKSUM, "0000"));
}

TEST(bad_roles)
{
	EXPECT_EQ(-EPROTO, cue_with(ROLE, "00"));
	EXPECT_EQ(-EPROTO, cue_with(ROLE, "03"));
	EXPECT_EQ(-EPROTO, cue_with(TAG, "0000"));
	EXPECT_EQ(-EPROTO, cue_with(FLAGS, "00"));
	EXPECT_EQ(-EPROTO, cue_with(LEN, "00000004"));
	EXPECT_EQ(-EPROTO, cue_with(PORTS, "0001"));
	EXPECT_EQ(-EBADMSG, cue_with(CHECKSUM, "d7bf"));
}

TEST_HARNESS_MAIN
