-- SPDX-License-Identifier: GPL-2.0
-- A Wireshark dissector for rdsx. Documentation/internals/wire.md is the specification.
--
-- dissect_frame() and the handshake's functions know no carrier. A carrier finds
-- their bytes, and keeps a flow for each direction of a link.
--
-- It runs on Lua 5.2 and 5.4, which share no bit operations, so it uses arithmetic.
-- A Tvb may hold less than was sent, so a size on the wire goes along with it.

local PORT, PORT_IB_IPV6, PORT_ROCE, PORT_TCP, PORT_JOIN = 18634, 16385, 4791, 16385, 16386

local HEADER_BYTES, ENTRY_BYTES, TERMS_BYTES, JOIN_BYTES = 48, 12, 32, 56
local DGRAM_MAX, MAP_BYTES, FRAGMENT_BYTES, BUNDLE_ENTRIES = 1048576 + 65536, 8192, 4096, 256
local SMALL_PAYLOAD = 2000
local FLAG_MAP, FLAG_ACK_REQUIRED, FLAG_RETRANSMITTED = 0x01, 0x02, 0x04
local FLAG_TRANSFER, FLAG_BUNDLE, FLAG_CONTROL = 0x20, 0x40, 0x80
local SEGMENT, SEGMENT_FIRST, SEGMENT_LAST, SEGMENT_SLOTS = 0x80, 0x40, 0x20, 8
local TAG, TERMS_MAGIC, JOIN_VERSION, LANES = 0xa73c, 0x72647378, 0xff, 8

local DATA, ACK, MAP, BUNDLE, CONTROL, TRANSFER = 1, 2, 3, 4, 5, 6
local HELLO, PORTS, RECLAIM, RNR, TAKE = 1, 5, 6, 8, 10
local REQUEST, REPLY, REJECT, JOIN = 1, 2, 3, 4
local KEY_REQUEST, KEY_ANSWER, KEY_CONFIRMATION, KEY_REPLY = 1, 2, 3, 4
local KEY_BYTES, KEY_MARKS = 52, { [0xfd] = KEY_REQUEST, [0xfe] = KEY_CONFIRMATION }
local ROLE_KEY, REASON_ANSWER = 3, 6
local READ, WRITE, RESULT = 1, 2, 255
local EXT_KEY, EXT_COOKIE, EXT_PATHS = 2, 3, 5

local KINDS = { "Data", "ACK", "Map", "Bundle", "Control", "Transfer" }
local CONTROLS = { [0] = "None", "HELLO", "PROBE", "PAUSE", "RESUME", "PORTS", "RECLAIM",
		   "TRANSPORT", "RNR", "RETRY", "TAKE", "DRAIN", "FLUSH", "FLUSHED", "CLOSE",
		   "OFFER" }
local STEPS = { "Request", "Reply", "Reject", "Join" }
local TRANSPORTS = { [0] = "InfiniBand or RoCE", "iWARP", "TCP" }
local OPERATIONS = { "READ", "WRITE", "FADD", "CSWP", "Masked FADD", "Masked CSWP",
		     [RESULT] = "Result" }
local STATUSES = { [0] = "success", "remote error", "cancelled", "dropped", "other error" }
local ROLES = { "Cue", "Refused for NAT", "Key", "Refused: key needed", "Refused: no key",
		"Refused: wrong key" }
local REASONS = { "busy", "version", "address", "resources", "claim", "answer", "key needed",
		  "no key", "wrong key" }
local KEY_STEPS = { "Key request", "Key answer", "Key confirmation", "Encrypted reply" }
local EXTENSIONS = { [EXT_KEY] = "Transfer's key", [EXT_COOKIE] = "Cookie", [EXT_PATHS] = "Paths" }
-- By type. Those without a name are the kernel's RDS's, and are only stepped over.
local EXTENSION_BYTES = { 4, 4, 8, 8, 2, 4, 4, 1, 8 }

-- Fields

local rdsx = Proto("rdsx", "Reliable Datagram Sockets (rdsx)")
local fields = {}

local function field(type, name, ...)
	fields[name] = ProtoField[type]("rdsx." .. name, ...)
end

local function flag(name, label, width, mask)
	field("bool", name, label, width, nil, mask)
end

field("uint8", "kind", "Frame", base.DEC, KINDS)
field("uint64", "seq", "Number")
field("uint64", "ack", "ACK")
field("uint32", "len", "Length")
field("uint16", "sport", "Source port")
field("uint16", "dport", "Destination port")
field("uint8", "flags", "Flags", base.HEX)
flag("flags.map", "Congestion map", 8, FLAG_MAP)
flag("flags.ack_required", "ACK required", 8, FLAG_ACK_REQUIRED)
flag("flags.retransmitted", "Retransmitted", 8, FLAG_RETRANSMITTED)
flag("flags.transfer", "Transfer", 8, FLAG_TRANSFER)
flag("flags.bundle", "Bundle", 8, FLAG_BUNDLE)
flag("flags.control", "Control", 8, FLAG_CONTROL)
field("uint8", "credits", "Credits granted")
field("uint8", "control", "Control type", base.DEC, CONTROLS)
field("uint8", "segment", "Segment", base.HEX)
flag("segment.first", "First", 8, SEGMENT_FIRST)
flag("segment.last", "Last", 8, SEGMENT_LAST)
field("uint8", "segment.slot", "Slot", base.DEC, nil, SEGMENT_SLOTS - 1)
field("uint8", "hints", "Hints", base.HEX)
flag("hints.starved", "Out of credits", 8, 0x01)
flag("hints.settled", "Nothing unacknowledged", 8, 0x02)
flag("hints.small", "Small receive buffers", 8, 0x04)
field("uint16", "checksum", "Checksum", base.HEX)
field("uint8", "ext", "Extension", base.DEC, EXTENSIONS)
field("uint32", "ext.key", "Key", base.HEX)
field("uint32", "ext.cookie.key", "Key", base.HEX)
field("uint32", "ext.cookie.offset", "Offset")
field("uint8", "ext.cookie.generation", "Device's generation")
field("uint16", "ext.paths", "Number of paths")
field("bytes", "ext.value", "Value")

field("uint32", "fragment.offset", "Fragment's offset")
field("uint32", "fragment.len", "Fragment's length")
field("bytes", "data", "Data")
field("uint16", "congested", "Congested port")
field("uint16", "reclaim", "Credits to spend")
field("uint64", "rnr.seq", "Refused number")
field("uint64", "take.number", "Number of the switch")

-- Once for each transfer, in its first fragment.
field("uint8", "transfer.op", "Operation", base.DEC, OPERATIONS)
field("uint32", "transfer.key", "Key", base.HEX)
field("uint32", "transfer.address", "Remote address", base.HEX)
field("uint32", "transfer.len", "Bytes to transfer")
field("uint16", "transfer.status", "Status", base.DEC, STATUSES)
field("uint64", "transfer.compare_add", "Value to compare or add", base.HEX)
field("uint64", "transfer.compare_add_mask", "Its mask", base.HEX)
field("uint64", "transfer.swap", "Value to swap in", base.HEX)
field("uint64", "transfer.swap_mask", "Its mask", base.HEX)

field("none", "entry", "Entry")
field("uint32", "entry.offset", "Number, less the header's")
field("uint8", "entry.flags", "Flags", base.HEX)
flag("entry.flags.retransmitted", "Retransmitted", 8, FLAG_RETRANSMITTED)

