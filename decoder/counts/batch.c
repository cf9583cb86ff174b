#include "decoder/counts/batch.h"

/* A run of atoms too long for one step is taken this many packets at a time: more recur less. */
enum {
	OPEN_STEP_ATOM_PACKETS = 4
};

static bool has_fast_avx2_and_bmi2(void)
{
#ifdef __x86_64__
	/* Before Zen 3, AMD's PEXT and PDEP take a hundred cycles. */
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
	       !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h");
#else
	return false;
#endif
}

void batch_init(struct batch *batch, bool portable)
{
	address_forms_init(&batch->forms);
	for (size_t count = 0; count <= MAX_STEP_ATOM_PACKETS; count++)
		batch->atom_masks[count] = BIT(8 * count) - 1;
	batch->use_avx2 = !portable && has_fast_avx2_and_bmi2();
}

/* As address_sent(). */
typedef uint64_t unpack_function(const struct address_forms *forms, size_t form, uint64_t payload);

/* The size of a cycle count that changes no state, whatever it holds. 0 for any other packet. */
static ALWAYS_INLINE size_t cycle_count_size(const uint8_t *bytes, const struct etm_config *config)
{
	uint8_t header = bytes[0];

	if (header >= ETM_CYCLES_F3 && header < ETM_DATA_SYNC)
		return 1;
	if (header == ETM_CYCLES_F2)
		return 2;
	if (header != ETM_CYCLES_F1 || config->cycle_counts_commit ||
	    bytes[1] & bytes[2] & VARINT_MORE)
		return 0;
	return bytes[1] & VARINT_MORE ? 3 : 2;
}

/* Takes atoms that no address follows, and a cycle count after them. Returns how many bytes. */
static ALWAYS_INLINE size_t parse_open_step(struct batch *batch, const struct etm_config *config,
					    size_t at, size_t before)
{
	const uint8_t *bytes = batch->bytes + at;
	bool too_long = batch->plan.sizes[at] == RUN_TOO_LONG;
	size_t count = too_long ? OPEN_STEP_ATOM_PACKETS : batch->plan.atom_packets[at];
	size_t size = too_long ? count : count + cycle_count_size(bytes + count, config);

	batch->open[batch->open_count] =
		(struct open_step){ load_le64(bytes) & batch->atom_masks[count], (uint32_t)before,
				    (uint16_t)at, (uint16_t)size };
	batch->open_count += size != 0;
	return size;
}

/* The hot loop. */
static ALWAYS_INLINE size_t parse(struct batch *restrict batch, const struct batch_request *request,
				  unpack_function *unpack)
{
	const struct address_forms *forms = &batch->forms;
	const struct memo_hash hash = memo_hash_of(request->memo, request->mode);
	const uint8_t *bytes = batch->bytes;
	uint64_t *addresses = batch_addresses(batch);
	uint64_t start = addresses[-1];
	size_t at = request->at;
	size_t count = 0;

	for (size_t size;; at += size) {
		size = batch->plan.sizes[at];
		if (UNLIKELY(size > MAX_STEP_SIZE)) {
			size = at < request->end
				       ? parse_open_step(batch, request->config, at, count)
				       : 0;
			if (size)
				continue;
			break;
		}

		size_t atom_packets = batch->plan.atom_packets[at];
		size_t form = batch->plan.forms[at + atom_packets];
		uint64_t atoms = load_le64(bytes + at) & batch->atom_masks[atom_packets];
		uint64_t address = unpack(forms, form, load_le64(bytes + at + atom_packets + 1)) |
				   forms->thumb[form] |
				   ((addresses + count)[forms->entry[form]] & forms->kept[form]);
		struct step *place = memo_place(hash, start, atoms, address);

		__builtin_prefetch(place);
		batch->places[count] = place;
		batch->atoms[count] = atoms;
		addresses[count++] = start = address;
	}
	for (size_t i = 0; i < BATCH_LOOK_AHEAD; i++)
		batch->places[count + i] = hash.steps;
	batch->open[batch->open_count] = (struct open_step){ .before = (uint32_t)count };
	return at;
}

#ifdef __x86_64__
#include <immintrin.h>

#define BMI2 __attribute__((target("bmi2")))

BMI2 static ALWAYS_INLINE uint64_t unpack_bmi2(const struct address_forms *forms, size_t form,
					       uint64_t payload)
{
	return _pdep_u64(_pext_u64(payload, forms->payload[form]), forms->sent[form]);
}

BMI2 static NEVER_INLINE size_t parse_bmi2(struct batch *batch, const struct batch_request *request)
{
	return parse(batch, request, unpack_bmi2);
}
#endif

void batch_plan(struct batch *batch, const uint8_t *bytes)
{
	batch->bytes = bytes;
#ifdef __x86_64__
	if (batch->use_avx2) {
		plan_avx2(&batch->plan, bytes);
		return;
	}
#endif
	plan_portable(&batch->plan, bytes);
}

size_t batch_parse(struct batch *batch, const struct batch_request *request)
{
	address_forms_set_state(&batch->forms, request->parser->aarch64);
	for (size_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		batch->history[ETM_ADDRESS_HISTORY - 1 - i] = request->parser->history[i];
	/* With no step at the end or just past it, the loop need not look for the end. */
	memset(batch->plan.sizes + request->end, NOT_AN_ADDRESS, MAX_STEP_SIZE);
	batch->open_count = 0;
	batch->first = request->at;
#ifdef __x86_64__
	if (batch->use_avx2)
		return parse_bmi2(batch, request);
#endif
	return parse(batch, request, address_sent);
}

size_t batch_locate(const struct batch *batch, size_t number)
{
	const struct open_step *open = batch->open;
	size_t at = batch->first;

	for (; batch->plan.sizes[at] > MAX_STEP_SIZE || number--;)
		at += batch->plan.sizes[at] > MAX_STEP_SIZE ? open++->size : batch->plan.sizes[at];
	return at;
}
