#include "decoder/counts/batch.h"

#include "base/processor.h"

/* A run of atoms too long for one step is taken this many packets at a time: more recur less. */
enum {
	OPEN_STEP_ATOM_PACKETS = 4
};

void batch_init(struct batch *batch, bool portable)
{
	address_forms_init(&batch->forms);
	for (size_t count = 0; count <= MAX_STEP_ATOM_PACKETS; count++)
		batch->atom_masks[count] = BIT(8 * count) - 1;
	batch->use_avx2 = !portable && processor_has_avx2() && processor_has_fast_bmi2();
}

/* As address_sent(). */
typedef uint64_t unpack_function(const struct address_forms *forms, size_t form, uint64_t payload);

/* The size of a cycle count that changes no state, whatever it holds. 0 for any other packet. */
static ALWAYS_INLINE size_t cycle_count_size(const uint8_t *bytes, uint32_t mode)
{
	uint8_t header = bytes[0];

	if (header >= ETM_CYCLES_F3 && header < ETM_DATA_SYNC)
		return 1;
	if (header == ETM_CYCLES_F2)
		return 2;
	if (header != ETM_CYCLES_F1 || mode & STEP_CYCLES_COMMIT ||
	    bytes[1] & bytes[2] & VARINT_MORE)
		return 0;
	return bytes[1] & VARINT_MORE ? 3 : 2;
}

/* How far parsing has got. */
struct scribe {
	struct memo_hash hash;
	const uint32_t *slots;
	size_t at;
	struct parsed_step *step;  /* the next to fill in */
	struct parsed_step **open; /* likewise, in the list of open steps */
	uint64_t start;
	uint64_t *history; /* past the newest address */
};

static ALWAYS_INLINE void add_step(struct scribe *scribe, uint64_t atoms, uint64_t flags,
				   uint64_t end)
{
	size_t slot = memo_slot(scribe->hash, scribe->start, atoms, end);

	__builtin_prefetch(scribe->slots + slot);
	scribe->step->atoms = atoms | flags;
	scribe->step->end = scribe->start = end;
	scribe->step->slot = (uint32_t)slot;
	scribe->step++->at = (uint32_t)scribe->at;
}

static ALWAYS_INLINE void add_open_step(struct scribe *scribe, uint64_t atoms)
{
	*scribe->open++ = scribe->step;
	add_step(scribe, atoms, STEP_OPEN, 0);
}

/* Takes atoms that no address follows, and a cycle count after them. Returns how many bytes. */
static ALWAYS_INLINE size_t parse_rest(const struct batch *batch, struct scribe *scribe)
{
	const uint8_t *bytes = batch->bytes + scribe->at;
	size_t count = batch->plan.atom_packets[scribe->at];

	if (count)
		add_open_step(scribe, load_le64(bytes) & batch->atom_masks[count]);
	return count + cycle_count_size(bytes + count, batch->mode);
}

/* The hot loop. */
static ALWAYS_INLINE void parse(struct batch *restrict batch, size_t at, unpack_function *unpack)
{
	const struct address_forms *forms = &batch->forms;
	const uint8_t *bytes = batch->bytes;
	struct scribe scribe = { .hash = batch->hash,
				 .slots = batch->memo->slots,
				 .at = at,
				 .step = batch_first(batch),
				 .open = batch->open,
				 .start = batch->steps[0].end,
				 .history = batch->history + ETM_ADDRESS_HISTORY };

	for (size_t size;; scribe.at += size) {
		size = batch->plan.sizes[scribe.at];
		if (UNLIKELY(size > MAX_STEP_SIZE)) {
			if (size == RUN_TOO_LONG) {
				size = OPEN_STEP_ATOM_PACKETS;
				add_open_step(&scribe,
					      load_le64(bytes + scribe.at) & (BIT(8 * size) - 1));
				continue;
			}
			size = scribe.at < batch->size ? parse_rest(batch, &scribe) : 0;
			if (size)
				continue;
			break;
		}

		size_t packets = batch->plan.atom_packets[scribe.at];
		size_t form = batch->plan.forms[scribe.at + packets];
		uint64_t atoms = load_le64(bytes + scribe.at) & batch->atom_masks[packets];
		uint64_t address = unpack(forms, form, load_le64(bytes + scribe.at + packets + 1)) |
				   forms->thumb[form] |
				   (scribe.history[forms->entry[form]] & forms->kept[form]);

		*scribe.history++ = address;
		add_step(&scribe, atoms, 0, address);
	}
	batch->open_count = (size_t)(scribe.open - batch->open);
	batch->end = scribe.step;
	*batch->end = (struct parsed_step){ .at = (uint32_t)scribe.at };
}

