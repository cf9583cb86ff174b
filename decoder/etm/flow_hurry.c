/* The general path's short cut: atoms and plain addresses go to the follower with no packet or
 * item. */
#include "decoder/etm/flow.h"

static uint32_t take_plain_address(struct flow *flow, const uint8_t *packet, uint64_t offset)
{
	const struct address_forms *forms = &flow->follower.workspace->forms;
	struct parser *parser = &flow->state.parser;
	size_t form = address_form_of(packet);
	uint64_t address = address_sent(forms, form, load_le64(packet + 1)) | forms->thumb[form] |
			   (parser->history[-1 - forms->entry[form]] & forms->kept[form]);

	parser_remember(parser, address);
	follower_take_address(&flow->follower, address, offset);
	return forms->size[form];
}

void flow_hurry(struct flow *flow, struct lane *lane, uint64_t until, size_t most)
{
	struct follower *follower = &flow->follower;
	struct workspace *workspace = follower->workspace;

	if (!flow_is_plain(flow) || !follower->wanted)
		return;
	address_forms_set_state(&workspace->forms, flow->state.parser.aarch64);
	while (lane->size - lane->at >= MAX_ADDRESS_SIZE && workspace->elements.count < most) {
		const uint8_t *bytes = lane->bytes + lane->at;
		struct lane_span span = lane_span(lane, lane->at);
		const char *problem = NULL;

		if (span.offset >= until)
			return;
		if (is_plain_address(bytes[0])) {
			lane->at += take_plain_address(flow, bytes, span.offset);
			continue;
		}
		if (bytes[0] < ETM_ATOM)
			return;
		/* An auxiliary byte can lie between, so the last byte before the other's is left.
		 */
		span.size = (uint32_t)MIN(span.size, MAX(until - span.offset - 1, 1));
		lane->at += follower_take_atom_packets(follower, bytes, span, &problem);
		if (problem) {
			flow_reject_atoms(flow, lane->bytes + lane->at - 1, problem);
			return;
		}
	}
}
