// SPDX-License-Identifier: GPL-2.0
/* Filling a datagram and reading it back. */
#include <linux/mm.h>
#include <net/sock.h>
#include <page_pool_ref.h>

#include "mock.h"

static struct rdsx_dgram *make(struct kunit *test, u32 len)
{
	struct rdsx_dgram_hdr hdr = { .len = len };

	return mock_keep(test, rdsx_dgram_alloc(&hdr, GFP_KERNEL));
}

static void append(struct kunit *test, struct rdsx_dgram *dgram, u32 len)
{
	u32 filled = dgram->filled;

	KUNIT_ASSERT_EQ(test, rdsx_dgram_append(dgram, mock_of(test)->bytes + filled, len), len);
	KUNIT_ASSERT_EQ(test, dgram->filled, filled + len);
}

KUNIT_DEFINE_ACTION_WRAPPER(drop_page, put_page, struct page *);

static struct page *make_page(struct kunit *test, unsigned int order)
{
	struct page *page = alloc_pages(GFP_KERNEL | __GFP_COMP | __GFP_ZERO, order);

	KUNIT_ASSERT_NOT_NULL(test, page);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, drop_page, page), 0);
	return page;
}

static int adopt(struct kunit *test, struct rdsx_dgram *dgram, struct page *page, u32 offset,
		 u32 len)
{
	memcpy(page_address(page) + offset, mock_of(test)->bytes + dgram->filled, len);
	return rdsx_dgram_add_page(dgram, page, offset, len);
}

static void expect_range(struct kunit *test, const struct rdsx_dgram *dgram, u32 offset, u32 len)
{
	struct mock *mock = mock_of(test);

	memset(mock->scratch, 0, len + 8);
	rdsx_dgram_read(dgram, offset, mock->scratch, len);
	KUNIT_EXPECT_EQ_MSG(test, memcmp(mock->scratch, mock->bytes + offset, len), 0,
			    "%u bytes at %u", len, offset);
	KUNIT_EXPECT_NULL_MSG(test, memchr_inv(mock->scratch + len, 0, 8),
			      "past %u bytes at %u", len, offset);
}

/* The whole payload, and ranges that end at, start at and cross each seam. */
static void expect_payload(struct kunit *test, const struct rdsx_dgram *dgram)
{
	u32 len = dgram->hdr.len, seam = 0;
	unsigned int i;

	KUNIT_ASSERT_EQ(test, dgram->filled, len);
	expect_range(test, dgram, 0, len);
	expect_range(test, dgram, len - 1, 1);
	expect_range(test, dgram, len, 0);
	for (i = 1; i < dgram->nr_vecs; i++) {
		seam += dgram->vecs[i - 1].bv_len;
		expect_range(test, dgram, seam - 1, 1);
		expect_range(test, dgram, seam, 1);
		expect_range(test, dgram, seam - 1, min(len - seam + 1, 6000U));
	}
}

static void dgram_small_is_inline(struct kunit *test)
{
	struct rdsx_dgram *dgram = make(test, 1000);
	struct page *page = make_page(test, 0);

	KUNIT_EXPECT_NULL(test, dgram->vecs);
	append(test, dgram, 333);
	KUNIT_EXPECT_EQ(test, adopt(test, dgram, page, 0, 667), -EINVAL);
	KUNIT_EXPECT_EQ(test, page_ref_count(page), 1);
	append(test, dgram, 667);
	expect_payload(test, dgram);
}

static void dgram_sizes_around_the_inline_limit(struct kunit *test)
{
	u32 len, limit = RDSX_DGRAM_INLINE;

	for (len = limit - 1; len <= limit + 1; len++) {
		struct rdsx_dgram *dgram = make(test, len);

		KUNIT_EXPECT_EQ(test, !dgram->vecs, len <= limit);
		append(test, dgram, len);
		expect_payload(test, dgram);
	}
}

static void dgram_append_crosses_pages(struct kunit *test)
{
	struct rdsx_dgram *dgram = make(test, 3 * PAGE_SIZE + 8);

	append(test, dgram, 1);
	append(test, dgram, PAGE_SIZE);
	append(test, dgram, 2 * PAGE_SIZE + 7);
	expect_payload(test, dgram);
}

