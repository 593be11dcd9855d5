# SPDX-License-Identifier: GPL-2.0
# For credits_add_up. The input is an array of each node's "rdsx-info -d --json".
[.[] | .. | objects
	| select(.state == "up" and .send_credits != null and ($transport == "" or .transport == $transport))]
| INDEX([.transport, .local_addr, .remote_addr, .tos] | tojson) as $ends
| [.[] | . as $sender
	| $ends[[.transport, .remote_addr, .local_addr, .tos] | tojson] // empty
	| {
		adds_up: ($sender.send_credits + .posted_credits == .window),
		text: ("\(.remote_addr) to \(.local_addr), TOS \(.tos): \($sender.send_credits) to send, " +
			"\(.posted_credits) posted, a window of \(.window)\n")
	}]
| if length == 0 then "no RDMA link to an rdsx peer is up at both ends\n" | halt_error(1)
  elif all(.adds_up) then "the credits add up in \(length) directions"
  else map(select(.adds_up | not).text) | add | halt_error(1)
  end