-- Once for each datagram, be it bundled, alone or in fragments. A segment has a number of its
-- own, and counts as a datagram here as it does on the link.
field("uint64", "dgram.seq", "Datagram's number")
field("uint16", "dgram.sport", "Datagram's source port")
field("uint16", "dgram.dport", "Datagram's destination port")
field("uint32", "dgram.len", "Datagram's length")

field("uint8", "handshake", "Handshake", base.DEC, STEPS)
field("ipv4", "handshake.from", "Sender")
field("ipv4", "handshake.to", "Recipient")
field("ipv6", "handshake.from6", "Sender")
field("ipv6", "handshake.to6", "Recipient")
field("uint8", "handshake.major", "RDS major version")
field("uint8", "handshake.minor", "RDS minor version")
field("uint16", "handshake.minors", "Mask of minor versions", base.HEX)
field("uint8", "handshake.tos", "TOS")
field("uint8", "handshake.role", "Role of the stream", base.DEC, ROLES)
field("uint16", "tag", "Tag", base.HEX)
field("uint8", "tag.highest", "Highest revision")
field("uint8", "tag.lowest", "Lowest revision")
field("uint32", "reject.code", "Code for the kernel's RDS")
field("uint32", "reject.reason", "Reason", base.DEC, REASONS)

field("uint8", "key", "Key handshake", base.DEC, KEY_STEPS)
field("bytes", "encrypted", "Encrypted")

field("uint8", "join.revision", "Revision")
field("uint8", "join.flags", "Flags", base.HEX)
flag("join.flags.urgent", "No link works", 8, 0x01)
field("uint8", "join.tos", "TOS")
field("uint8", "join.transport", "Connection's transport", base.DEC, TRANSPORTS)
field("uint8", "join.lane", "Lane")
field("ipv6", "join.from", "Sender's address of the connection")
field("ipv6", "join.to", "Recipient's address of the connection")

field("none", "terms", "Terms")
field("uint32", "terms.magic", "Magic number", base.HEX)
field("uint32", "terms.features", "Features", base.HEX)
flag("terms.features.credits", "Credits", 32, 1)
flag("terms.features.large", "Large frames", 32, 2)
flag("terms.features.bundles", "Bundles", 32, 4)
flag("terms.features.elastic", "Elastic window", 32, 8)
flag("terms.features.rnr", "RNR and RETRY", 32, 16)
flag("terms.features.segments", "Segments", 32, 32)
flag("terms.features.generation", "Generation in the incarnation", 32, 64)
flag("terms.features.join", "Joins", 32, 128)
flag("terms.features.transfer", "Transfers by the CPU", 32, 256)
flag("terms.features.small", "Small buffers when idle", 32, 512)
flag("terms.features.close", "CLOSE", 32, 1024)
field("uint32", "terms.frame_size", "Size of a receive buffer")
field("uint16", "terms.credits", "Credits to start with")
field("uint16", "terms.max_window", "Largest window")
field("uint64", "terms.incarnation", "Incarnation", base.HEX)
field("uint8", "terms.flags", "Flags", base.HEX)
flag("terms.flags.paused", "Paused", 8, 0x01)
field("uint8", "terms.device", "Device's generation")

field("none", "part", "Part of a frame")
field("framenum", "part.in", "Part in packet")

rdsx.fields = fields

local notes = {
	malformed = ProtoExpert.new("rdsx.malformed", "Breaks the protocol",
				    expert.group.MALFORMED, expert.severity.ERROR),
	checksum = ProtoExpert.new("rdsx.bad_checksum", "Wrong header checksum",
				   expert.group.CHECKSUM, expert.severity.ERROR),
	truncated = ProtoExpert.new("rdsx.truncated", "Not all of it was captured",
				    expert.group.UNDECODED, expert.severity.NOTE),
	repeated = ProtoExpert.new("rdsx.repeated", "The fabric has sent this before",
				   expert.group.SEQUENCE, expert.severity.NOTE),
	markers = ProtoExpert.new("rdsx.markers", "A stream with MPA markers is not decoded",
				  expert.group.UNDECODED, expert.severity.NOTE),
	refused = ProtoExpert.new("rdsx.refused", "The request was refused",
				  expert.group.RESPONSE_CODE, expert.severity.WARN),
}

rdsx.experts = notes

-- A layout lists { field, offset, size, fields of its bits... }.
local HEADER = {
	{ "seq", 0, 8 }, { "ack", 8, 8 }, { "len", 16, 4 }, { "sport", 20, 2 }, { "dport", 22, 2 },
	{ "flags", 24, 1, "map", "ack_required", "retransmitted", "transfer", "bundle", "control" },
	{ "credits", 25, 1 },
}
local HEADER_CONTROL = { { "control", 26, 1 } }
local HEADER_SEGMENT = { { "segment", 26, 1, "first", "last", "slot" } }
local HEADER_REST = { { "hints", 27, 1, "starved", "settled", "small" }, { "checksum", 30, 2 } }
local ENTRY = {
	{ "entry.offset", 0, 4 }, { "dgram.sport", 4, 2 }, { "dgram.dport", 6, 2 },
	{ "dgram.len", 8, 2 }, { "entry.flags", 10, 1, "retransmitted" },
}
local TERMS = {
	{ "terms.magic", 0, 4 },
	{ "terms.features", 4, 4, "credits", "large", "bundles", "elastic", "rnr", "segments",
	  "generation", "join", "transfer", "small", "close" },
	{ "terms.frame_size", 8, 4 }, { "terms.credits", 12, 2 }, { "terms.max_window", 14, 2 },
	{ "terms.incarnation", 16, 8 }, { "terms.flags", 24, 1, "paused" }, { "terms.device", 25, 1 },
}
local JOIN_LAYOUT = {
	{ "tag", 0, 2 }, { "join.revision", 2, 1 }, { "join.flags", 3, 1, "urgent" },
	{ "join.tos", 4, 1 }, { "join.transport", 5, 1 }, { "join.lane", 6, 1 },
	{ "join.from", 16, 16 }, { "join.to", 40, 16 },
}
local TRANSFER_TARGET = { { "transfer.key", 0, 4 }, { "transfer.address", 4, 4 } }
local ATOMIC = {
	{ "transfer.compare_add", 0, 8 }, { "transfer.compare_add_mask", 8, 8 },
	{ "transfer.swap", 16, 8 }, { "transfer.swap_mask", 24, 8 },
}
local ADDRESSES = {
	[4] = { { "handshake.from", 0, 4 }, { "handshake.to", 4, 4 } },
	[16] = { { "handshake.from6", 0, 16 }, { "handshake.to6", 16, 16 } },
}
local GREETING = {
	{ "handshake.major", 0, 1 }, { "handshake.minor", 1, 1 }, { "handshake.minors", 2, 2 },
	{ "handshake.tos", 4, 1 },
}
local TAG_LAYOUT = { { "tag", 0, 2 }, { "tag.highest", 2, 1 }, { "tag.lowest", 3, 1 } }
local GREETING_TAG, GREETING_BYTES = 20, 24 -- from the end of the addresses

-- Helpers

local function bits(value, lowest, count)
	return math.floor(value / lowest) % count
end

local function has(value, mask)
	return bits(value, mask, 2) == 1
end

local function align4(size)
	return size + -size % 4
end

-- The number there, or nil if it was not captured.
local function uint(tvb, at, size)
	return at + size <= tvb:len() and tvb(at, size):uint() or nil
end

-- As much of that range as was captured, which may be nothing.
local function clip(tvb, at, size)
	size = math.min(size, tvb:len() - at)
	return size > 0 and tvb(at, size) or tvb(0, 0)
