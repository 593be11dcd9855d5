// SPDX-License-Identifier: GPL-2.0
/* The NODE arguments: their roles and networks, and which of them this process plays. */
#include <stdio.h>
#include <string.h>

#include "stress.h"

static struct node *find_node(const union addr *addr)
{
	u32 i;

	for (i = 0; i < opts.nr_nodes; i++)
		if (addr_same_host(&opts.nodes[i].addr, addr))
			return &opts.nodes[i];
	return NULL;
}

/* The first node settles the family. */
static union addr resolve_node(const char *flag, const char *name)
{
	return addr_resolve(flag, name,
			    opts.nr_nodes ? opts.nodes[0].addr.sa.sa_family : AF_UNSPEC);
}

/* @text is NAME[/ROLE][@NETWORK], and must last. */
void nodes_add(const char *text)
{
	const char *at = strchrnul(text, '@');
	struct node node = { .network = *at ? at + 1 : "" };
	char name[256], *role;

	if (*at && (!at[1] || strpbrk(at + 1, "/@")))
		die_usage("NODE: '%s' does not end in one @NETWORK", text);
	snprintf(name, sizeof(name), "%.*s", (int)(at - text), text);
	role = strchrnul(name, '/');
	node.sends = !*role || !strcmp(role, "/send");
	node.receives = !*role || !strcmp(role, "/recv");
	if (!node.sends && !node.receives)
		die_usage("NODE: '%s' has a role other than /send or /recv", text);
	*role = '\0';
	node.addr = resolve_node("NODE", name);
	if (find_node(&node.addr))
		die_usage("NODE: '%s' is given twice", name);
	opts.nodes[opts.nr_nodes++] = node;
}

static bool same_network(const struct node *a, const struct node *b)
{
	return !strcmp(a->network, b->network);
}

static void survey_network(struct node *node)
{
	bool sends = false, receives = false;
	const char *missing;
	u32 i, count = 0;

	for (i = 0; i < opts.nr_nodes; i++) {
		if (!same_network(node, &opts.nodes[i]))
			continue;
		sends |= opts.nodes[i].sends;
		receives |= opts.nodes[i].receives;
		count++;
	}
	node->alone = count == 1;
	if (sends && receives)
		return;
	missing = sends ? "receives" : "sends";
	if (count == opts.nr_nodes)
		die_usage("NODE: none of them %s", missing);
	if (*node->network)
		die_usage("NODE: none of those at @%s %s", node->network, missing);
	die_usage("NODE: none of those without a @NETWORK %s", missing);
}

/* Call once all have been added. */
void nodes_survey(void)
{
	u32 i;

	for (i = 0; i < opts.nr_nodes; i++)
		survey_network(&opts.nodes[i]);
}

/* A node talks to itself only if it is alone on its network. */
bool nodes_talk(u32 a, u32 b)
{
	return a == b ? opts.nodes[a].alone : same_network(&opts.nodes[a], &opts.nodes[b]);
}

/* Without @names, those that are addresses of this host. */
void nodes_choose_local(const char * const *names, size_t count)
{
	bool any = count;
	size_t i;

	for (i = 0; i < count; i++) {
		union addr addr = resolve_node("-I/--local", names[i]);
		struct node *node = find_node(&addr);

		if (!node)
			die_usage("-I/--local: '%s' is not among the NODEs", names[i]);
		node->local = true;
	}
	for (i = 0; !count && i < opts.nr_nodes; i++) {
		opts.nodes[i].local = addr_is_local(&opts.nodes[i].addr);
		any |= opts.nodes[i].local;
	}
	if (!any)
		die_setup("address_not_local", "no NODE is an address of this host");
}

u64 nodes_digest(u64 digest)
{
	u32 i;

	for (i = 0; i < opts.nr_nodes; i++) {
		const struct node *node = &opts.nodes[i];
		struct addr_text name = addr_format(&node->addr);
		const char *c;

		/* The interface of a link-local address differs from host to host. */
		for (c = name.text; *c && *c != '%'; c++)
			digest = mix(digest, *c);
		digest = mix(digest, node->sends * 2 + node->receives);
		for (c = node->network; *c; c++)
			digest = mix(digest, (unsigned char)*c);
	}
	return digest;
}
