#include "decoder/core/flow_op.h"

size_t segment_to_ops(const struct segment_batch *batch, const struct flow_segment *segment,
		      struct flow_op ops[MAX_SEGMENT_PACKETS + 1])
{
	uint32_t count = 0;

	for (uint64_t packets = segment->atoms & SEGMENT_PACKETS; packets; packets >>= 8) {
		uint32_t atoms = batch->atoms_of_packet[(uint8_t)packets];

		ops[count++] = (struct flow_op){ .kind = OP_ATOMS,
						 .value = atoms ^ BIT(atoms_count(atoms)),
						 .count = atoms_count(atoms) };
	}
	if (!(segment->atoms & SEGMENT_OPEN))
		ops[count++] = (struct flow_op){ .kind = OP_ADDRESS, .value = segment->target };
	for (uint32_t i = 0; i < count; i++)
		ops[i].offset = source_buffer_offset(batch->buffer,
						     segment_packet_index(batch, segment, i));
	return count;
}

void pe_context_update(struct pe_context *context, const struct tw_context *sent)
{
	context->exception_level = sent->exception_level;
	context->security = (uint8_t)sent->security;
	context->aarch64 = sent->aarch64;
	context->known = true;
	if (sent->has_context_id)
		context->context_id = sent->context_id;
	if (sent->has_vmid)
		context->vmid = sent->vmid;
	context->has_context_id |= sent->has_context_id;
	context->has_vmid |= sent->has_vmid;
}
