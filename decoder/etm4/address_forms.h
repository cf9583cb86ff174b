/* Every form of plain address packet as one formula, so that no branch depends on the form. */
#ifndef DECODER_ETM4_ADDRESS_FORMS_H
#define DECODER_ETM4_ADDRESS_FORMS_H

#include "decoder/etm4/fields.h"

/* A form is the low four bits of the header; this much more for a short address of two bytes. */
enum {
	FORM_LONGER = 2,
	FORM_COUNT = 16,
};

struct address_forms {
	uint64_t payload[FORM_COUNT]; /* the bits of the payload that count */
	uint64_t doubled[FORM_COUNT]; /* those of them that move up by one place or two */
	uint64_t doubled_twice[FORM_COUNT];
	uint64_t sent[FORM_COUNT]; /* the bits of the address that they become */
	uint64_t thumb[FORM_COUNT];
	uint64_t kept[FORM_COUNT]; /* the bits that come from the history */
	int64_t entry[FORM_COUNT]; /* of the history: -1 is the newest */
};

void address_forms_init(struct address_forms *forms);

/* In AArch64, a 32-bit address keeps the upper half of the last. */
static inline void address_forms_set_state(struct address_forms *forms, bool aarch64)
{
	forms->kept[ETM_ADDRESS_32 % FORM_COUNT] = aarch64 ? GENMASK(63, 32) : 0;
	forms->kept[ETM_ADDRESS_32 % FORM_COUNT + 1] = forms->kept[ETM_ADDRESS_32 % FORM_COUNT];
}

/* The bits of the address that a packet holds, given the eight bytes after its header. */
static ALWAYS_INLINE uint64_t address_sent(const struct address_forms *forms, size_t form,
					   uint64_t payload)
{
	return (payload & forms->payload[form]) + (payload & forms->doubled[form]) +
	       (payload & forms->doubled_twice[form]) * 2;
}

/* The other bits. The history is a list, and past is the place after its newest address. */
static ALWAYS_INLINE uint64_t address_kept(const struct address_forms *forms, size_t form,
					   const uint64_t *past)
{
	return forms->thumb[form] | (past[forms->entry[form]] & forms->kept[form]);
}

#endif
