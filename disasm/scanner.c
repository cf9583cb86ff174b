#include "disasm/scanner.h"

#include "disasm/isa/engine.h"
#include "disasm/isa/isa.h"
#include "disasm/it_block.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Where Capstone is told that code lies, so that no target wraps round. */
#define NOMINAL_ADDRESS 0x40000000

struct scanner {
	enum tw_walker walker;
	struct engine engine;
};

struct instruction {
	const uint8_t *bytes;
	uint32_t word; /* as struct encoding wants it */
	uint8_t size;  /* 0 if it is not all there */
};

struct scanner *scanner_new(enum tw_walker walker)
{
	struct scanner *scanner = calloc(1, sizeof(*scanner));

	if (scanner)
		scanner->walker = walker;
	return scanner;
}

void scanner_free(struct scanner *scanner)
{
	if (scanner)
		engine_close(&scanner->engine);
	free(scanner);
}

static struct instruction fetch(enum tw_isa isa, const uint8_t *bytes, size_t left)
{
	uint8_t size = isa == TW_ISA_T32 && left >= 2 ? t32_size(bytes) : 4;
	uint32_t word;

	if (size > left)
		return (struct instruction){ 0 };
	if (isa == TW_ISA_T32)
		word = (uint32_t)load_le16(bytes) << 16 | (size == 4 ? load_le16(bytes + 2) : 0);
	else
		word = load_le32(bytes);
	return (struct instruction){ bytes, word, size };
}

static enum tw_status decode(struct scanner *scanner, enum tw_isa isa,
			     const struct instruction *instruction, uint64_t address,
			     struct meaning *meaning)
{
	const struct encoding *encoding = encoding_beyond_capstone(isa, instruction->word);
	const cs_insn *insn;

	if (encoding) {
		*meaning = encoding_meaning(encoding, instruction->word);
		return TW_OK;
	}
	TRY(engine_decode(&scanner->engine, (enum dialect)isa, OUTSIDE_IT_BLOCK, instruction->bytes,
			  instruction->size, NOMINAL_ADDRESS + address % 4, &insn));
	if (!insn)
		*meaning = (struct meaning){ 0 };
	else
		*meaning = isa == TW_ISA_A64 ? a64_meaning(insn) : aarch32_meaning(insn, isa);
	return TW_OK;
}

/* The fast walker's short cut for the commonest A32 and T32. False if the word is none of those. */
static bool decode_by_mask(enum tw_isa isa, uint32_t word, struct meaning *meaning)
{
	*meaning = (struct meaning){ 0 };
	if (isa == TW_ISA_T32)
		return !t32_may_be_waypoint(word);
	if (!a32_is_plain_branch(word))
		return !a32_may_be_waypoint(word);
	*meaning = a32_plain_branch_meaning(word);
	return true;
}

/* Makes the instruction the stretch's waypoint, if it is one. */
static bool end_at(struct stretch *stretch, struct meaning meaning,
		   const struct scan_request *request)
{
	if (meaning.waypoint == TW_WAYPOINT_NONE ||
	    (meaning.waypoint == TW_WAYPOINT_WAIT &&
	     !(request->optional_waypoints & WAITS_ARE_WAYPOINTS)) ||
	    (meaning.waypoint == TW_WAYPOINT_BARRIER &&
	     !(request->optional_waypoints & BARRIERS_ARE_WAYPOINTS)))
		return false;
	stretch->waypoint = meaning.waypoint;
	stretch->branch_flags = meaning.branch_flags;
	stretch->displacement = meaning.displacement;
	return true;
}

static void scan_by_mask(const struct scan_request *request, uint32_t limit,
			 struct stretch *stretch)
{
	const uint8_t *code = request->code + request->start;
	size_t words = MIN((request->size - request->start) / 4, (limit + 3) / 4);
	size_t taken = 0;

	while (taken < words) {
		uint32_t word = load_le32(code + 4 * taken++);

		if (a64_may_be_waypoint(word) &&
		    end_at(stretch, a64_meaning_by_mask(word), request))
			break;
	}
	stretch->instructions = (uint32_t)taken;
	stretch->size = (uint32_t)taken * 4;
	stretch->last_size = taken ? 4 : 0;
}

