/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdsx

#if !defined(_TRACE_RDSX_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_RDSX_H

#include <linux/tracepoint.h>
#include <net/rdsx/addr.h>
#include <net/rdsx/cause.h>
#include <net/rdsx/wire.h>

/* Events record strings, so that a reader of the binary trace need not look up numbers. */
#define RDSX_TRACE_WORD		24
#define RDSX_TRACE_TEXT		40

#define RDSX_TRACE_TUPLE_FIELDS \
	PARAMS(__array(u8, laddr, 16) __array(u8, faddr, 16) __field(u8, tos))

#define RDSX_TRACE_TUPLE_ASSIGN(tuple) do {		\
	const struct rdsx_tuple *__tuple = (tuple);	\
							\
	memcpy(__entry->laddr, &__tuple->laddr, 16);	\
	memcpy(__entry->faddr, &__tuple->faddr, 16);	\
	__entry->tos = __tuple->tos;			\
} while (0)

#define RDSX_TRACE_TUPLE_FORMAT	"local=%pI6c peer=%pI6c tos=%u"

TRACE_EVENT(rdsx_state,
	    TP_PROTO(const struct rdsx_tuple *tuple, const char *state, const char *reason),
	    TP_ARGS(tuple, state, reason),
	    TP_STRUCT__entry(RDSX_TRACE_TUPLE_FIELDS
			     __array(char, state, RDSX_TRACE_WORD)
			     __array(char, reason, RDSX_TRACE_TEXT)),
	    TP_fast_assign(RDSX_TRACE_TUPLE_ASSIGN(tuple);
			   strscpy_pad(__entry->state, state, RDSX_TRACE_WORD);
			   strscpy_pad(__entry->reason, reason, RDSX_TRACE_TEXT);),
	    TP_printk(RDSX_TRACE_TUPLE_FORMAT " state=%s reason=\"%s\"",
		      __entry->laddr, __entry->faddr, __entry->tos, __entry->state, __entry->reason)
);

/* A link has failed for @cause, or @cause has replaced the flush or disconnect that overtook it. */
TRACE_EVENT(rdsx_cause,
	    TP_PROTO(const struct rdsx_tuple *tuple, const struct rdsx_cause *cause),
	    TP_ARGS(tuple, cause),
	    TP_STRUCT__entry(RDSX_TRACE_TUPLE_FIELDS
			     __field(u32, event)
			     __field(s32, status)
			     __field(u32, vendor_err)
			     __field(u32, reject)
			     __array(char, device, RDSX_DEVICE_NAME_MAX)
			     __array(char, cause, RDSX_CAUSE_TEXT_MAX)),
	    TP_fast_assign(RDSX_TRACE_TUPLE_ASSIGN(tuple);
			   __entry->event = cause->event;
			   __entry->status = cause->status;
			   __entry->vendor_err = cause->vendor_err;
			   __entry->reject = cause->reject;
			   strscpy_pad(__entry->device, cause->device, RDSX_DEVICE_NAME_MAX);
			   strscpy_pad(__entry->cause, cause->text, RDSX_CAUSE_TEXT_MAX);),
	    TP_printk(RDSX_TRACE_TUPLE_FORMAT
		      " device=%s event=%u status=%d vendor_err=0x%x reject=%u cause=\"%s\"",
		      __entry->laddr, __entry->faddr, __entry->tos, __entry->device, __entry->event,
		      __entry->status, __entry->vendor_err, __entry->reject, __entry->cause)
);

/* @count credits have changed hands; @send and @posted are the resulting counts. */
DECLARE_EVENT_CLASS(rdsx_credit,
		    TP_PROTO(const struct rdsx_tuple *tuple, u32 count, u32 send, u32 posted),
		    TP_ARGS(tuple, count, send, posted),
		    TP_STRUCT__entry(RDSX_TRACE_TUPLE_FIELDS
				     __field(u32, count)
				     __field(u32, send)
				     __field(u32, posted)),
		    TP_fast_assign(RDSX_TRACE_TUPLE_ASSIGN(tuple);
				   __entry->count = count;
				   __entry->send = send;
				   __entry->posted = posted;),
		    TP_printk(RDSX_TRACE_TUPLE_FORMAT " count=%u send=%u posted=%u",
			      __entry->laddr, __entry->faddr, __entry->tos, __entry->count,
			      __entry->send, __entry->posted)
);