end

local function add_layout(tree, tvb, at, layout)
	for _, row in ipairs(layout) do
		if at + row[2] + row[3] > tvb:len() then
			return
		end
		local range = tvb(at + row[2], row[3])
		local item = tree:add(fields[row[1]], range)

		for i = 4, #row do
			item:add(fields[row[1] .. "." .. row[i]], range)
		end
	end
end

local function add_data(tree, tvb, at, size)
	if size > 0 and at < tvb:len() then
		tree:add(fields.data, clip(tvb, at, size))
	end
end

local function generate(tree, name, ...)
	tree:add(fields[name], ...):set_generated()
end

local function malformed(tree, ...)
	tree:add_proto_expert_info(notes.malformed, string.format(...))
end

local function note_truncation(tree, tvb, size)
	if tvb:len() < size then
		tree:add_proto_expert_info(notes.truncated,
			string.format("Only %d of %d bytes were captured", tvb:len(), size))
	end
end

-- One packet may hold several frames.
local function summarise(pinfo, tree, text)
	tree:append_text(", " .. text)
	pinfo.cols.protocol:set("RDSX")
	if pinfo.private.rdsx then
		pinfo.cols.info:append("; " .. text)
	else
		pinfo.cols.info:set(text)
	end
	pinfo.private.rdsx = "summarised"
end

local shielded = false

-- A heuristic that keeps those of other protocols from guessing at a payload.
local function shield()
	return shielded
end

-- Calls one of Wireshark's dissectors, which marks a packet that it finds too short. In 4.0,
-- one that reads past a truncated or partial Tvb unwinds Lua's stack behind its back, and
-- in time Lua stops. So such bytes must come in a copy, which counts as whole.
local function delegate(dissector, tvb, with_shield, pinfo, root)
	shielded = with_shield
	pcall(dissector.call, dissector, tvb, pinfo, root)
	shielded = false
end

-- Handshake

local function dissect_terms(tvb, at, size, tree)
	local item = tree:add(fields.terms, clip(tvb, at, math.min(size, TERMS_BYTES)))

	add_layout(item, tvb, at, TERMS)
	if size < TERMS_BYTES then
		malformed(item, "Terms of %d bytes", size)
	elseif at + TERMS_BYTES <= tvb:len() then
		local credits, window = uint(tvb, at + 12, 2), uint(tvb, at + 14, 2)

		if uint(tvb, at, 4) ~= TERMS_MAGIC or not has(uint(tvb, at + 4, 4), 1) or
		   uint(tvb, at + 8, 4) < HEADER_BYTES + FRAGMENT_BYTES or
		   credits < 3 or credits > window or window > 16384 or
		   tvb(at + 16, 8):uint64() == UInt64(0) then
			malformed(item, "Terms that cannot be used")
		end
	end
end

-- Addresses sort by their family first.
local function address_width(address)
	return address < Address.ipv6("::") and 4 or 16
end

local function address_at(tvb, at, width)
	return width == 4 and tvb(at, 4):ipv4() or tvb(at, 16):ipv6()
end

local function is_tagged(tvb, width)
	return uint(tvb, 2 * width + GREETING_TAG, 2) == TAG
end

local function is_join(tvb, at)
	return uint(tvb, at, 2) == TAG and uint(tvb, at + 8, 1) == JOIN_VERSION and
	       uint(tvb, at + 32, 1) == JOIN_VERSION
end

-- A JOIN names its connection, whose addresses need not be those of the packet.
local function dissect_join(tvb, pinfo, root)
	local tree = root:add(rdsx, clip(tvb, 0, JOIN_BYTES))
	local lane = uint(tvb, 6, 1)

	generate(tree, "handshake", JOIN)
	add_layout(tree, tvb, 0, JOIN_LAYOUT)
	if lane >= LANES then
		malformed(tree, "There is no lane %d", lane)
	end
	note_truncation(tree, tvb, JOIN_BYTES)
	summarise(pinfo, tree, string.format("Join from %s Lane=%d TOS=%d%s",
		tostring(tvb(16, 16):ipv6()), lane, uint(tvb, 4, 1),
		has(uint(tvb, 3, 1), 0x01) and " [No link works]" or ""))
end

local function dissect_key(tvb, step, pinfo, root)
	local tree = root:add(rdsx, tvb())

	generate(tree, "key", step)
	summarise(pinfo, tree, KEY_STEPS[step])
end

local function dissect_encrypted(tvb, size, pinfo, root)
	local tree = root:add(rdsx, clip(tvb, 0, size))

	tree:add(fields.encrypted, clip(tvb, 0, size))
	summarise(pinfo, tree, "Encrypted Len=" .. size)
end

-- The mark has the place of the major version.
local function key_step(tvb, to)
	return KEY_MARKS[uint(tvb, 2 * address_width(to), 1)]
end

local function is_key_answer(tvb)
	return uint(tvb, 4, 2) == TAG and uint(tvb, 8, 4) == REASON_ANSWER
end

-- Whether private data that came to our port is a greeting, as far as it was captured.
local function is_greeting(tvb, size, to)
	local width = address_width(to)

	if size < 2 * width + GREETING_TAG then
		return false
	elseif tvb:len() < 2 * width or is_tagged(tvb, width) or is_join(tvb, 0) or
	       key_step(tvb, to) then
		return true
	end
	return address_at(tvb, width, width) == to
end

-- A request or a reply. Returns whether it rules out native mode.
local function dissect_greeting(tvb, size, step, attempt, to, pinfo, root)
	if step == REQUEST and key_step(tvb, to) then
		attempt.keyed = true
		dissect_key(tvb, key_step(tvb, to), pinfo, root)
		return false
	elseif step == REPLY and attempt.keyed then
		dissect_key(tvb, is_key_answer(tvb) and KEY_ANSWER or KEY_REPLY, pinfo, root)
		return false
	elseif step == REQUEST and size >= JOIN_BYTES and is_join(tvb, 0) then
		dissect_join(tvb, pinfo, root)
		return false
	end
	local width = address_width(to)
	local at = 2 * width
	local terms = at + GREETING_BYTES
	local tagged = is_tagged(tvb, width)
	local full = math.min(size, terms + (tagged and step == REPLY and TERMS_BYTES or 0))
	local tree = root:add(rdsx, clip(tvb, 0, full))
	local plain = not tagged and tvb:len() >= full

	generate(tree, "handshake", step)
	add_layout(tree, tvb, 0, ADDRESSES[width])
	add_layout(tree, tvb, at, GREETING)
	if size < at + GREETING_TAG then
		malformed(tree, "Private data of %d bytes", size)
	elseif tagged then
		add_layout(tree, tvb, at + GREETING_TAG, TAG_LAYOUT)
	end
	if tagged and step == REPLY then
		-- Without the second magic number, the tag was an accident.
		plain = size < terms + TERMS_BYTES or
			(uint(tvb, terms, 4) or TERMS_MAGIC) ~= TERMS_MAGIC
		if not plain then
			dissect_terms(tvb, terms, TERMS_BYTES, tree)
		end
	end
	note_truncation(tree, tvb, full)
	summarise(pinfo, tree, STEPS[step] .. (plain and " (plain)" or "") ..
		  (tvb:len() >= width and " from " .. tostring(address_at(tvb, 0, width)) or ""))
	return plain
end