static void dgram_adopt_shares_the_page(struct kunit *test)
{
	struct rdsx_dgram *dgram = make(test, PAGE_SIZE + 100);
	struct page *page = make_page(test, 1);
	u32 truesize = dgram->truesize;

	KUNIT_ASSERT_EQ(test, adopt(test, dgram, page, 48, PAGE_SIZE + 100), 0);
	KUNIT_EXPECT_EQ(test, page_ref_count(page), 2);
	KUNIT_EXPECT_EQ(test, dgram->truesize - truesize, 2 * PAGE_SIZE);
	expect_payload(test, dgram);
}

static void dgram_last_reference_frees_the_pages(struct kunit *test)
{
	struct rdsx_dgram_hdr hdr = { .len = PAGE_SIZE };
	struct page *page = make_page(test, 0);
	struct rdsx_dgram *dgram = rdsx_dgram_alloc(&hdr, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, dgram);
	KUNIT_EXPECT_EQ(test, adopt(test, dgram, page, 0, PAGE_SIZE), 0);
	rdsx_dgram_put(rdsx_dgram_get(dgram));
	KUNIT_EXPECT_EQ(test, page_ref_count(page), 2);
	rdsx_dgram_put(dgram);
	KUNIT_EXPECT_EQ(test, page_ref_count(page), 1);
}

static void dgram_vector_grows(struct kunit *test)
{
	struct rdsx_dgram *dgram = make(test, 20 * 1000);
	unsigned int i, guess = dgram->max_vecs;

	for (i = 0; i < 20; i++) {
		KUNIT_ASSERT_EQ(test, adopt(test, dgram, make_page(test, 0), 48 + i, 700 + i), 0);
		append(test, dgram, 300 - i);
	}
	KUNIT_EXPECT_GT(test, dgram->nr_vecs, 4 * guess);
	KUNIT_EXPECT_LE(test, dgram->nr_vecs, dgram->max_vecs);
	expect_payload(test, dgram);
}

/* Pages that are a quarter full alternate with single bytes, each of which would take a page. */
static void dgram_keeps_within_its_bound(struct kunit *test)
{
	struct rdsx_dgram *dgram = make(test, 8 * (PAGE_SIZE + 1));
	u32 empty = dgram->truesize, kept = 0;

	while (dgram->filled < dgram->hdr.len) {
		struct page *page = make_page(test, 2);

		if (rdsx_dgram_may_keep(dgram, page, PAGE_SIZE)) {
			KUNIT_ASSERT_EQ(test, adopt(test, dgram, page, 0, PAGE_SIZE), 0);
			kept++;
		} else {
			append(test, dgram, PAGE_SIZE);
		}
		append(test, dgram, 1);
	}
	KUNIT_EXPECT_GT(test, kept, 0);
	KUNIT_EXPECT_LE(test, dgram->truesize - empty, 4 * dgram->hdr.len);
	expect_payload(test, dgram);
}

/* A NIC's frames lie apart in one page, and TCP splits a compound page into single ones. */
static void dgram_counts_a_page_once(struct kunit *test)
{
	struct rdsx_dgram *dgram = make(test, 2 * PAGE_SIZE);
	struct page *page = make_page(test, 2);
	u32 empty = dgram->truesize, part = PAGE_SIZE / 4, offset;

	for (offset = 0; dgram->filled < dgram->hdr.len; offset += part + 64) {
		KUNIT_ASSERT_TRUE(test, rdsx_dgram_may_keep(dgram, page, part));
		KUNIT_ASSERT_EQ(test, adopt(test, dgram, page, offset, part), 0);
	}
	KUNIT_EXPECT_EQ(test, dgram->truesize - empty, page_size(page));
	expect_payload(test, dgram);
}

KUNIT_DEFINE_ACTION_WRAPPER(destroy_pool, page_pool_destroy, struct page_pool *);

