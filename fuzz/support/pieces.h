#ifndef FUZZ_SUPPORT_PIECES_H
#define FUZZ_SUPPORT_PIECES_H

#include "fuzz/support/layers.h"
#include "fuzz/support/rig.h"

/* A layer must be the same whether the rig, made of size bytes, is read whole or in its pieces. */
static inline void check_pieces(const struct rig *rig, size_t size, layer_check *layer)
{
	struct transcript whole = { 0 }, pieces = { 0 };

	rig->capture->tuning.read_size = (uint32_t)size;
	layer(rig->capture, &rig->opts, &whole);
	rig->capture->tuning.read_size = rig->tuning.read_size;
	layer(rig->capture, &rig->opts, &pieces);
	check_equal(&whole, &pieces);
}

#endif