-- The kernel's RDS sends only the code, and a host with no listener nothing at all.
local function dissect_reject(tvb, size, pinfo, root)
	if is_key_answer(tvb) then
		return dissect_key(tvb, KEY_ANSWER, pinfo, root)
	end
	local tree = root:add(rdsx, clip(tvb, 0, 12))
	local text = STEPS[REJECT]

	generate(tree, "handshake", REJECT)
	add_layout(tree, tvb, 0, { { "reject.code", 0, 4 } })
	if uint(tvb, 4, 2) == TAG then
		local reason = uint(tvb, 8, 4)

		add_layout(tree, tvb, 4, TAG_LAYOUT)
		add_layout(tree, tvb, 8, { { "reject.reason", 0, 4 } })
		text = reason and text .. ": " .. (REASONS[reason] or "reason " .. reason) or text
	end
	tree:add_proto_expert_info(notes.refused)
	note_truncation(tree, tvb, math.min(size, 12))
	summarise(pinfo, tree, text)
end

-- Frames

local function checksum_holds(tvb, at)
	local sum = 0

	for _, byte in ipairs({ tvb:raw(at, HEADER_BYTES):byte(1, -1) }) do
		sum = (sum * 256 + byte) % 0xffff
	end
	return sum == 0
end

-- For a link whose handshake was not captured. Only a checksum is proof enough.
local function is_header(tvb, at)
	return at + HEADER_BYTES <= tvb:len() and uint(tvb, at + 16, 4) <= DGRAM_MAX and
	       uint(tvb, at + 28, 2) == 0 and uint(tvb, at + 30, 2) ~= 0 and checksum_holds(tvb, at)
end

-- A type implies its length, so an unknown one ends the list.
local function dissect_extensions(tvb, tree)
	local at = 32

	while at < HEADER_BYTES do
		local type = uint(tvb, at, 1)
		local size = EXTENSION_BYTES[type]

		if not size or at + 1 + size > HEADER_BYTES then
			return
		end
		local item = tree:add(fields.ext, tvb(at, 1 + size), type)

		if type == EXT_KEY then
			item:add(fields["ext.key"], tvb(at + 1, 4))
		elseif type == EXT_COOKIE then
			item:add(fields["ext.cookie.key"], tvb(at + 1, 4))
			item:add(fields["ext.cookie.offset"], tvb(at + 5, 4))
			item:add(fields["ext.cookie.generation"], tvb(at + 5, 1))
		elseif type == EXT_PATHS then
			item:add(fields["ext.paths"], tvb(at + 1, 2))
		else
			item:add(fields["ext.value"], tvb(at + 1, size))
		end
		at = at + 1 + size
	end
end

local function dissect_ports(frame, tree)
	local last = -1

	if frame.payload % 2 ~= 0 then
		malformed(tree, "A list of ports of %d bytes", frame.payload)
	end
	for at = HEADER_BYTES, frame.tvb:len() - 2, 2 do
		local port = uint(frame.tvb, at, 2)
		local item = tree:add(fields.congested, frame.tvb(at, 2))

		if port <= last then
			return malformed(item, "The ports do not rise")
		end
		last = port
	end
end

local function dissect_control(frame, tree)
	local type = uint(frame.tvb, 26, 1)
	local text = type > 0 and CONTROLS[type] or "Control " .. type

	if type == HELLO then
		dissect_terms(frame.tvb, HEADER_BYTES, frame.payload, tree)
	elseif type == PORTS then
		dissect_ports(frame, tree)
		text = text .. " Congested=" .. math.floor(frame.payload / 2)
	elseif type == RECLAIM and frame.payload < 2 then
		malformed(tree, "RECLAIM without a count")
	elseif type == RECLAIM then
		add_layout(tree, frame.tvb, HEADER_BYTES, { { "reclaim", 0, 2 } })
	elseif type == RNR then
		generate(tree, "rnr.seq", frame.tvb(0, 8))
		text = text .. " Seq=" .. tostring(frame.seq)
	elseif type == TAKE then
		generate(tree, "take.number", frame.tvb(0, 8))
		text = text .. " Number=" .. tostring(frame.seq)
	else
		add_data(tree, frame.tvb, HEADER_BYTES, frame.payload)
	end
	return text
end

local function describe(seq, sport, dport, len)
	return string.format("%d → %d Seq=%s Len=%d", sport, dport, tostring(seq), len)
end

local function dissect_bundle(frame, tree)
	local tvb, size = frame.tvb, HEADER_BYTES + frame.payload
	local at, count, last = HEADER_BYTES, 0, -1

	while at < size do
		local len = uint(tvb, at + 8, 2)
		local space = ENTRY_BYTES + align4(len or 0)

		if at + space > size then
			malformed(tree, "Entry %d overruns the bundle", count + 1)
			break
		elseif count == BUNDLE_ENTRIES then
			malformed(tree, "More than %d entries", count)
			break
		elseif not len then
			break
		end
		local offset = uint(tvb, at, 4)
		local seq = frame.seq + UInt64(offset)
		local item = tree:add(fields.entry, clip(tvb, at, space))

		item:append_text(": " .. describe(seq, uint(tvb, at + 4, 2), uint(tvb, at + 6, 2), len))
		generate(item, "dgram.seq", tvb(at, 4), seq)
		add_layout(item, tvb, at, ENTRY)
		add_data(item, tvb, at + ENTRY_BYTES, len)
		if offset <= last or seq < frame.seq then
			malformed(item, "The numbers do not rise")
		end
		at, count, last = at + space, count + 1, offset
	end
	if frame.payload == 0 then
		malformed(tree, "A bundle without entries")
	end
	return string.format("Bundle Seq=%s Datagrams=%d%s", tostring(frame.seq), count,
			     at < size and "+" or "")
end

-- No header says where its fragment belongs, so that follows from those before it.
-- It is unknown, and false, in the datagram during which the capture began.
local function locate(frame, flow)
	local label = frame.tvb:raw(0, 8) .. frame.tvb:raw(16, 8)
	local offset = (flow.handshake or flow.label ~= nil or frame.payload >= frame.len) and 0

	if label == flow.label and flow.received ~= 0 then
		offset = flow.received
	end
	flow.label = label
	flow.received = offset and (offset + frame.payload < frame.len and offset + frame.payload or 0)
	return offset
end

-- Returns the fragment's offset, and how much of its payload counts.
local function place_fragment(frame, tree)
	if frame.memo.offset == nil then
		frame.memo.offset = locate(frame, frame.flow)
	end
	local offset = frame.memo.offset
	local left = frame.len - (offset or 0)

	if offset then
		generate(tree, "fragment.offset", offset)
	end
	generate(tree, "fragment.len", frame.payload)
	if frame.payload > left and not frame.plain then
		malformed(tree, "A fragment of %d bytes, where %d are left", frame.payload, left)
	elseif offset and frame.payload < math.min(left, FRAGMENT_BYTES) and
	       (frame.plain or frame.payload ~= SMALL_PAYLOAD) then
		malformed(tree, "A fragment of only %d bytes, where %d are left (or one was missed)",
			  frame.payload, left)
	end
	return offset, math.min(frame.payload, left)
end

local function dissect_map(frame, tree)
	if frame.len ~= MAP_BYTES then
		malformed(tree, "A map of %d bytes", frame.len)
		return "Map"
	end
	local offset, size = place_fragment(frame, tree)

	add_data(tree, frame.tvb, HEADER_BYTES, size)
	if not offset then
		return "Map"
	end
	for i = 0, clip(frame.tvb, HEADER_BYTES, size):len() - 1 do
		local range = frame.tvb(HEADER_BYTES + i, 1)
		local byte, port = range:uint(), 8 * (offset + i)

		while byte > 0 do
			if byte % 2 == 1 then
				tree:add(fields.congested, range, port)
			end
			byte, port = math.floor(byte / 2), port + 1
		end
	end
	return "Map Offset=" .. offset
