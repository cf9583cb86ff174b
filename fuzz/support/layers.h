/*
 * Each of these decodes one layer of a capture, checks what the public headers promise of it, and
 * notes all of it, with its losses, in a transcript, which may be NULL.
 */
#ifndef FUZZ_SUPPORT_LAYERS_H
#define FUZZ_SUPPORT_LAYERS_H

#include "fuzz/support/transcript.h"

typedef void layer_check(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			 struct transcript *transcript);

layer_check check_packets;
layer_check check_elements;
layer_check check_spe;
layer_check check_counts;

/* Every item must be the same whether the cursor comes from before it or from behind. */
void check_history(const struct tw_capture *capture, const struct tw_decode_opts *opts);

void note_packet(const struct tw_packet *packet, struct transcript *transcript);
void note_element(const struct tw_element *element, struct transcript *transcript);
void check_sum(const struct tw_counts *counts, struct transcript *transcript);
void check_losses(const struct tw_losses *losses, struct transcript *transcript);

/* A binary's path as a number; 0 for NULL. */
uint64_t binary_number(const struct tw_binary *binary);

static inline bool run_holds(const struct tw_run *run, uint64_t offset, uint64_t size)
{
	return offset >= run->offset && size <= run->size &&
	       offset - run->offset <= run->size - size;
}

/*
 * Can a byte of trace be the one that is stored at its offset? A frame keeps the low bit of an even
 * byte elsewhere. Offsets in port data leave out what interrupts a frame, so they prove nothing.
 */
static inline bool may_be_byte(const struct tw_run *run, uint8_t stored, uint8_t byte)
{
	return run->framing > TW_FRAMING_MEMORY ||
	       (stored ^ byte) <= (run->framing == TW_FRAMING_MEMORY);
}

#endif
