# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
#
# "make netlink" generates C from this file, and the generator accepts no other
# license. A place in a list gives the number, and programs rely on the numbers,
# so a new entry goes at the end of its list, or a new reason at that of its range.

name: rdsx
protocol: genetlink-legacy
version: 1
uapi-header: linux/rdsx_netlink.h
c-family-name: rdsx-genl-name
c-version-name: rdsx-genl-version
# With "per-op" the generator fails on a command that only dumps, and omits a dump's pre and post.
kernel-policy: split

doc: >-
  The generic netlink family of rdsx. A request sees only the network namespace
  of its socket. An address is a struct in6_addr, v4-mapped for IPv4. A reader
  must skip attributes that it does not know.

definitions:
  -
    name: conn-state
    type: enum
    name-prefix: rdsx-conn-
    entries: [ down, connecting, up ]
  -
    name: reason
    type: enum
    doc: >-
      Why a link ended. From RDSX_REASON_OVERRUN on, somebody has broken a rule,
      which is logged.
    entries:
      - name: none
        doc: No reason is recorded.
      - name: requested
        doc: The administrator reset the connection.
      - name: unload
        doc: The transport or the namespace was removed.
      - name: no-device
        doc: No device has the local address.
      - name: no-route
        doc: There is no route to the peer.
      - name: no-memory
        doc: Memory ran out.
      - name: rejected
        doc: The peer rejected the link.
      - name: timeout
        doc: The handshake timed out.
      - name: superseded
        doc: Another attempt replaced the link.
      - name: disconnected
        doc: The peer closed the link.
      - name: silent
        doc: The peer stopped answering.
      - name: io-error
        doc: The device reported an error.
      - name: no-listener
        doc: Nothing listens at the peer.
      - name: nat
        doc: The addresses are translated on the way.
      - name: rnr
        doc: A socket had refused datagrams, which this peer sends again only after a reset.
      - name: moved
        doc: The connection has moved to another path.
      - name: no-carrier
        doc: The interface of the path has lost its carrier.
      - name: key-needed
        doc: The peer asks for a key, or this host waits for its own, and the link has none.
      - name: no-key
        doc: The peer has no key.
      - name: wrong-key
        doc: The peer has another key, or sees other addresses.
      - name: key-changed
        doc: The keys or their settings have changed since the link's handshake.

      - name: overrun
        value: 64
        doc: The peer had no receive buffer.
      - name: bad-handshake
        doc: The handshake was malformed.
      - name: bad-checksum
        doc: A header had the wrong checksum.
      - name: bad-frame
        doc: A frame was malformed.
      - name: bad-credit
        doc: The peer granted more credits than its window.
      - name: bad-ack
        doc: The peer acknowledged what was never sent.
      - name: internal
        doc: An invariant of rdsx was broken.
      - name: bad-tag
        doc: A frame failed its authentication.
  -
    name: source
    type: enum
    doc: What has reported the cause of a link's end.
    entries:
      - name: none
        doc: No cause is recorded.
      - name: completion
        doc: A work request completed with an error.
      - name: cm-event
        doc: The RDMA connection manager raised an event.
      - name: async-event
        doc: The device raised an asynchronous event.
      - name: call
        doc: A function of the RDMA stack returned an error, or its answer never came.
  -
    name: path-state
    type: enum
    name-prefix: rdsx-path-
    entries:
      - name: down
        doc: The path has no link.
      - name: connecting
        doc: A link on the path is in its handshake.
      - name: spare
        doc: A link on the path is up, and carries no data.
      - name: active
        doc: The path's link carries the connection.
  -
    name: host-addrs-max
    type: const
    value: 8
    doc: The most addresses of one host.
  -
    name: hosts-max
    type: const
    value: 4096
    doc: The most hosts.
  -
    name: key-bytes
    type: const
    value: 32
    doc: The size of a key.
  -
    name: keys-max
    type: const
    value: 2
    doc: The most keys of a namespace.

  # These bits were released as macros, and "type: flags" would make enumerators.
  -
    name: conn-f-credits
    type: const
    value: 0x1
    doc: The link uses credits.
  -
    name: conn-f-large
    type: const
    value: 0x2
    doc: The link may carry large frames.
  -
    name: conn-f-bundles
    type: const
    value: 0x4
    doc: The link may carry bundles.
  -
    name: conn-f-elastic
    type: const
    value: 0x8
    doc: The link's window is elastic.
  -
    name: conn-f-rnr
    type: const
    value: 0x10
    doc: A datagram that a full socket refuses holds up no other.
  -
    name: conn-f-segments
    type: const
    value: 0x20
    doc: The link may carry a long datagram in segments.
  -
    name: conn-f-generation
    type: const
    value: 0x40
    doc: The peer's restart can be told from the end of an idle connection.
  -
    name: conn-f-join
    type: const
    value: 0x80
    doc: The peer can have links on other paths, and lanes.
  -
    name: conn-f-transfer
    type: const
    value: 0x100
    doc: The peer's CPU does the RDMA operations that its device cannot.
  -
    name: conn-f-small
    type: const
    value: 0x200
    doc: An idle link has small receive buffers.
  -
    name: conn-f-close
    type: const
    value: 0x400
    doc: The link can end without breaking off an RDMA operation.