end

local function dissect_segment(frame, tree)
	local first, last = has(frame.segment, SEGMENT_FIRST), has(frame.segment, SEGMENT_LAST)

	if not last and frame.len < FRAGMENT_BYTES then
		malformed(tree, "A segment of only %d bytes, which is not the last", frame.len)
	end
	return string.format(" [Segment Slot=%d%s%s]", frame.segment % SEGMENT_SLOTS,
			     first and " First" or "", last and " Last" or "")
end

local function dissect_data(frame, tree)
	local tvb = frame.tvb
	local text = (frame.dport == 0 and "Ping " or frame.sport == 0 and "Pong " or "") ..
		     describe(frame.seq, frame.sport, frame.dport, frame.len) ..
		     (frame.segment and dissect_segment(frame, tree) or "")

	if frame.len > DGRAM_MAX then
		malformed(tree, "A datagram of more than 1 MiB and 64 KiB")
		return text
	end
	local offset, size = place_fragment(frame, tree)

	if offset == 0 then
		generate(tree, "dgram.seq", tvb(0, 8))
		generate(tree, "dgram.sport", tvb(20, 2))
		generate(tree, "dgram.dport", tvb(22, 2))
		generate(tree, "dgram.len", tvb(16, 4))
	end
	add_data(tree, tvb, HEADER_BYTES, size)
	return size < frame.len and text .. " Offset=" .. (offset or "?") or text
end

-- The first fragment of a request. Returns whether the payload is data.
local function dissect_request(frame, tree)
	add_layout(tree, frame.tvb, 0, TRANSFER_TARGET)
	if frame.sport == WRITE then
		generate(tree, "transfer.len", frame.tvb(16, 4))
		return true
	elseif frame.len ~= (frame.sport == READ and 4 or 32) then
		malformed(tree, "A %s request of %d bytes", OPERATIONS[frame.sport], frame.len)
		return true
	end
	add_layout(tree, frame.tvb, HEADER_BYTES,
		   frame.sport == READ and { { "transfer.len", 0, 4 } } or ATOMIC)
	return false
end

-- A transfer has no number and no ports, and uses their fields for its own.
local function dissect_transfer(frame, tree)
	local text = OPERATIONS[frame.sport]

	if not text or frame.len > DGRAM_MAX then
		malformed(tree, "A transfer of type %d and %d bytes", frame.sport, frame.len)
		return "Transfer"
	end
	local offset, size = place_fragment(frame, tree)
	local is_data = true

	if offset == 0 then
		generate(tree, "transfer.op", frame.tvb(21, 1))
		if frame.sport == RESULT then
			tree:add(fields["transfer.status"], frame.tvb(22, 2))
		else
			is_data = dissect_request(frame, tree)
		end
	end
	if is_data then
		add_data(tree, frame.tvb, HEADER_BYTES, size)
	end
	if frame.sport == RESULT then
		text = text .. ": " .. (STATUSES[frame.dport] or "status " .. frame.dport)
	else
		text = string.format("%s Key=0x%s Address=0x%s", text,
				     frame.tvb(0, 4):bytes():tohex(true),
				     frame.tvb(4, 4):bytes():tohex(true))
	end
	return text .. " Len=" .. frame.len .. (size < frame.len and " Offset=" .. (offset or "?") or "")
end

local PAYLOADS = {
	[DATA] = dissect_data,
	[ACK] = function() return "ACK" end,
	[MAP] = dissect_map,
	[BUNDLE] = dissect_bundle,
	[CONTROL] = dissect_control,
	[TRANSFER] = dissect_transfer,
}

local function classify(frame)
	if not frame.plain and has(frame.flags, FLAG_CONTROL) then
		return CONTROL
	elseif not frame.plain and has(frame.flags, FLAG_BUNDLE) then
		return BUNDLE
	elseif frame.sport == 0 and frame.dport == 0 and frame.payload == 0 then
		return ACK
	elseif not frame.plain and has(frame.flags, FLAG_TRANSFER) then
		return TRANSFER
	end
	return has(frame.flags, FLAG_MAP) and MAP or DATA
end

-- A data frame has no control type, and that byte tells whether it carries a segment.
local function segment_bits(tvb, plain)
	local flags, byte = uint(tvb, 24, 1), uint(tvb, 26, 1)

	return not plain and byte and has(byte, SEGMENT) and not has(flags, FLAG_CONTROL) and
	       not has(flags, FLAG_BUNDLE) and not has(flags, FLAG_MAP) and byte
end

-- The key's handshake hides whether the link is encrypted. A first frame that can be read tells.
local function is_encrypted(tvb, attempt)
	if attempt.keyed and attempt.encrypted == nil and tvb:len() >= HEADER_BYTES then
		attempt.encrypted = uint(tvb, 16, 4) > DGRAM_MAX or
				    uint(tvb, 30, 2) ~= 0 and not checksum_holds(tvb, 0)
	end
	return attempt.encrypted
end

-- One whole frame. memo is a table that must be the same whenever this frame is shown.
local function dissect_frame(tvb, size, flow, memo, pinfo, root)
	if flow.handshake and is_encrypted(tvb, flow.handshake) then
		return dissect_encrypted(tvb, size, pinfo, root)
	end
	local tree = root:add(rdsx, clip(tvb, 0, size))
	local plain = flow.handshake and flow.handshake.plain
	local segment = segment_bits(tvb, plain)

	add_layout(tree, tvb, 0, HEADER)
	add_layout(tree, tvb, 0, segment and HEADER_SEGMENT or HEADER_CONTROL)
	add_layout(tree, tvb, 0, HEADER_REST)
	note_truncation(tree, tvb, size)
	if size < HEADER_BYTES then
		malformed(tree, "A frame of %d bytes has no room for a header", size)
	end
	if tvb:len() < HEADER_BYTES then
		return summarise(pinfo, tree, "Part of a header")
	end
	dissect_extensions(tvb, tree)
	if uint(tvb, 30, 2) ~= 0 and not checksum_holds(tvb, 0) then
		tree:add_proto_expert_info(notes.checksum)
	end

	local frame = {
		tvb = tvb, flow = flow, memo = memo, payload = size - HEADER_BYTES,
		plain = plain, segment = segment,
		seq = tvb(0, 8):uint64(), len = uint(tvb, 16, 4), sport = uint(tvb, 20, 2),
		dport = uint(tvb, 22, 2), flags = uint(tvb, 24, 1),
	}
	local kind = classify(frame)

	generate(tree, "kind", kind)
	if (kind == CONTROL or kind == BUNDLE) and frame.len ~= frame.payload then
		malformed(tree, "The length is not the payload's, %d", frame.payload)
	end
	summarise(pinfo, tree, string.format("%s Ack=%s Credits=%d%s%s", PAYLOADS[kind](frame, tree),
		tostring(tvb(8, 8):uint64()), uint(tvb, 25, 1),
		has(frame.flags, FLAG_ACK_REQUIRED) and " [ACK required]" or "",
		has(frame.flags, FLAG_RETRANSMITTED) and " [Retransmitted]" or ""))
end

-- Flows

local hosts, host_named, histories