#ifdef __x86_64__
BMI2 static ALWAYS_INLINE uint64_t unpack_bmi2(const struct address_forms *forms, size_t form,
					       uint64_t payload)
{
	return _pdep_u64(_pext_u64(payload, forms->payload[form]), forms->sent[form]);
}

BMI2 static NEVER_INLINE void parse_bmi2(struct batch *batch, size_t at)
{
	parse(batch, at, unpack_bmi2);
}
#endif

static NEVER_INLINE void parse_portable(struct batch *batch, size_t at)
{
	parse(batch, at, address_sent);
}

void batch_plan(struct batch *batch, const uint8_t *bytes, size_t size)
{
	batch->bytes = bytes;
	batch->size = size;
	CHOOSE_X86(batch->use_avx2, plan_avx2, plan_portable)(&batch->plan, bytes, size);
	/* With no step at the end or just past it, the loop need not look for the end. */
	memset(batch->plan.sizes + size, NOT_AN_ADDRESS, MAX_STEP_SIZE);
}

static ALWAYS_INLINE void guess_end(const struct memo *memo, struct memo_hash hash,
				    struct parsed_step *open)
{
	const struct step *kept = memo_step_in(memo, open->slot);

	if (UNLIKELY(kept->start != open[-1].end))
		kept = memo_step_in(memo, memo_partner(open->slot));
	parsed_step_link(open, kept, hash);
}

/*
 * Only the memo knows where an open step ends, so the next step's slot must wait for it. Two runs
 * of atoms are taken side by side, so that their waits overlap.
 */
static ALWAYS_INLINE void guess_ends(struct batch *restrict batch)
{
	const struct memo memo = *batch->memo;
	const struct memo_hash hash = batch->hash;
	const size_t count = batch->open_count;
	size_t half = (count + 1) / 2;

	while (half < count && batch->open[half] == batch->open[half - 1] + 1)
		half++;
	for (size_t i = 0; i < half; i++) {
		guess_end(&memo, hash, batch->open[i]);
		if (half + i < count)
			guess_end(&memo, hash, batch->open[half + i]);
	}
}

void batch_parse(struct batch *batch, const struct memo *memo, const struct stance *stance,
		 size_t at)
{
	address_forms_set_state(&batch->forms, stance->mode & STEP_AARCH64);
	for (size_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		batch->history[ETM_ADDRESS_HISTORY - 1 - i] = stance->history[i];
	batch->memo = memo;
	batch->hash = memo_hash_of(memo, stance->mode);
	batch->mode = stance->mode;
	batch->steps[0].end = stance->position;
	CHOOSE_X86(batch->use_avx2, parse_bmi2, parse_portable)(batch, at);
	batch_first(batch)->atoms |= FIELD_PREP(STEP_AFTER_BRANCH, stance->after_branch);
	guess_ends(batch);
}

void parsed_step_relink(struct parsed_step *open, const struct step *kept, struct memo_hash hash)
{
	struct parsed_step *next = open + 1;

	open->atoms &= ~STEP_ENDS_AFTER_BRANCH;
	next->atoms &= ~STEP_AFTER_BRANCH;
	parsed_step_link(open, kept, hash);
	/* The next may have a guess for an end by now. */
	next->slot = (uint32_t)memo_slot_of_any(hash, open->end, next->atoms, next->end);
}

void batch_stance(const struct batch *batch, const struct parsed_step *step, struct stance *stance)
{
	size_t open = batch->open_count;

	while (open && batch->open[open - 1] >= step)
		open--;

	size_t addresses = (size_t)(step - batch->steps) - 1 - open;

	stance->position = step[-1].end;
	stance->after_branch = (uint32_t)FIELD_GET(STEP_AFTER_BRANCH, step->atoms);
	for (size_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		stance->history[i] = batch->history[addresses + ETM_ADDRESS_HISTORY - 1 - i];
}