attribute-sets:
  -
    name: conn
    doc: >-
      A connection. The attributes from device to peer-transport are present
      only while it is up, and each only if the link has such a thing.
    attributes:
      - name: unspec
        type: unused
        value: 0
      - name: pad
        type: pad
      - name: laddr
        type: binary
        display-hint: ipv6
        checks:
          exact-len: 16
        doc: The local address.
      - name: faddr
        type: binary
        display-hint: ipv6
        checks:
          exact-len: 16
        doc: The peer's address.
      - name: scope
        type: u32
        doc: The index of the interface, if an address is link-local.
      - name: tos
        type: u8
        doc: The type of service.
      - name: transport
        type: u32
        doc: The transport, as its value of SO_RDS_TRANSPORT.
      - name: transport-name
        type: string
        doc: The name of the transport.
      - name: state
        type: u8
        enum: conn-state
        doc: The state of the connection.
      - name: state-ms
        type: u64
        doc: The milliseconds since the connection came up, or was last up, or was made.
      - name: queued-bytes
        type: u64
        doc: The payload that has yet to be sent.
      - name: unacked-bytes
        type: u64
        doc: The payload that waits for its ACK.
      - name: throttled-us
        type: u64
        doc: The microseconds, in all, that data has waited for the link.
      - name: resets
        type: u64
        doc: The number of links that came up and ended.
      - name: failed-attempts
        type: u64
        doc: The number of links that never came up.
      # The generator refuses "enum: reason", because that enum has a gap.
      - name: reason
        type: u32
        doc: Why the last link ended, as an enum rdsx_reason.
      - name: reason-text
        type: string
        doc: The same reason, in words for people.
      - name: throttled
        type: flag
        doc: Data waits for the link now.
      - name: paused
        type: flag
        doc: A full socket of ours holds the connection up.
      - name: peer-congested
        type: flag
        doc: A port of the peer is congested.
      - name: device
        type: string
        doc: The name of the link's device.
      - name: revision
        type: u8
        doc: The revision of the rdsx protocol, or 0 for a plain RDS peer.
      - name: features
        type: u32
        doc: The RDSX_CONN_F_* bits that are in force. The bits are those of the handshake.
      - name: frame-size
        type: u32
        doc: The size of the largest frame that we send.
      - name: send-credits
        type: u32
        doc: The number of frames that we may send.
      - name: posted-credits
        type: u32
        doc: The number of buffers that the peer has yet to hear of.
      - name: window
        type: u32
        doc: The number of our receive buffers.
      - name: max-window
        type: u32
        doc: The most receive buffers that there can be.
      - name: last-recv-ms
        type: u64
        doc: The milliseconds since the last frame came.
      - name: peer-paused
        type: flag
        doc: A full socket of the peer holds the connection up.
      - name: peer-transport
        type: u32
        doc: The transport that a bind to the peer's address picks there.
      - name: oldest-ms
        type: u64
        doc: >-
          The milliseconds since the oldest datagram that is queued or waits for
          its ACK was accepted. It is present in any state, if there is such a
          datagram.
      - name: reset-cause
        type: nest
        nested-attributes: cause
        doc: >-
          The cause for which the last link that was up ended. It is present in
          any state, if that link had a cause.
      - name: attempt-cause
        type: nest
        nested-attributes: cause
        doc: The same for the last link that never came up.
      - name: lane
        type: u8
        doc: The lane, if it is not 0.
      - name: path-laddr
        type: binary
        display-hint: ipv6
        doc: >-
          The local address of the link. This and the next two are present while
          the connection is up on other addresses or another transport than its own.
      - name: path-faddr
        type: binary
        display-hint: ipv6
        doc: The peer's address on the link.
      - name: path-transport
        type: u32
        doc: The transport of the link.
      - name: fallback-sockets
        type: u32
        doc: >-
          The number of sockets that the connection could not serve, if it is not
          0. They use lane 0 in place of another lane, TOS 0 in place of another
          TOS on TCP, or else TCP in place of RDMA.
      - name: fingerprint
        type: u64
        display-hint: hex
        doc: That of the key which the link has proved, if it is up and has proved one.
      - name: encrypted
        type: flag
        doc: The link is up, and its frames are encrypted and authenticated.
  -
    name: cause
    doc: What a device or its connection manager reported when a link ended.
    attributes:
      - name: unspec
        type: unused
        value: 0
      - name: pad
        type: pad
      - name: age-ms
        type: u64
        doc: The milliseconds since the report.
      - name: reason
        type: u32
        doc: Why the link ended, as an enum rdsx_reason.
      - name: source
        type: u32
        enum: source
        doc: The kind of report.
      - name: text
        type: string
        doc: The report, in words for people.
      - name: ordinary
        type: flag
        doc: A link without a fault can end in this way, as by a disconnect.
      - name: device
        type: string
        doc: The name of the link's device, if it had one.
      - name: event
        type: u32
        doc: The enum rdma_cm_event_type of a CM event, or enum ib_event_type of an asynchronous one.
      - name: status
        type: s32
        doc: >-
          The enum ib_wc_status of a completion, or the negative errno of a call or
          CM event. For a rejection on InfiniBand or RoCE it is the IB CM's reason.
      - name: vendor-err
        type: u32
        doc: The vendor code of a completion.
      - name: reject
        type: u32
        doc: The reason in the private data of a rejection, if the peer runs rdsx.
  -
    name: sock
    doc: A bound socket.
    attributes:
      - name: unspec
        type: unused
        value: 0
      - name: pad
        type: pad
      - name: addr
        type: binary
        display-hint: ipv6
        checks:
          exact-len: 16
        doc: The address that the socket is bound to.
      - name: scope
        type: u32
        doc: The index of the interface, if the address is link-local.
      - name: port
        type: u16
        doc: The port, in host order.
      - name: inode
        type: u64
        doc: The number of the socket's inode.
      - name: unread-bytes
        type: u64
        doc: The bytes that have arrived and have yet to be read.
      - name: unacked-bytes
        type: u64
        doc: The bytes that count against the send limit.
      - name: congested
        type: flag
        doc: Senders to the socket's port are held back.
      - name: transport
        type: u32
        doc: The transport, as its value of SO_RDS_TRANSPORT.
  -
    name: addr
    doc: An address, and the transport that would carry it.
    attributes:
      - name: unspec
        type: unused
        value: 0
      - name: addr
        type: binary
        display-hint: ipv6
        checks:
          exact-len: 16
        doc: The address that the request asks about.
      - name: scope
        type: u32
        doc: The index of the interface, which the request gives if the address is link-local.
      - name: transport
        type: u32
        doc: The transport, as its value of SO_RDS_TRANSPORT.
      - name: transport-name
        type: string
        doc: The name of the transport.
      - name: port
        type: u16
        doc: The port where peers connect to the transport, in host order.
      - name: listening
        type: flag
        doc: The transport listens for peers at this address.
  -
    name: host
    doc: The addresses of a host, as a line of the hosts file has them.
    attributes:
      - name: unspec
        type: unused
        value: 0
      - name: addrs
        type: binary
        multi-attr: true
        doc: From 1 to RDSX_HOST_ADDRS_MAX addresses. A request has this once for each host.
      - name: drained
        type: u32
        doc: A bit for each of the addresses that is drained.
      - name: addr
        type: binary
        display-hint: ipv6
        checks:
          exact-len: 16
        doc: The address to drain or undrain.
  -
    name: path
    doc: One path of a connection. The attributes up to lane name the connection.
    attributes:
      - name: unspec
        type: unused
        value: 0
      - name: pad
        type: pad
      - name: laddr
        type: binary
        display-hint: ipv6
        doc: The local address of the connection.
      - name: faddr
        type: binary
        display-hint: ipv6
        doc: The peer's address of the connection.
      - name: tos
        type: u8
        doc: The type of service.
      - name: transport
        type: u32
        doc: The transport of the connection, as its value of SO_RDS_TRANSPORT.
      - name: lane
        type: u8
        doc: The lane.
      - name: path-laddr
        type: binary
        display-hint: ipv6
        doc: The local address of the path.
      - name: path-faddr
        type: binary
        display-hint: ipv6
        doc: The peer's address of the path.
      - name: path-transport
        type: u32
        doc: The transport of the path.
      - name: state
        type: u8
        enum: path-state
        doc: The state of the path.
      - name: state-ms
        type: u64
        doc: The milliseconds since the path last came up, went down or became active.
      - name: drained
        type: flag
        doc: The local address of the path is drained.
      - name: rtt-us
        type: u32
        doc: The last round trip of a probe while the path's link was spare, if there was one.
      - name: failures
        type: u32
        doc: How often the path has failed while it was active.
      - name: reason
        type: u32
        doc: >-
          Why the path's last link ended, as an enum rdsx_reason. Once the path
          has had a failure, attempts that never came up do not count.
      - name: reason-text
        type: string
        doc: The same reason, in words for people.
      - name: failback-ms
        type: u32
        doc: How long the path must be good before traffic returns to it.
  -
    name: keys
    doc: The keys of a namespace.
    attributes:
      - name: unspec
        type: unused
        value: 0
      - name: pad
        type: pad
      - name: secret
        type: binary
        multi-attr: true
        checks:
          exact-len: 32
        doc: A key. A request has this once for each, the preferred one first.
      - name: fingerprint
        type: u64
        display-hint: hex
        multi-attr: true
        doc: >-
          The first eight bytes, as a big-endian number, of the HMAC-SHA256 of
          "rdsx fingerprint" under a key. A reply has this once for each, in their order.
      - name: optional
        type: flag
        doc: The setting key_optional is on.
      - name: encrypt
        type: flag
        doc: The setting encrypt is on.
      - name: waiting
        type: flag
        doc: The module was loaded with wait_for_key, and has had no keys-set yet.
  -
    name: refusal
    doc: A caller that was refused for its key.
    attributes:
      - name: unspec
        type: unused
        value: 0
      - name: pad
        type: pad
      - name: laddr
        type: binary
        display-hint: ipv6
        doc: The address that was called last.
      - name: faddr
        type: binary
        display-hint: ipv6
        doc: The caller's address.
      - name: transport
        type: u32
        doc: The transport of the last call, as its value of SO_RDS_TRANSPORT.
      - name: reason
        type: u32
        doc: RDSX_REASON_KEY_NEEDED, RDSX_REASON_NO_KEY or RDSX_REASON_WRONG_KEY, for the last call.
      - name: reason-text
        type: string
        doc: The same reason, in words for people.
      - name: count
        type: u64
        doc: The number of its calls.
      - name: age-ms
        type: u64
        doc: The milliseconds since the last.