-- An address's text changes when its name is resolved, so that is no key.
local function host(address)
	local name = tostring(address)

	if not host_named[name] or hosts[host_named[name]] ~= address then
		local i = 1

		while hosts[i] and hosts[i] ~= address do
			i = i + 1
		end
		hosts[i], host_named[name] = address, i
	end
	return host_named[name]
end

local function key(from, to, ...)
	return table.concat({ host(from), host(to), ... }, " ")
end

-- Ports and QP numbers are reused, and packets are shown in any order. So a key
-- has a history, and this gives what it stood for at the time of the packet.
local function recall(name, pinfo)
	local history = histories[name] or {}

	for i = #history, 1, -1 do
		if history[i].since <= pinfo.number then
			return history[i]
		end
	end
end

local function remember(name, pinfo, record)
	local known = recall(name, pinfo)

	if known and (pinfo.visited or known.since == pinfo.number) then
		return known
	end
	record.since = pinfo.number
	histories[name] = histories[name] or {}
	table.insert(histories[name], record)
	return record
end

function rdsx.init()
	hosts, host_named, histories = {}, {}, {}
end

-- SENDs

-- The parts of the SEND that this one completes, if it does.
local function gather(flow, part)
	local parts = {}

	while part and not part.last do
		part = flow.starting[part.stop]
	end
	while part do
		table.insert(parts, 1, part)
		if part.first then
			return parts
		end
		part = flow.stopping[part.start]
	end
end

-- What follows a truncated part has no place, and is left out.
local function join(parts)
	local whole = { bytes = ByteArray.new(), size = 0, packets = {} }

	for i, part in ipairs(parts) do
		if part.bytes and whole.bytes:len() == whole.size then
			whole.bytes:append(part.bytes)
		end
		whole.size, whole.packets[i], part.bytes = whole.size + part.size, part.packet, nil
	end
	return whole
end

-- One packet's worth of a SEND. A part has a size, says whether it is the first and the
-- last, and has a start and a stop: any two keys, so long as a stop is the next part's start.
local function dissect_part(range, part, flow, pinfo, root)
	local alone = part.first and part.last

	flow.starting, flow.stopping = flow.starting or {}, flow.stopping or {}
	if not flow.starting[part.start] then
		part.packet = pinfo.number
		flow.starting[part.start] = part
		if not part.last then
			flow.stopping[part.stop] = part
		end
		if not alone then
			part.bytes = range:len() > 0 and range:bytes() or nil
			local parts = gather(flow, part)

			part.whole = parts and join(parts)
		end
	end
	local known = flow.starting[part.start]
	local repeated = known.packet ~= pinfo.number

	if alone and not repeated then
		return dissect_frame(range:tvb(), part.size, flow, known, pinfo, root)
	end
	local tree = root:add(rdsx, range)
	local item = tree:add(fields.part, range)

	if repeated then
		item:add_proto_expert_info(notes.repeated)
		generate(item, "part.in", known.packet)
		summarise(pinfo, tree, "[Repeats packet " .. known.packet .. "]")
	elseif known.whole then
		for _, packet in ipairs(known.whole.packets) do
			generate(item, "part.in", packet)
		end
		dissect_frame(known.whole.bytes:tvb("rdsx frame"), known.whole.size, flow, known, pinfo,
			      root)
	else
		if part.last then
			item:add_proto_expert_info(notes.truncated, "Earlier parts are missing")
		end
		summarise(pinfo, tree, "[Part of a frame]")
	end
end

-- RoCE v2
--
-- Wireshark's InfiniBand dissector passes on neither rejects nor truncated packets.
-- So this one takes its UDP port, gives it every packet first, and then looks for itself.
-- That puts rdsx_roce into frame.protocols for all RoCE, though not into the tree.

local roce = Proto("rdsx_roce", "RoCE v2, searched for rdsx")
local infiniband

local BTH_BYTES, ICRC_BYTES, PSNS = 12, 4, 0x1000000
local UD_SEND, CM_CLASS, CM_REQ, CM_REJ, CM_REP = 0x64, 7, 0x10, 0x12, 0x13
local MAD, CM = 20, 44 -- offsets in a packet
local TCP_PORT_SPACE = 0x0106
-- By opcode: is it the first packet, and the last?
local RC_SENDS = { [0] = { true, false }, { false, false }, { false, true }, [4] = { true, true } }

local function private_data(tvb, at, size)
	return clip(tvb, CM + at, size):tvb(), size
end

-- A CM message names the QP on which its sender receives. The CM repeats itself.
local function roce_open(qp, attempt, from, to, pinfo)
	if qp then
		local name = key(to, from, "qp", qp)
		local flow = recall(name, pinfo)

		if not flow or flow.handshake ~= attempt then
			remember(name, pinfo, { handshake = attempt, foreign = attempt.foreign })
		end
	end
end

local function roce_request(tvb, from, to, pinfo, root)
	local port = uint(tvb, CM + 14, 2)

	if not port then
		return
	end
	local name = key(from, to, "cm", uint(tvb, CM, 4))
	local data, size = private_data(tvb, 176, 56) -- past rdma_cm's own header
	local ours = uint(tvb, CM + 12, 2) == TCP_PORT_SPACE and
		     (port == PORT or port == PORT_IB_IPV6) and is_greeting(data, size, to)
	local transaction = tvb:raw(MAD + 8, 8)
	local attempt = recall(name, pinfo)

	if not attempt or attempt.transaction ~= transaction then
		attempt = remember(name, pinfo, { transaction = transaction, foreign = not ours })
	end
	roce_open(uint(tvb, CM + 32, 3), attempt, from, to, pinfo)
	if ours and dissect_greeting(data, size, REQUEST, attempt, to, pinfo, root) then
		attempt.plain = true
	end
end

local function roce_answer(tvb, type, from, to, pinfo, root)
	local id = uint(tvb, CM + 4, 4)
	local attempt = id and recall(key(to, from, "cm", id), pinfo)

	if attempt and type == CM_REP then
		roce_open(uint(tvb, CM + 12, 3), attempt, from, to, pinfo)
	end
	if not attempt or attempt.foreign then
		return
	elseif type == CM_REP then
		local data, size = private_data(tvb, 36, 196)

		attempt.plain = dissect_greeting(data, size, REPLY, attempt, to, pinfo, root) or
				attempt.plain
	else
		local data, size = private_data(tvb, 84, 148)

		dissect_reject(data, size, pinfo, root)
	end
end

-- The flow that a packet of a SEND belongs to, if it is ours.
local function roce_flow(tvb, first, pinfo)
	local name = key(pinfo.src, pinfo.dst, "qp", uint(tvb, 5, 3))
	local flow = recall(name, pinfo)

	if not flow and first and is_header(tvb, BTH_BYTES) then
		flow = remember(name, pinfo, {})
	end
	return flow and not flow.foreign and flow
end

-- The packet's sequence number, made to count on where that wraps.
local function roce_position(psn, flow, pinfo)
	flow.positions = flow.positions or {}
	if not flow.positions[pinfo.number] then
		local last = flow.position or psn

		flow.position = last + (psn - last + 0x800000) % PSNS - 0x800000
		flow.positions[pinfo.number] = flow.position
	end
	return flow.positions[pinfo.number]
end