#define RDSX_DEFINE_CREDIT_EVENT(name)								\
	DEFINE_EVENT(rdsx_credit, name,								\
		     TP_PROTO(const struct rdsx_tuple *tuple, u32 count, u32 send, u32 posted),	\
		     TP_ARGS(tuple, count, send, posted))

/* A credit's life: a buffer is posted; its credit is granted, received by the peer, and spent. */
RDSX_DEFINE_CREDIT_EVENT(rdsx_credit_post);
RDSX_DEFINE_CREDIT_EVENT(rdsx_credit_grant);
RDSX_DEFINE_CREDIT_EVENT(rdsx_credit_receive);
RDSX_DEFINE_CREDIT_EVENT(rdsx_credit_spend);

DECLARE_EVENT_CLASS(rdsx_switch,
		    TP_PROTO(const struct rdsx_tuple *tuple, bool on),
		    TP_ARGS(tuple, on),
		    TP_STRUCT__entry(RDSX_TRACE_TUPLE_FIELDS
				     __field(bool, on)),
		    TP_fast_assign(RDSX_TRACE_TUPLE_ASSIGN(tuple);
				   __entry->on = on;),
		    TP_printk(RDSX_TRACE_TUPLE_FORMAT " on=%d",
			      __entry->laddr, __entry->faddr, __entry->tos, __entry->on)
);

#define RDSX_DEFINE_SWITCH_EVENT(name)					\
	DEFINE_EVENT(rdsx_switch, name,					\
		     TP_PROTO(const struct rdsx_tuple *tuple, bool on),	\
		     TP_ARGS(tuple, on))

/* Data starts or stops waiting for the link. */
RDSX_DEFINE_SWITCH_EVENT(rdsx_throttle);
/* A full socket pauses the connection, or resumes it. */
RDSX_DEFINE_SWITCH_EVENT(rdsx_pause);
/* The peer's congestion map was updated; @on says whether any port in it is congested. */
RDSX_DEFINE_SWITCH_EVENT(rdsx_peer_congestion);

TRACE_EVENT(rdsx_congestion,
	    TP_PROTO(const struct in6_addr *addr, u16 port, bool on),
	    TP_ARGS(addr, port, on),
	    TP_STRUCT__entry(__array(u8, laddr, 16)
			     __field(u16, port)
			     __field(bool, on)),
	    TP_fast_assign(memcpy(__entry->laddr, addr, 16);
			   __entry->port = port;
			   __entry->on = on;),
	    TP_printk("local=%pI6c port=%u on=%d", __entry->laddr, __entry->port, __entry->on)
);

/* A datagram was dropped. @counter is the name of the counter that records the drop. */
TRACE_EVENT(rdsx_drop,
	    TP_PROTO(const struct rdsx_tuple *tuple, const struct rdsx_dgram_hdr *hdr,
		     const char *counter),
	    TP_ARGS(tuple, hdr, counter),
	    TP_STRUCT__entry(RDSX_TRACE_TUPLE_FIELDS
			     __field(u64, seq)
			     __field(u32, len)
			     __field(u16, sport)
			     __field(u16, dport)
			     __array(char, counter, RDSX_TRACE_WORD)),
	    TP_fast_assign(RDSX_TRACE_TUPLE_ASSIGN(tuple);
			   __entry->seq = hdr->seq;
			   __entry->len = hdr->len;
			   __entry->sport = hdr->sport;
			   __entry->dport = hdr->dport;
			   strscpy_pad(__entry->counter, counter, RDSX_TRACE_WORD);),
	    TP_printk(RDSX_TRACE_TUPLE_FORMAT " sport=%u dport=%u seq=%llu len=%u counter=%s",
		      __entry->laddr, __entry->faddr, __entry->tos, __entry->sport, __entry->dport,
		      __entry->seq, __entry->len, __entry->counter)
);

#endif

#include <trace/define_trace.h>
