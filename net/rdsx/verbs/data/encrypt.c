// SPDX-License-Identifier: GPL-2.0
/*
 * Encrypting and decrypting frames.
 *
 * A datagram must stay as it is for a retransmission, so its frames are copied to a page fragment.
 * The room there is found before a frame takes any datagram, and limits its size. A lack of large
 * pages thus only makes frames smaller.
 */
#include "data.h"

/* Return: whether tx.frag has room for a small frame. If not, the link is woken to try again. */
bool rdsx_verbs_encrypt_reserve(struct rdsx_verbs_link *vl)
{
	if (likely(skb_page_frag_refill(SZ_4K, &vl->tx.frag, GFP_ATOMIC | __GFP_NOWARN)))
		return true;
	rdsx_link_wake_at(&vl->link, jiffies + RDSX_MEMORY_RETRY);
	return false;
}

/* Readies a free slot, and tx.max_payload, for one frame. Return: false if memory ran out. */
bool rdsx_verbs_encrypt_begin(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	struct page_frag *frag = &vl->tx.frag;
	u32 room;

	if (!rdsx_verbs_encrypt_reserve(vl))
		return false;
	room = min_t(u32, frag->size - frag->offset - sizeof(struct rdsx_header),
		     rdsx_verbs_frame_room(vl));
	if (room < RDSX_FRAGMENT_BYTES)
		room = RDSX_SMALL_PAYLOAD;
	WRITE_ONCE(vl->tx.max_payload, room - RDSX_AUTH_TAG_BYTES);
	slot->frame = page_address(frag->page) + frag->offset;
	return true;
}

/* The slot has its frame, and needs no datagram any more. A tiny frame may still go inline. */
void rdsx_verbs_encrypt_commit(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	u32 size = slot->bytes + RDSX_AUTH_TAG_BYTES;
	struct page_frag *frag = &vl->tx.frag;

	rdsx_verbs_slot_release(vl, slot);
	if (size <= RDSX_SLOT_BYTES) {
		memcpy(slot->header + 1, slot->frame + sizeof(*slot->header),
		       slot->bytes - sizeof(*slot->header));
		return;
	}
	get_page(frag->page);
	slot->page = frag->page;
	frag->offset += ALIGN(size, sizeof(u64));
}

/* The header is complete. Frames come here in the order of their posting, as the nonce needs. */
void rdsx_verbs_encrypt(struct rdsx_verbs_link *vl, struct rdsx_slot *slot)
{
	u32 len = slot->bytes, rest = len - sizeof(*slot->header) + RDSX_AUTH_TAG_BYTES;
	struct rdsx_cipher *cipher = &vl->link.session.tx;
	u8 *frame = slot->frame;

	slot->frame = NULL;
	slot->bytes = sizeof(*slot->header);
	if (!slot->page) {
		rdsx_encrypt(cipher, slot->header, len);
		rdsx_verbs_slot_extend(slot, slot->header + 1, rest);
		return;
	}
	memcpy(frame, slot->header, sizeof(*slot->header));
	rdsx_encrypt(cipher, frame, len);
	memcpy(slot->header, frame, sizeof(*slot->header));
	frame += sizeof(*slot->header);
	rdsx_verbs_slot_attach(vl, slot, slot->page, frame - (u8 *)page_address(slot->page), rest);
}

/* Decrypts the oldest frame, unless that is done. Return: its size without the tag, or -EBADMSG. */
int rdsx_verbs_decrypt(struct rdsx_verbs_link *vl)
{
	const struct rdsx_buffer *buffer = rdsx_verbs_oldest_buffer(&vl->rx);
	int len = buffer->received - RDSX_AUTH_TAG_BYTES;

	if (!vl->rx.decrypted && len >= 0) {
		rdsx_verbs_hook_corrupt(buffer->data, buffer->received);
		vl->rx.decrypted = rdsx_decrypt(&vl->link.session.rx, buffer->data, len);
	}
	return vl->rx.decrypted ? len : -EBADMSG;
}