function roce.dissector(tvb, pinfo, root)
	local opcode = tvb:len() >= BTH_BYTES and not pinfo.in_error_pkt and uint(tvb, 0, 1)
	local send = RC_SENDS[opcode]
	local flow = send and roce_flow(tvb, send[1], pinfo)
	local from, to = pinfo.src, pinfo.dst -- the call below overwrites them in a request
	local partial = tvb:len() < tvb:reported_len() or pinfo.fragmented

	if tvb:len() > 0 then
		delegate(infiniband, partial and tvb:bytes():tvb("Captured part") or tvb,
			 (partial or flow) and true or false, pinfo, root)
	end

	if flow then
		local padding = bits(uint(tvb, 1, 1), 0x10, 4)
		local size = math.max(tvb:reported_len() - BTH_BYTES - padding - ICRC_BYTES, 0)
		local at = roce_position(uint(tvb, 9, 3), flow, pinfo)

		dissect_part(clip(tvb, BTH_BYTES, size), {
			size = size, first = send[1], last = send[2], start = at, stop = at + 1,
		}, flow, pinfo, root)
	elseif opcode == UD_SEND and uint(tvb, 5, 3) == 1 and uint(tvb, MAD + 1, 1) == CM_CLASS then
		local type = uint(tvb, MAD + 16, 2)

		if type == CM_REQ then
			roce_request(tvb, from, to, pinfo, root)
		elseif type == CM_REP or type == CM_REJ then
			roce_answer(tvb, type, from, to, pinfo, root)
		end
	end
	return tvb:len()
end

roce:register_heuristic("infiniband.payload", shield)

-- Not at load time, since a change of InfiniBand's preferences takes the port back.
function roce.init()
	local ports = DissectorTable.get("udp.port")
	local holder = ports:get_dissector(PORT_ROCE)

	ports:add(PORT_ROCE, roce)
	if holder and tostring(holder) ~= tostring(ports:get_dissector(PORT_ROCE)) then
		infiniband = holder
	end
	infiniband = infiniband or Dissector.get("data")
end

-- Streams

-- Cuts a TCP stream into units, from an offset on. measure(tvb, at) gives the size of the one
-- there, false if none begins there, or nil if it needs more bytes. dissect(tvb, size) gets each.
local function dissect_stream(tvb, at, measure, dissect, pinfo, root)
	local total = tvb:reported_len()

	while at < total do
		local size = measure(tvb, at)

		if size ~= false and (not size or at + size > total) and pinfo.can_desegment > 0 and
		   tvb:len() == total then
			pinfo.desegment_offset = at
			pinfo.desegment_len = size and at + size - total or DESEGMENT_ONE_MORE_SEGMENT
			break
		elseif not size then
			local tree = root:add(rdsx, clip(tvb, at, total - at))

			tree:add_proto_expert_info(notes.truncated, "Their header was not captured")
			summarise(pinfo, tree, "[Continuation]")
			break
		end
		dissect(clip(tvb, at, size):tvb(), size)
		at = at + size
	end
	return tvb:len()
end

-- iWARP
--
-- Wireshark's MPA dissector passes on no private data, and knows no connection whose
-- start it has missed. So this one reads MPA itself, without markers, and DDP's SENDs.

local iwarp = Proto("rdsx_iwarp", "iWARP carrying rdsx")
local rdmap = Dissector.get("iwarp_ddp_rdmap")

local MPA_KEYS = { ["MPA ID Req Frame"] = REQUEST, ["MPA ID Rep Frame"] = REPLY }
local MPA_BYTES, MPA_MARKERS, MPA_REJECT, MPA_ENHANCED = 20, 0x80, 0x20, 0x10
local DDP_TAGGED, DDP_LAST, DDP_TAGGED_BYTES, DDP_UNTAGGED_BYTES = 0x80, 0x40, 14, 18
local SEND_PAYLOAD = 2 + DDP_UNTAGGED_BYTES
local RDMAP_SENDS = { [3] = true, [5] = true }

local iwarp_fields = {
	flags = ProtoField.uint8("rdsx_iwarp.mpa.flags", "MPA flags", base.HEX),
	revision = ProtoField.uint8("rdsx_iwarp.mpa.revision", "MPA revision"),
	len = ProtoField.uint16("rdsx_iwarp.len", "Length"),
	last = ProtoField.bool("rdsx_iwarp.last", "Last segment", 8, nil, DDP_LAST),
	msn = ProtoField.uint32("rdsx_iwarp.msn", "Message sequence number"),
	offset = ProtoField.uint32("rdsx_iwarp.offset", "Message offset"),
}

iwarp.fields = iwarp_fields

local function mpa_step(tvb, at)
	return at + MPA_BYTES <= tvb:len() and MPA_KEYS[tvb:raw(at, 16)]
end

-- Revision 2 may put the depths of its READ queues first.
local function mpa_private_data(tvb)
	local size = uint(tvb, 18, 2)
	local skip = size >= 4 and has(uint(tvb, 16, 1), MPA_ENHANCED) and 4 or 0

	return clip(tvb, MPA_BYTES + skip, size - skip):tvb(), size - skip
end

local function iwarp_measure(tvb, at)
	local len, ddp, control = uint(tvb, at, 2), uint(tvb, at + 2, 1), uint(tvb, at + 3, 1)

	if not control then
		return nil
	elseif tvb:raw(at, 4) == "MPA " then
		return uint(tvb, at + 18, 2) and (mpa_step(tvb, at) or false) and
		       MPA_BYTES + uint(tvb, at + 18, 2)
	end
	-- Both versions are 1, and reserved bits are 0. Padding and a CRC follow.
	return ddp % 0x40 == 1 and bits(control, 0x10, 16) == 4 and
	       len >= (has(ddp, DDP_TAGGED) and DDP_TAGGED_BYTES or DDP_UNTAGGED_BYTES) and
	       align4(2 + len) + 4
end

local function iwarp_is_send(tvb)
	return not has(uint(tvb, 2, 1), DDP_TAGGED) and RDMAP_SENDS[uint(tvb, 3, 1) % 0x10]
end

local function iwarp_handshake(tvb, step, flow, pinfo, root)
	local tree = root:add(iwarp, tvb(0, MPA_BYTES))
	local data, size = mpa_private_data(tvb)

	tree:add(iwarp_fields.flags, tvb(16, 1))
	tree:add(iwarp_fields.revision, tvb(17, 1))
	tree:add(iwarp_fields.len, tvb(18, 2))
	if has(uint(tvb, 16, 1), MPA_MARKERS) then
		tree:add_proto_expert_info(notes.markers)
		flow.handshake = flow.handshake or {}
		flow.handshake.markers = true
	end
	if step == REPLY and has(uint(tvb, 16, 1), MPA_REJECT) then
		dissect_reject(data, size, pinfo, root)
	else
		dissect_greeting(data, size, step, flow.handshake or {}, pinfo.dst, pinfo, root)
	end
end

local function iwarp_segment(tvb, flow, pinfo, root)
	local len, last = uint(tvb, 0, 2), has(uint(tvb, 2, 1), DDP_LAST)
	local tree = root:add(iwarp, clip(tvb, 0, SEND_PAYLOAD))

	tree:add(iwarp_fields.len, tvb(0, 2))
	if not iwarp_is_send(tvb) then
		if pinfo.private.rdsx then
			pinfo.cols.info:append("; ")
			pinfo.cols.info:fence()
		end
		return delegate(rdmap, clip(tvb, 2, len):bytes():tvb("DDP segment"), true, pinfo, root)
	elseif tvb:len() < SEND_PAYLOAD then
		return note_truncation(tree, tvb, 2 + len)
	end
	local msn, offset, size = uint(tvb, 12, 4), uint(tvb, 16, 4), len - DDP_UNTAGGED_BYTES

	tree:add(iwarp_fields.last, tvb(2, 1))
	tree:add(iwarp_fields.msn, tvb(12, 4))
	tree:add(iwarp_fields.offset, tvb(16, 4))
	if size > 0 or last then
		dissect_part(clip(tvb, SEND_PAYLOAD, size), {
			size = size, first = offset == 0, last = last,
			start = msn .. " " .. offset, stop = msn .. " " .. offset + size,
		}, flow, pinfo, root)
	end