static enum tw_status scan_by_capstone(struct scanner *scanner, const struct scan_request *request,
				       uint32_t limit, struct stretch *stretch)
{
	bool t32 = request->isa == TW_ISA_T32;
	unsigned it_left = t32 ? it_left_at(request->code, request->start) : 0;

	while (stretch->size < limit) {
		size_t at = request->start + stretch->size;
		struct instruction next =
			fetch(request->isa, request->code + at, request->size - at);
		struct meaning meaning;

		if (!next.size)
			break;
		if (scanner->walker != TW_WALKER_FAST ||
		    !decode_by_mask(request->isa, next.word, &meaning))
			TRY(decode(scanner, request->isa, &next, request->address + stretch->size,
				   &meaning));
		stretch->size += next.size;
		stretch->instructions++;
		stretch->last_size = next.size;
		if (it_left && is_branch(meaning.waypoint))
			meaning.branch_flags |= TW_BRANCH_CONDITIONAL;
		if (end_at(stretch, meaning, request))
			break;
		if (t32 && it_length(next.bytes))
			it_left = it_length(next.bytes);
		else if (it_left)
			it_left--;
	}
	return TW_OK;
}

enum tw_status scanner_scan(struct scanner *scanner, const struct scan_request *request,
			    struct stretch *stretch)
{
	/* The last instruction may reach past the limit, and the size must still fit. */
	uint32_t limit = MIN(request->limit, UINT32_MAX - 3);

	*stretch = (struct stretch){ 0 };
	if (request->start >= request->size)
		return TW_OK;
	if (request->isa != TW_ISA_A64 || scanner->walker == TW_WALKER_CAPSTONE)
		return scan_by_capstone(scanner, request, limit, stretch);
	scan_by_mask(request, limit, stretch);
	return TW_OK;
}

/* Every dialect has the same waypoints, but each can print instructions that the others cannot. */
static enum tw_status decode_in_any_dialect(struct scanner *scanner, enum tw_isa isa,
					    uint8_t it_state, const struct instruction *instruction,
					    uint64_t address, const cs_insn **insn)
{
	static const struct {
		enum tw_isa isa;
		enum dialect dialect;
	} order[] = {
		{ TW_ISA_A64, DIALECT_A64 },	{ TW_ISA_A32, DIALECT_A32_V8 },
		{ TW_ISA_A32, DIALECT_A32 },	{ TW_ISA_T32, DIALECT_T32_M },
		{ TW_ISA_T32, DIALECT_T32_V8 }, { TW_ISA_T32, DIALECT_T32 },
	};

	*insn = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(order) && !*insn; i++)
		if (order[i].isa == isa)
			TRY(engine_decode(&scanner->engine, order[i].dialect, it_state,
					  instruction->bytes, instruction->size, address, insn));
	return TW_OK;
}

enum tw_status scanner_text(struct scanner *scanner, enum tw_isa isa, uint8_t it_state,
			    const uint8_t *code, size_t size, uint64_t address,
			    struct instruction_text *text)
{
	struct instruction instruction = fetch(isa, code, size);
	const struct encoding *encoding = encoding_beyond_capstone(isa, instruction.word);
	const cs_insn *insn;

	text->size = instruction.size;
	text->text[0] = '\0';
	if (!instruction.size)
		return TW_OK;
	if (encoding && encoding->syntax) {
		encoding_text(encoding, instruction.word, it_state, address, text->text,
			      sizeof(text->text));
		return TW_OK;
	}
	TRY(decode_in_any_dialect(scanner, isa, it_state, &instruction, address, &insn));
	if (insn)
		snprintf(text->text, sizeof(text->text), "%s%s%s", insn->mnemonic,
			 insn->op_str[0] ? " " : "", insn->op_str);
	else
		snprintf(text->text, sizeof(text->text), ".inst 0x%0*" PRIx32, 2 * instruction.size,
			 instruction.word >> (32 - 8 * instruction.size));
	return TW_OK;
}