/* The skb goes before the datagram is read. */
static void dgram_returns_a_page_to_its_pool(struct kunit *test)
{
	struct page_pool_params params = { .nid = NUMA_NO_NODE };
	struct page_pool *pool = page_pool_create(&params);
	struct rdsx_dgram_hdr hdr = { .len = PAGE_SIZE };
	struct rdsx_dgram *dgram;
	struct page *page;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pool);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy_pool, pool), 0);
	page = page_pool_alloc_pages(pool, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, page);
	dgram = rdsx_dgram_alloc(&hdr, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, dgram);
	dgram->pp_recycle = true;
	KUNIT_ASSERT_EQ(test, adopt(test, dgram, page, 0, PAGE_SIZE), 0);

	page_pool_put_full_page(pool, page, false);
	KUNIT_EXPECT_TRUE(test, ptr_ring_empty_bh(&pool->ring));
	expect_payload(test, dgram);
	rdsx_dgram_put(dgram);
	KUNIT_EXPECT_FALSE(test, ptr_ring_empty_bh(&pool->ring));
}

/* Sends a datagram of one page, and acknowledges it. Return: the page, held as an skb would. */
static struct page *send_page(struct kunit *test)
{
	struct rdsx_link *link = mock_link(test);
	struct page *page = NULL;
	struct rdsx_dgram *dgram;
	u64 seq = 0;

	mock_queue(test, PAGE_SIZE);
	local_bh_disable();
	rdsx_tx_lock(link);
	dgram = rdsx_tx_peek(link);
	if (dgram) {
		seq = rdsx_tx_take(link, dgram)->hdr.seq;
		page = dgram->vecs[0].bv_page;
		get_page(page);
	}
	rdsx_tx_unlock(link);
	local_bh_enable();
	KUNIT_ASSERT_NOT_NULL(test, page);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, drop_page, page), 0);
	mock_ack(test, seq);
	return page;
}

/* The socket may give its pages back at any time, so one try can fail. */
static bool sends_from_one_page(struct kunit *test)
{
	struct page *first = send_page(test), *second;
	bool kept = page_ref_count(first) == 2;

	kunit_release_action(test, drop_page, first);
	second = send_page(test);
	kunit_release_action(test, drop_page, second);
	return kept && first == second;
}

static void dgram_socket_reuses_a_free_page(struct kunit *test)
{
	mock_connect(test, MOCK_RDSX);
	MOCK_AWAIT(test, sends_from_one_page(test));
}

static void dgram_socket_spares_held_pages(struct kunit *test)
{
	unsigned int i, j, kept = 0;
	struct page *pages[12];

	mock_connect(test, MOCK_RDSX);
	mock_limit(test, mock_sock(test), SO_SNDBUFFORCE, 2 * PAGE_SIZE);
	for (i = 0; i < ARRAY_SIZE(pages); i++) {
		pages[i] = send_page(test);
		for (j = 0; j < i; j++)
			KUNIT_EXPECT_PTR_NE(test, pages[i], pages[j]);
	}
	for (i = 0; i < ARRAY_SIZE(pages); i++)
		kept += page_ref_count(pages[i]) - 1;
	/* The kernel doubles the option's value. */
	KUNIT_EXPECT_LE(test, kept, 4);

	mock_close(test, mock_sock(test));
	for (i = 0; i < ARRAY_SIZE(pages); i++)
		KUNIT_EXPECT_EQ(test, page_ref_count(pages[i]), 1);
}

static void dgram_idle_socket_holds_no_page(struct kunit *test)
{
	struct page *page;

	mock_connect(test, MOCK_RDSX);
	page = send_page(test);
	MOCK_AWAIT(test, page_ref_count(page) == 1);
}

static struct kunit_case dgram_cases[] = {
	KUNIT_CASE(dgram_small_is_inline),
	KUNIT_CASE(dgram_sizes_around_the_inline_limit),
	KUNIT_CASE(dgram_append_crosses_pages),
	KUNIT_CASE(dgram_adopt_shares_the_page),
	KUNIT_CASE(dgram_last_reference_frees_the_pages),
	KUNIT_CASE(dgram_vector_grows),
	KUNIT_CASE(dgram_keeps_within_its_bound),
	KUNIT_CASE(dgram_counts_a_page_once),
	KUNIT_CASE(dgram_returns_a_page_to_its_pool),
	KUNIT_CASE(dgram_socket_reuses_a_free_page),
	KUNIT_CASE(dgram_socket_spares_held_pages),
	KUNIT_CASE(dgram_idle_socket_holds_no_page),
	{}
};

static struct kunit_suite dgram_suite = {
	.name		= "rdsx_dgram",
	.init		= mock_init,
	.test_cases	= dgram_cases,
};

kunit_test_suite(dgram_suite);
