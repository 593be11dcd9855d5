// SPDX-License-Identifier: GPL-2.0
/* Congestion maps, as lists and as bitmaps, to and from the peer. */
#include "mock.h"

#define LIMIT	4096

/* Rising, and at the edges of bytes, words, pages and the map. */
static const u16 edges[] = { 7, 8, 63, 64, 2047, 2048, 32767, 32768, 65535 };
#define EDGES	ARRAY_SIZE(edges)

/* The first @count edges, as the wire has them. */
static u8 *edges_bitmap(struct kunit *test, unsigned int count)
{
	u8 *bits = kunit_kzalloc(test, RDSX_CONG_MAP_BYTES, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, bits);
	while (count--)
		bits[edges[count] / 8] |= 1 << edges[count] % 8;
	return bits;
}

static struct socket *congest(struct kunit *test, u16 port)
{
	struct socket *sock = mock_bind(test, port);

	mock_limit(test, sock, SO_RCVBUFFORCE, LIMIT);
	mock_deliver(test, port, 1, LIMIT + 1, 0);
	return sock;
}

static void congest_edges(struct kunit *test)
{
	unsigned int i;

	mock_connect(test, MOCK_RDSX);
	for (i = EDGES; i--;)
		congest(test, edges[i]);
}

static int take_list(struct kunit *test, __be16 *ports, unsigned int max)
{
	struct rdsx_link *link = mock_link(test);
	int count;

	local_bh_disable();
	count = rdsx_tx_cong_ports(link, ports, max);
	local_bh_enable();
	return count;
}

static bool map_due(struct kunit *test)
{
	return rdsx_tx_cong_map_due(mock_link(test));
}

static void cong_map_is_owed_to_each_link(struct kunit *test)
{
	__be16 port;
	int i;

	for (i = 0; i < 2; i++) {
		mock_connect(test, MOCK_RDSX);
		KUNIT_EXPECT_TRUE(test, map_due(test));
		KUNIT_EXPECT_EQ(test, take_list(test, &port, 1), 0);
		KUNIT_EXPECT_FALSE(test, map_due(test));
	}
}

static void await_service_without_map(struct kunit *test)
{
	rdsx_link_wake(mock_link(test));
	MOCK_AWAIT(test, !READ_ONCE(mock_of(test)->saw_map_due));
}

static void cong_is_told_only_to_who_sends(struct kunit *test)
{
	__be16 port;

	mock_connect(test, MOCK_RDSX);
	mock_deliver(test, MOCK_PORT, 1, LIMIT + 1, 0);
	KUNIT_EXPECT_EQ(test, take_list(test, &port, 1), 0);
	mock_limit(test, mock_sock(test), SO_RCVBUFFORCE, LIMIT);
	KUNIT_EXPECT_FALSE(test, map_due(test));
	mock_deliver(test, MOCK_PORT, 2, 1, 0);
	KUNIT_EXPECT_EQ(test, take_list(test, &port, 1), 1);

	/* The next link hears of it before it has brought anything. */
	mock_connect(test, MOCK_RDSX);
	KUNIT_EXPECT_EQ(test, take_list(test, &port, 1), 1);
}

static void cong_from_over_the_limit_to_under_half(struct kunit *test)
{
	struct socket *sock = mock_sock(test);
	__be16 port = 0;

	mock_limit(test, sock, SO_RCVBUFFORCE, LIMIT);
	mock_connect(test, MOCK_RDSX);
	mock_deliver(test, MOCK_PORT, 1, LIMIT / 2, 0);
	mock_deliver(test, MOCK_PORT, 2, 1, 0);
	mock_deliver(test, MOCK_PORT, 3, LIMIT / 2 - 2, 0);
	mock_deliver(test, MOCK_PORT, 4, 1, 0);
	KUNIT_EXPECT_EQ(test, take_list(test, &port, 1), 0);
	await_service_without_map(test);

	mock_deliver(test, MOCK_PORT, 5, 1, 0);
	KUNIT_EXPECT_TRUE(test, map_due(test));
	MOCK_AWAIT(test, READ_ONCE(mock_of(test)->saw_map_due));
	KUNIT_EXPECT_EQ(test, take_list(test, &port, 1), 1);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(port), MOCK_PORT);
	await_service_without_map(test);

	KUNIT_EXPECT_EQ(test, mock_recv(test, sock), LIMIT / 2);
	KUNIT_EXPECT_EQ(test, mock_recv(test, sock), 1);
	KUNIT_EXPECT_FALSE(test, map_due(test));
	KUNIT_EXPECT_EQ(test, mock_recv(test, sock), LIMIT / 2 - 2);
	KUNIT_EXPECT_TRUE(test, map_due(test));
	MOCK_AWAIT(test, READ_ONCE(mock_of(test)->saw_map_due));
	KUNIT_EXPECT_EQ(test, take_list(test, &port, 1), 0);
}

static void cong_ends_with_the_socket(struct kunit *test)
{
	struct socket *sock;
	__be16 port;

	mock_connect(test, MOCK_RDSX);
	sock = congest(test, 9);
	KUNIT_EXPECT_EQ(test, take_list(test, &port, 1), 1);
	mock_close(test, sock);
	KUNIT_EXPECT_TRUE(test, map_due(test));
	KUNIT_EXPECT_EQ(test, take_list(test, &port, 1), 0);
}

