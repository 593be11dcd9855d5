// SPDX-License-Identifier: GPL-2.0
/* The table of hosts, which says what addresses belong together. */
#include <linux/bsearch.h>
#include <linux/sort.h>

#include "base.h"

struct rdsx_host_addr {
	struct in6_addr	addr;
	unsigned int	host;
};

/* Either argument may be a bare address, as that is the first member. */
static int rdsx_host_addr_cmp(const void *a, const void *b)
{
	return ipv6_addr_cmp(a, b);
}

void rdsx_hosts_free(struct rdsx_hosts *hosts)
{
	if (hosts)
		kvfree(hosts->index);
	kvfree(hosts);
}

/* The caller fills in the hosts, and passes the table to rdsx_hosts_check(). */
struct rdsx_hosts *rdsx_hosts_alloc(unsigned int nr_hosts)
{
	struct rdsx_hosts *hosts;

	hosts = kvzalloc(struct_size(hosts, hosts, nr_hosts), GFP_KERNEL_ACCOUNT);
	if (!hosts)
		return NULL;
	hosts->nr_hosts = nr_hosts;
	hosts->index = kvcalloc(nr_hosts * RDSX_HOST_ADDRS_MAX, sizeof(*hosts->index),
				GFP_KERNEL_ACCOUNT);
	if (hosts->index)
		return hosts;
	kvfree(hosts);
	return NULL;
}

/* Builds the index. Return: 0, or -EINVAL with the number of the host in *@bad. */
int rdsx_hosts_check(struct rdsx_hosts *hosts, unsigned int *bad, const char **why)
{
	struct rdsx_host_addr *index = hosts->index;
	unsigned int i;

	*why = "an address is not unicast, or is link-local or loopback";
	for (*bad = 0; *bad < hosts->nr_hosts; ++*bad) {
		for (i = 0; i < hosts->hosts[*bad].count; i++) {
			struct rdsx_endpoint ep = { .addr = hosts->hosts[*bad].addrs[i] };

			if (!rdsx_endpoint_unicast(&ep) || rdsx_addr_loopback(&ep.addr))
				return -EINVAL;
			index[hosts->nr_addrs++] = (struct rdsx_host_addr) { ep.addr, *bad };
		}
	}

	*why = "an address is listed twice";
	sort(index, hosts->nr_addrs, sizeof(*index), rdsx_host_addr_cmp, NULL);
	for (i = 1; i < hosts->nr_addrs; i++) {
		*bad = max(index[i - 1].host, index[i].host);
		if (ipv6_addr_equal(&index[i - 1].addr, &index[i].addr))
			return -EINVAL;
	}
	return 0;
}

/* Return: the place of @addr among the host's addresses, or -ENOENT. */
int rdsx_host_index(const struct rdsx_host *host, const struct in6_addr *addr)
{
	int i;

	for (i = 0; i < host->count; i++)
		if (ipv6_addr_equal(&host->addrs[i], addr))
			return i;
	return -ENOENT;
}

static struct rdsx_host *rdsx_hosts_lookup(struct rdsx_hosts *hosts, const struct in6_addr *addr)
{
	const struct rdsx_host_addr *found;

	if (!hosts)
		return NULL;
	found = bsearch(addr, hosts->index, hosts->nr_addrs, sizeof(*found), rdsx_host_addr_cmp);
	return found ? &hosts->hosts[found->host] : NULL;
}

static bool rdsx_hosts_set_drained(struct rdsx_hosts *hosts, const struct in6_addr *addr, bool on)
{
	struct rdsx_host *host = rdsx_hosts_lookup(hosts, addr);
	u8 bit;

	if (!host)
		return false;
	bit = BIT(rdsx_host_index(host, addr));
	host->drained = on ? host->drained | bit : host->drained & ~bit;
	return true;
}

/* Takes over @hosts, which may be NULL. An address that stays in the table stays drained. */
void rdsx_hosts_replace(struct rdsx_net *rn, struct rdsx_hosts *hosts)
{
	struct rdsx_hosts *old;
	unsigned int i, j;

	mutex_lock(&rn->hosts_lock);
	old = rn->hosts;
	for (i = 0; old && i < old->nr_hosts; i++)
		for (j = 0; j < old->hosts[i].count; j++)
			if (old->hosts[i].drained & BIT(j))
				rdsx_hosts_set_drained(hosts, &old->hosts[i].addrs[j], true);
	WRITE_ONCE(rn->hosts, hosts);
	/* rdsx_host_find() tests @hosts without the lock. Pairs with rdsx_paths_refresh(). */
	atomic_inc_return_release(&rn->hosts_seq);
	mutex_unlock(&rn->hosts_lock);
	rdsx_hosts_free(old);
}

/* Copies the line of @addr to @host, unless that is NULL. Return: whether there is one. */
bool rdsx_host_find(struct rdsx_net *rn, const struct in6_addr *addr, struct rdsx_host *host)
{
	const struct rdsx_host *found;

	if (likely(!READ_ONCE(rn->hosts)))
		return false;
	mutex_lock(&rn->hosts_lock);
	found = rdsx_hosts_lookup(rn->hosts, addr);
	if (found && host)
		*host = *found;
	mutex_unlock(&rn->hosts_lock);
	return found;
}

/* Return: whether @addr is listed, and this host has it or another address of its line. */
bool rdsx_host_is_ours(struct rdsx_net *rn, const struct in6_addr *addr)
{
	struct rdsx_host host;
	unsigned int i;

	if (!rdsx_host_find(rn, addr, &host))
		return false;
	for (i = 0; i < host.count; i++)
		if (rdsx_addr_is_local(rn->net, &host.addrs[i], 0))
			return true;
	return false;
}

/* Return: whether a link at @addr may carry the traffic of @claimed. */
bool rdsx_host_may_claim(struct rdsx_net *rn, const struct in6_addr *addr,
			 const struct in6_addr *claimed)
{
	struct rdsx_host host;

	return ipv6_addr_equal(addr, claimed) ||
	       (rdsx_host_find(rn, addr, &host) && rdsx_host_index(&host, claimed) >= 0);
}

/* Return: 0, -ENOENT if @addr is not listed, or -EADDRNOTAVAIL if it is another host's. */
int rdsx_host_drain(struct rdsx_net *rn, const struct in6_addr *addr, bool on)
{
	bool found;

	if (!rdsx_host_is_ours(rn, addr))
		return rdsx_host_find(rn, addr, NULL) ? -EADDRNOTAVAIL : -ENOENT;
	mutex_lock(&rn->hosts_lock);
	found = rdsx_hosts_set_drained(rn->hosts, addr, on);
	atomic_inc(&rn->hosts_seq);
	mutex_unlock(&rn->hosts_lock);
	return found ? 0 : -ENOENT;
}
