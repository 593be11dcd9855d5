// SPDX-License-Identifier: GPL-2.0
/* --reset: end the links of the selected connections. */
#include <errno.h>
#include <string.h>

#include "info.h"
#include "lib/json.h"

int run_reset(void)
{
	struct nlmsghdr *request = nl_request(RDSX_CMD_CONN_RESET, false);
	u32 scope = 0;
	int err;

	if (opts.local) {
		attr_put_addr(request, RDSX_A_CONN_LADDR, opts.local);
		scope = addr_scope(opts.local);
	}
	if (opts.peer) {
		attr_put_addr(request, RDSX_A_CONN_FADDR, opts.peer);
		scope = addr_scope(opts.peer) ?: scope;
	}
	if (scope)
		mnl_attr_put_u32(request, RDSX_A_CONN_SCOPE, scope);
	if (opts.tos >= 0)
		mnl_attr_put_u8(request, RDSX_A_CONN_TOS, opts.tos);
	if (opts.transport)
		mnl_attr_put_u32(request, RDSX_A_CONN_TRANSPORT, opts.transport->type);

	err = nl_exchange(request, NULL, NULL);
	if (err == -EPERM)
		die_setup("not_permitted", "a reset needs CAP_NET_ADMIN; run it as root");
	if (err && err != -ENOENT)
		die_setup("system", "cannot reset: %s", strerror(-err));
	if (err)
		complain("no connection matches; -d lists them");
	if (json_output) {
		json_begin_record("reset");
		json_bool("matched", !err);
		json_end();
	}
	return err ? STATUS_FAILED : STATUS_OK;
}