static void cong_sends_a_list(struct kunit *test)
{
	__be16 ports[EDGES];
	unsigned int i;

	congest_edges(test);
	KUNIT_EXPECT_EQ(test, take_list(test, ports, EDGES - 1), -ENOSPC);
	KUNIT_EXPECT_TRUE(test, map_due(test));
	KUNIT_ASSERT_EQ(test, take_list(test, ports, EDGES), (int)EDGES);
	KUNIT_EXPECT_FALSE(test, map_due(test));
	for (i = 0; i < EDGES; i++)
		KUNIT_EXPECT_EQ(test, be16_to_cpu(ports[i]), edges[i]);
}

static void cong_sends_a_bitmap(struct kunit *test)
{
	u8 *bits = mock_of(test)->scratch;
	struct rdsx_link *link;
	struct rdsx_dgram *map;

	congest_edges(test);
	link = mock_link(test);
	local_bh_disable();
	map = rdsx_tx_cong_map(link);
	local_bh_enable();
	mock_keep(test, map);
	KUNIT_EXPECT_FALSE(test, map_due(test));
	KUNIT_EXPECT_EQ(test, map->hdr.flags, RDSX_FLAG_CONG_MAP);
	KUNIT_ASSERT_EQ(test, map->hdr.len, RDSX_CONG_MAP_BYTES);
	rdsx_dgram_read(map, 0, bits, RDSX_CONG_MAP_BYTES);
	KUNIT_EXPECT_EQ(test, memcmp(bits, edges_bitmap(test, EDGES), RDSX_CONG_MAP_BYTES), 0);
}

static void give_list(struct kunit *test, unsigned int count)
{
	struct rdsx_link *link = mock_link(test);
	__be16 ports[EDGES];
	unsigned int i;
	int err;

	for (i = 0; i < EDGES; i++)
		ports[i] = cpu_to_be16(edges[i]);
	local_bh_disable();
	err = rdsx_rx_cong_ports(link, ports, count);
	local_bh_enable();
	KUNIT_ASSERT_EQ(test, err, 0);
}

static void give_bitmap(struct kunit *test, unsigned int count)
{
	struct rdsx_dgram_hdr hdr = { .len = RDSX_CONG_MAP_BYTES, .flags = RDSX_FLAG_CONG_MAP };
	struct rdsx_dgram *map = mock_keep(test, rdsx_dgram_alloc(&hdr, GFP_KERNEL));
	struct rdsx_link *link = mock_link(test);
	u8 *bits = edges_bitmap(test, count);
	int err;

	KUNIT_ASSERT_EQ(test, rdsx_dgram_append(map, bits, hdr.len), hdr.len);
	local_bh_disable();
	err = rdsx_rx_cong_map(link, map);
	local_bh_enable();
	KUNIT_ASSERT_EQ(test, err, 0);
}

/* Sends are refused to the first @count edges, and not to the rest or to ports near them. */
static void expect_refused(struct kunit *test, unsigned int count)
{
	struct socket *sock = mock_sock(test);
	unsigned int i;

	for (i = 0; i < EDGES; i++) {
		KUNIT_EXPECT_EQ_MSG(test, mock_send(test, sock, edges[i], 1),
				    i < count ? -ENOBUFS : 1, "port %u", edges[i]);
		KUNIT_EXPECT_EQ(test, mock_send(test, sock, edges[i] ^ 1, 1), 1);
	}
}

/* Each congestion map replaces the last, whichever form either has. */
static void expect_maps(struct kunit *test, void (*give)(struct kunit *, unsigned int),
			void (*other)(struct kunit *, unsigned int))
{
	mock_connect(test, MOCK_RDSX);
	give(test, 0);
	expect_refused(test, 0);
	give(test, EDGES);
	expect_refused(test, EDGES);
	give(test, 1);
	expect_refused(test, 1);
	other(test, 0);
	expect_refused(test, 0);
	other(test, 4);
	give(test, 0);
	expect_refused(test, 0);
}

static void cong_receives_a_list(struct kunit *test)
{
	expect_maps(test, give_list, give_bitmap);
}

static void cong_receives_a_bitmap(struct kunit *test)
{
	expect_maps(test, give_bitmap, give_list);
}

static struct kunit_case cong_cases[] = {
	KUNIT_CASE(cong_map_is_owed_to_each_link),
	KUNIT_CASE(cong_is_told_only_to_who_sends),
	KUNIT_CASE(cong_from_over_the_limit_to_under_half),
	KUNIT_CASE(cong_ends_with_the_socket),
	KUNIT_CASE(cong_sends_a_list),
	KUNIT_CASE(cong_sends_a_bitmap),
	KUNIT_CASE(cong_receives_a_list),
	KUNIT_CASE(cong_receives_a_bitmap),
	{}
};

static struct kunit_suite cong_suite = {
	.name		= "rdsx_cong",
	.init		= mock_init,
	.test_cases	= cong_cases,
};

kunit_test_suite(cong_suite);