operations:
  enum-name: rdsx-cmd
  list:
    -
      name: unspec
      value: 0
      doc: This number is unused.
    -
      name: conn-get
      doc: Dump the connections.
      attribute-set: conn
      dump:
        pre: rdsx-nl-dump-start
        post: rdsx-nl-dump-done
        reply:
          attributes:
            - laddr
            - faddr
            - scope
            - tos
            - transport
            - transport-name
            - state
            - state-ms
            - queued-bytes
            - unacked-bytes
            - throttled-us
            - resets
            - failed-attempts
            - reason
            - reason-text
            - throttled
            - paused
            - peer-congested
            - device
            - revision
            - features
            - frame-size
            - send-credits
            - posted-credits
            - window
            - max-window
            - last-recv-ms
            - peer-paused
            - peer-transport
            - oldest-ms
            - reset-cause
            - attempt-cause
            - lane
            - path-laddr
            - path-faddr
            - path-transport
            - fallback-sockets
            - fingerprint
            - encrypted
    -
      name: conn-reset
      doc: >-
        Reset the connections that match each attribute that is given. The
        command needs CAP_NET_ADMIN, and fails with ENOENT if no connection
        matches. Each connection then retransmits, as after any reset.
      attribute-set: conn
      flags: [ uns-admin-perm ]
      do:
        request:
          attributes: [ laddr, faddr, scope, tos, transport ]
    -
      name: conn-ntf
      doc: A connection has changed its state.
      notify: conn-get
      mcgrp: conn
    -
      name: sock-get
      doc: Dump the bound sockets.
      attribute-set: sock
      dump:
        pre: rdsx-nl-dump-start
        post: rdsx-nl-dump-done
        reply:
          attributes:
            - addr
            - scope
            - port
            - inode
            - unread-bytes
            - unacked-bytes
            - congested
            - transport
    -
      name: addr-get
      doc: >-
        Say which loaded transport would carry the address. The command loads no
        transport, and fails with EADDRNOTAVAIL if none would carry it.
      attribute-set: addr
      do:
        request:
          attributes: [ addr, scope ]
        reply:
          attributes: [ transport, transport-name, port, listening ]
    -
      name: hosts-set
      doc: >-
        Replace the table of hosts, all or nothing. A request with no host
        empties it. An address must be unicast, neither link-local nor loopback,
        and listed once; otherwise the command fails with EINVAL, and the
        extended ACK points to the host. It needs CAP_NET_ADMIN.
      attribute-set: host
      flags: [ uns-admin-perm ]
      do:
        request:
          attributes: [ addrs ]
    -
      name: hosts-get
      doc: Dump the table of hosts.
      attribute-set: host
      dump:
        pre: rdsx-nl-dump-start
        post: rdsx-nl-dump-done
        reply:
          attributes: [ addrs, drained ]
    -
      name: drain
      doc: >-
        Move traffic off a local address, wherever another path works. The
        command needs CAP_NET_ADMIN. It fails with ENOENT if the address is not
        in the table, and with EADDRNOTAVAIL if it is that of another host.
      attribute-set: host
      flags: [ uns-admin-perm ]
      do:
        request:
          attributes: [ addr ]
    -
      name: undrain
      doc: Let traffic return to an address. The errors are those of drain.
      attribute-set: host
      flags: [ uns-admin-perm ]
      do:
        request:
          attributes: [ addr ]
    -
      name: path-get
      doc: >-
        Dump the paths of the connections that can have several. TCP on an
        address that has RDMA is listed only while it has a link.
      attribute-set: path
      dump:
        pre: rdsx-nl-dump-start
        post: rdsx-nl-dump-done
        reply:
          attributes:
            - laddr
            - faddr
            - tos
            - transport
            - lane
            - path-laddr
            - path-faddr
            - path-transport
            - state
            - state-ms
            - drained
            - rtt-us
            - failures
            - reason
            - reason-text
            - failback-ms
    -
      name: path-ntf
      doc: A path has come up, gone down or become active.
      notify: path-get
      mcgrp: path
    -
      name: keys-set
      doc: >-
        Replace the keys, all or nothing. A request with no key removes them. The
        command needs CAP_NET_ADMIN. It fails with EINVAL for more than
        RDSX_KEYS_MAX keys, a repeated one or one of zeroes, and with EOPNOTSUPP
        if the kernel lacks the algorithms.
      attribute-set: keys
      flags: [ uns-admin-perm ]
      do:
        request:
          attributes: [ secret ]
    -
      name: keys-get
      doc: Get the fingerprints of the keys, and their settings. No command returns a key.
      attribute-set: keys
      do:
        reply:
          attributes: [ fingerprint, optional, encrypt, waiting ]
    -
      name: refusal-get
      doc: >-
        Dump the last 32 addresses whose calls were refused for their key. An
        address leaves the list when a link to it comes up, and keys-set empties it.
      attribute-set: refusal
      dump:
        pre: rdsx-nl-dump-start
        post: rdsx-nl-dump-done
        reply:
          attributes: [ laddr, faddr, transport, reason, reason-text, count, age-ms ]

mcast-groups:
  list:
    -
      name: conn
      c-define-name: rdsx-genl-mcgrp-conn
    -
      name: path
      c-define-name: rdsx-genl-mcgrp-path