end

-- The flow that a TCP segment belongs to, if it is ours.
local function iwarp_flow(tvb, pinfo)
	local name = key(pinfo.src, pinfo.dst, "tcp", pinfo.src_port, pinfo.dst_port)

	if mpa_step(tvb, 0) == REQUEST then
		local data, size = mpa_private_data(tvb)
		local attempt, foreign = {}, not is_greeting(data, size, pinfo.dst)

		remember(name, pinfo, { handshake = attempt, foreign = foreign })
		remember(key(pinfo.dst, pinfo.src, "tcp", pinfo.dst_port, pinfo.src_port), pinfo,
			 { handshake = attempt, foreign = foreign })
	end
	local flow = recall(name, pinfo)

	if not flow and iwarp_measure(tvb, 0) and iwarp_is_send(tvb) and uint(tvb, 16, 4) == 0 and
	   is_header(tvb, SEND_PAYLOAD) then
		flow = remember(name, pinfo, {})
	end
	return flow and not flow.foreign and flow
end

function iwarp.dissector(tvb, pinfo, root)
	local flow = not pinfo.in_error_pkt and iwarp_flow(tvb, pinfo)

	if not flow or flow.handshake and flow.handshake.markers and not mpa_step(tvb, 0) then
		return 0
	end
	return dissect_stream(tvb, 0, iwarp_measure, function(unit)
		local step = mpa_step(unit, 0)

		if step then
			iwarp_handshake(unit, step, flow, pinfo, root)
		else
			iwarp_segment(unit, flow, pinfo, root)
		end
	end, pinfo, root)
end

iwarp:register_heuristic("iwarp_ddp_rdmap", shield)
DissectorTable.get("tcp.port"):add(PORT, iwarp)

-- TCP
--
-- A header tells all about its frame, so a flow is kept only for a stream that proves a key.

local tcp = Proto("rdsx_tcp", "TCP carrying rdsx")

local STREAM_TAG = 26
local STREAM_GREETING = {
	{ "terms.features", 4, 4, "rnr", "segments", "generation", "join", "transfer", "close" },
	{ "terms.incarnation", 8, 8 }, { "len", 16, 4 }, { "flags", 24, 1, "map" },
	{ "terms.flags", 25, 1, "paused" }, { "checksum", 30, 2 },
}

local function tcp_is_greeting(tvb, at)
	return uint(tvb, at + 24, 1) == FLAG_MAP and uint(tvb, at + STREAM_TAG, 2) == TAG
end

local function tcp_is_role(tvb, at)
	return uint(tvb, at + 24, 1) == FLAG_CONTROL and uint(tvb, at + STREAM_TAG, 2) == TAG
end

local function tcp_is_key(tvb, at)
	return tcp_is_role(tvb, at) and uint(tvb, at + 25, 1) == ROLE_KEY
end

local function tcp_measure(tvb, at)
	if at + HEADER_BYTES > tvb:len() then
		return nil
	elseif is_join(tvb, at) then
		return JOIN_BYTES
	elseif tcp_is_key(tvb, at) then
		return HEADER_BYTES + KEY_BYTES
	end
	local len = uint(tvb, at + 16, 4)

	return len <= DGRAM_MAX and
	       (uint(tvb, at + 28, 2) == 0 or tcp_is_greeting(tvb, at) or tcp_is_role(tvb, at)) and
	       HEADER_BYTES + len
end

local function tcp_is_call(pinfo)
	return pinfo.dst_port == PORT_TCP or pinfo.dst_port == PORT_JOIN
end

local function tcp_greeting(tvb, size, pinfo, root)
	local tree = root:add(rdsx, tvb())
	local step = tcp_is_call(pinfo) and REQUEST or REPLY

	generate(tree, "handshake", step)
	generate(tree, "kind", MAP)
	add_layout(tree, tvb, 0, STREAM_GREETING)
	add_layout(tree, tvb, STREAM_TAG, TAG_LAYOUT)
	note_truncation(tree, tvb, size)
	if uint(tvb, 30, 2) ~= 0 and not checksum_holds(tvb, 0) then
		tree:add_proto_expert_info(notes.checksum)
	end
	dissect_map({ tvb = tvb, memo = { offset = 0 }, len = size - HEADER_BYTES,
		      payload = size - HEADER_BYTES }, tree)
	summarise(pinfo, tree, STEPS[step] .. ", with a map")
end

local function tcp_role(tvb, pinfo, root)
	local tree = root:add(rdsx, tvb())

	add_layout(tree, tvb, 0, { { "handshake.role", 25, 1 }, { "checksum", 30, 2 } })
	add_layout(tree, tvb, STREAM_TAG, TAG_LAYOUT)
	summarise(pinfo, tree, ROLES[uint(tvb, 25, 1)] or "Unknown role")
end

-- The confirmation has no header, and is the next that the caller sends after its request.
local function tcp_confirmation(tvb, flow, pinfo, root)
	flow.confirmed = flow.confirmed or tcp_is_call(pinfo) and pinfo.number
	if flow.confirmed ~= pinfo.number then
		return 0
	end
	dissect_key(clip(tvb, 0, KEY_BYTES):tvb(), KEY_CONFIRMATION, pinfo, root)
	return KEY_BYTES
end

-- Returns where the bytes that can be read begin. A hello in clear shows that the rest is so
-- too, be it on this stream or on a later one with the same ports.
local function tcp_skip_keyed(tvb, pinfo, root)
	local name = key(pinfo.src, pinfo.dst, "key", pinfo.src_port, pinfo.dst_port)
	local flow = recall(name, pinfo)

	if tcp_is_key(tvb, 0) then
		remember(name, pinfo, {})
		return 0
	elseif not flow or tcp_is_role(tvb, 0) or is_join(tvb, 0) then
		return 0
	end
	local at = tcp_is_greeting(tvb, 0) and 0 or tcp_confirmation(tvb, flow, pinfo, root)

	flow.clear = flow.clear or tcp_is_greeting(tvb, at) and pinfo.number
	if at >= tvb:len() or flow.clear and flow.clear <= pinfo.number then
		return at
	end
	dissect_encrypted(tvb(at):tvb(), tvb:reported_len() - at, pinfo, root)
	return tvb:reported_len()
end

function tcp.dissector(tvb, pinfo, root)
	if pinfo.in_error_pkt then
		return 0
	end
	return dissect_stream(tvb, tcp_skip_keyed(tvb, pinfo, root), tcp_measure, function(unit, size)
		if tcp_is_key(unit, 0) then
			dissect_key(unit, tcp_is_call(pinfo) and KEY_REQUEST or KEY_ANSWER, pinfo, root)
		elseif is_join(unit, 0) then
			dissect_join(unit, pinfo, root)
		elseif tcp_is_greeting(unit, 0) then
			tcp_greeting(unit, size, pinfo, root)
		elseif tcp_is_role(unit, 0) then
			tcp_role(unit, pinfo, root)
		else
			dissect_frame(unit, size, {}, { offset = 0 }, pinfo, root)
		end
	end, pinfo, root)
end

DissectorTable.get("tcp.port"):add(PORT_TCP, tcp)
DissectorTable.get("tcp.port"):add(PORT_JOIN, tcp)
