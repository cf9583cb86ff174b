/* What the scanner makes of single instructions, against an assembler's encodings. */
#include "disasm/scanner.h"
#include "tests/support/assemble.h"
#include "tests/support/test.h"

#include <stdio.h>

/* Each row is assembled into a slot of this size. In T32, #n is n bytes from the address + 4. */
#define SLOT 16

#define NONE		  TW_WAYPOINT_NONE, 0, 0
#define STAYS(waypoint)	  TW_WAYPOINT_##waypoint, 0, 0
#define DIRECT(flags, to) TW_WAYPOINT_DIRECT, flags, to
#define INDIRECT(flags)	  TW_WAYPOINT_INDIRECT, flags, 0

enum {
	IF = TW_BRANCH_CONDITIONAL,
	CALL = TW_BRANCH_CALL,
	RET = TW_BRANCH_RETURN,
	ERET = TW_BRANCH_EXCEPTION_RETURN,
	SWAP = TW_BRANCH_EXCHANGE,
};

/* The last instruction of the source is the one meant. Any before it are not waypoints. */
struct row {
	const char *source;
	enum tw_waypoint waypoint;
	unsigned flags;
	int32_t displacement;
	const char *text; /* of the first instruction, as if at 0x1000; NULL: not checked */
};

/* The words given as .inst are newer than LLVM 19. */
static const struct row a64_rows[] = {
	{ "b .+8", DIRECT(0, 8), "b #0x1008" },
	{ "b .+0x7fffffc", DIRECT(0, 0x7fffffc) },
	{ "b .-0x8000000", DIRECT(0, -0x8000000) },
	{ "bl .-4", DIRECT(CALL, -4) },
	{ "b.eq .+0xffffc", DIRECT(IF, 0xffffc) },
	{ "b.le .-0x100000", DIRECT(IF, -0x100000) },
	{ "b.al .+8", DIRECT(IF, 8) },
	{ "b.nv .+8", DIRECT(IF, 8) },
	{ "bc.eq .-12", DIRECT(IF, -12), "bc.eq #0xff4" },
	{ "cbz w0, .+0xffffc", DIRECT(IF, 0xffffc) },
	{ "cbnz x30, .-0x100000", DIRECT(IF, -0x100000) },
	{ "tbz w1, #3, .+0x7ffc", DIRECT(IF, 0x7ffc) },
	{ "tbnz x1, #63, .-0x8000", DIRECT(IF, -0x8000) },
	{ ".inst 0xf4021fe1", DIRECT(IF, 0x3fc), "cbgt x1, x2, #0x13fc" },
	{ ".inst 0x74c2a001", DIRECT(IF, -0x400), "cbbeq w1, w2, #0xc00" },
	{ ".inst 0x7462c041", DIRECT(IF, 8), "cbhhs w1, w2, #0x1008" },
	{ ".inst 0x753fbfe3", DIRECT(IF, -4), "cblt w3, #63, #0xffc" },
	{ "br x17", INDIRECT(0), "br x17" },
	{ "blr x3", INDIRECT(CALL) },
	{ "ret", INDIRECT(RET), "ret" },
	{ "ret x1", INDIRECT(RET) },
	{ "eret", INDIRECT(ERET) },
	{ "braa x1, x2", INDIRECT(0), "braa x1, x2" },
	{ "brab x1, sp", INDIRECT(0), "brab x1, sp" },
	{ "blraa x30, x0", INDIRECT(CALL), "blraa x30, x0" },
	{ "blrab x1, x2", INDIRECT(CALL) },
	{ "braaz x1", INDIRECT(0), "braaz x1" },
	{ "brabz xzr", INDIRECT(0), "brabz xzr" },
	{ "blraaz x1", INDIRECT(CALL) },
	{ "blrabz x9", INDIRECT(CALL), "blrabz x9" },
	{ "retaa", INDIRECT(RET), "retaa" },
	{ "retab", INDIRECT(RET), "retab" },
	{ "retaasppc .-8", INDIRECT(RET), "retaasppc #0xff8" },
	{ "retabsppc .", INDIRECT(RET), "retabsppc #0x1000" },
	{ ".inst 0xd65f0be2", INDIRECT(RET), "retaasppcr x2" },
	{ ".inst 0xd65f0fe3", INDIRECT(RET), "retabsppcr x3" },
	{ "eretaa", INDIRECT(ERET), "eretaa" },
	{ "eretab", INDIRECT(ERET), "eretab" },
	{ ".inst 0xd6ff03e0", INDIRECT(ERET), "texit" },
	{ ".inst 0xd6ff07e0", INDIRECT(ERET), "texit nb" },
	{ "isb", STAYS(ISB) },
	{ "isb #3", STAYS(ISB) },
	{ "wfe", STAYS(WAIT) },
	{ "wfi", STAYS(WAIT) },
	{ "wfet x1", STAYS(WAIT), "wfet x1" },
	{ "wfit x30", STAYS(WAIT), "wfit x30" },
	{ "tstart x5", STAYS(TSTART), "tstart x5" },
	{ "nop; yield; sev; sevl", NONE, "nop" },
	{ "bti c; paciasp; autiasp; xpaclri", NONE },
	{ "svc #0; hvc #0; smc #0; brk #0", NONE },
	{ "hlt #0; udf #0; drps; dcps1", NONE },
	{ "dmb ish; dsb sy; sb; clrex", NONE },
	{ "tcommit; tcancel #0; ttest x0; trcit x0", NONE },
	{ "ldr x0, [x1, #8]; ldadd x0, x1, [x2]; ptrue p0.b; irg x0, x1", NONE,
	  "ldr x0, [x1, #8]" },
	{ "mrs x0, tpidr_el0; msr daifset, #2; adr x30, .; csel x0, x1, x2, eq", NONE },
	{ ".inst 0xffffffff", NONE, ".inst 0xffffffff" },
};

static const struct row a32_rows[] = {
	{ "b .+8", DIRECT(0, 8), "b #0x1008" },
	{ "b .+0x2000004", DIRECT(0, 0x2000004) },
	{ "bne .-0x1fffff8", DIRECT(IF, -0x1fffff8) },
	{ "bl #-16", DIRECT(CALL, -8) },
	{ "blgt #16", DIRECT(CALL | IF, 24) },
	{ "blx #16", DIRECT(CALL | SWAP, 24) },
	{ "blx #-18", DIRECT(CALL | SWAP, -10) },
	{ "bx lr", INDIRECT(RET) },
	{ "bxeq lr", INDIRECT(RET | IF) },
	{ "bx r3", INDIRECT(0) },
	{ "bxj r3", INDIRECT(0) },
	{ "blx r3", INDIRECT(CALL) },
	{ "blxlt lr", INDIRECT(CALL | IF) },
	{ "pop {r4, pc}", INDIRECT(RET) },
	{ "popne {r0-r12, lr, pc}", INDIRECT(RET | IF) },
	{ "pop {pc}", INDIRECT(RET) },
	{ "ldm sp!, {pc}", INDIRECT(RET) },
	{ "ldm sp, {r4, pc}", INDIRECT(0) },
	{ "ldm r0!, {r4, pc}", INDIRECT(0) },
	{ "ldmda r0, {pc}", INDIRECT(0) },
	{ "ldmdb r11, {r11, sp, pc}", INDIRECT(0) },
	{ "ldmib r0, {r1, pc}", INDIRECT(0) },
	{ "ldm sp!, {r0-r3, pc}^", INDIRECT(ERET) },
	{ "ldmdb r0, {r0-pc}^", INDIRECT(ERET) },
	{ "ldr pc, [sp], #8", INDIRECT(RET) },
	{ "ldr pc, [sp], #-8", INDIRECT(0) },
	{ "ldr pc, [sp, #8]", INDIRECT(0) },
	{ "ldr pc, [r12, #8]!", INDIRECT(0) },
	{ "ldr pc, [pc, #-4]", INDIRECT(0) },
	{ "ldrls pc, [pc, r0, lsl #2]", INDIRECT(IF) },
	{ "mov pc, lr", INDIRECT(RET) },
	{ "moveq pc, lr", INDIRECT(RET | IF) },
	{ "mov pc, r0", INDIRECT(0) },
	{ "mov pc, #0x8000", INDIRECT(0) },
	{ "mvn pc, #0xf000", INDIRECT(0) },
	{ "lsl pc, lr, #2", INDIRECT(0) },
	{ "lsr pc, r0, #2", INDIRECT(0) },
	{ "asr pc, r0, #2", INDIRECT(0) },
	{ "ror pc, r0, #2", INDIRECT(0) },
	{ "rrx pc, r0", INDIRECT(0) },
	{ "addls pc, pc, r0, lsl #2", INDIRECT(IF) },
	{ "add pc, pc, #8", INDIRECT(0) },
	{ "sub pc, r0, #63", INDIRECT(0) },
	{ "adc pc, r0, r1", INDIRECT(0) },
	{ "and pc, r0, r1", INDIRECT(0) },
	{ "bic pc, r0, #3", INDIRECT(0) },
	{ "eor pc, r0, r1", INDIRECT(0) },
	{ "orr pc, r0, r1", INDIRECT(0) },
	{ "rsb pc, r0, r1", INDIRECT(0) },
	{ "rsc pc, r0, r1", INDIRECT(0) },
	{ "sbc pc, r0, r1", INDIRECT(0) },
	{ "movs pc, lr", INDIRECT(ERET) },
	{ "subs pc, lr, #4", INDIRECT(ERET) },
	{ "eret", INDIRECT(ERET), "eret" },
	{ "eretne", INDIRECT(ERET | IF) },
	{ "rfeia sp!", INDIRECT(ERET) },
	{ "rfeib r0", INDIRECT(ERET) },
	{ "rfeda r0", INDIRECT(ERET) },
	{ "rfedb r0!", INDIRECT(ERET) },
	{ "isb", STAYS(ISB) },
	{ "mcr p15, 0, r3, c7, c5, 4", STAYS(ISB) },
	{ "wfe", STAYS(WAIT) },
	{ "wfine", STAYS(WAIT) },
	{ "mcr2 p15, 0, r3, c7, c5, 4", NONE },
	{ "mcr p15, 0, r3, c7, c10, 4", STAYS(BARRIER) },
	{ "dmb", STAYS(BARRIER) },
	{ "nop; yield; sev", NONE },
	{ "msr cpsr_c, r0; msr cpsr_f, #0xf0000000; mrs r0, cpsr; cps #19", NONE },
	{ "stl r0, [r1]; strex r0, r1, [r2]; pld [r0]; pli [r0]", NONE, "stl r0, [r1]" },
	{ "cmp pc, #0; tst pc, r0; str pc, [r0]; push {r4, pc}", NONE },
	{ "mov lr, pc; add r0, pc, r0; ldr r0, [pc]; pop {r4, lr}", NONE },
	{ "ldm pc, {r0}; ldm r0, {r1, lr}^; vmrs APSR_nzcv, fpscr; mrc p14, 0, APSR_nzcv, c0, c1, 0",
	  NONE },
	{ "svc #0; hvc #0; smc #0; udf #0", NONE },
};

static const struct row t32_rows[] = {
	{ "b.n #2046", DIRECT(0, 2050) },
	{ "b.n #-2048", DIRECT(0, -2044) },
	{ "beq.n #254", DIRECT(IF, 258) },
	{ "ble.n #-256", DIRECT(IF, -252) },
	{ "cbz r0, #126", DIRECT(IF, 130), "cbz r0, #0x1082" },
	{ "cbnz r7, #2", DIRECT(IF, 6) },
	{ "bne.w #0x40000", DIRECT(IF, 0x40004) },
	{ "bne.w #0x80000", DIRECT(IF, 0x80004) },
	{ "bgt.w #-0x100000", DIRECT(IF, -0xffffc) },
	{ "b.w #0x400000", DIRECT(0, 0x400004) },
	{ "b.w #-0x1000000", DIRECT(0, -0xfffffc) },
	{ "bl #0x800000", DIRECT(CALL, 0x800004) },
	{ "nop; bl #-8", DIRECT(CALL, -4) },
	{ "blx #16", DIRECT(CALL | SWAP, 20) },
	{ "nop; blx #16", DIRECT(CALL | SWAP, 18) },
	{ "nop; blx #-16", DIRECT(CALL | SWAP, -14) },
	{ "bx lr", INDIRECT(RET), "bx lr" },
	{ "bx r3", INDIRECT(0) },
	{ "bx pc", INDIRECT(0) },
	{ "bxj r3", INDIRECT(0) },
	{ "blx r3", INDIRECT(CALL) },
	{ "pop {pc}", INDIRECT(RET) },
	{ "pop {r4-r7, pc}", INDIRECT(RET) },
	{ "pop.w {r4-r11, pc}", INDIRECT(RET) },
	{ "mov pc, lr", INDIRECT(RET) },
	{ "mov pc, r3", INDIRECT(0) },
	{ "add pc, r3", INDIRECT(0) },
	{ "add pc, sp, pc", INDIRECT(0) },
	{ "tbb [pc, r0]", INDIRECT(0) },
	{ "tbh [r1, r0, lsl #1]", INDIRECT(0) },
	{ "ldm r0, {r1, pc}", INDIRECT(0) },
	{ "ldmdb r0!, {r1, pc}", INDIRECT(0) },
	{ "ldr.w pc, [r0, #0x800]", INDIRECT(0) },
	{ "ldr.w pc, [pc, #-8]", INDIRECT(0) },
	{ "ldr pc, [sp], #4", INDIRECT(RET) },
	{ "ldr pc, [sp], #-4", INDIRECT(0) },
	{ "ldr pc, [r0, #-4]!", INDIRECT(0) },
	{ "ldr pc, [r0, r1, lsl #2]", INDIRECT(0) },
	{ "subs pc, lr, #4", INDIRECT(ERET) },
	{ "eret", INDIRECT(ERET) },
	{ "rfeia sp!", INDIRECT(ERET) },
	{ "rfedb r0", INDIRECT(ERET) },
	{ "isb", STAYS(ISB) },
	{ "mcr p15, 0, r3, c7, c5, 4", STAYS(ISB) },
	{ "wfe", STAYS(WAIT) },
	{ "wfi", STAYS(WAIT) },
	{ "wfe.w", STAYS(WAIT) },
	{ "wfi.w", STAYS(WAIT) },
	{ "it eq; bxeq lr", INDIRECT(RET | IF), "it eq" },
	{ "it ne; bne.n #4", DIRECT(IF, 8) },
	{ "it ne; blne #8", DIRECT(CALL | IF, 12) },
	{ "ite eq; moveq r0, r1; popne {r4, pc}", INDIRECT(RET | IF) },
	{ "itttt eq; moveq.w r0, #1; moveq.w r1, #1; moveq.w r2, #1; bxeq lr", INDIRECT(RET | IF) },
	{ "it eq; moveq r0, r1; bx lr", INDIRECT(RET) },
	{ "ittt eq; moveq r0, r1; moveq.w r0, #1; moveq r0, r1; b.n .", DIRECT(0, 0) },
	{ "svc #0; udf #0; bkpt #0; udf.w #0; smc #0", NONE },
	{ "nop; yield; sev; nop.w", NONE },
	{ "dsb", STAYS(BARRIER) },
	{ "mrs r0, cpsr; msr cpsr_c, r0; cpsid i; hvc #0", NONE },
	{ "pld [r0]; pli [r0, #-4]; pld [r0, r1]; cmp.w r0, #1", NONE },
	{ "mov r0, pc; add r0, pc; pop {r4}; push {lr}; pop.w {r4, lr}", NONE },
	{ "ldr r0, [pc, #4]; tst.w r0, r1; mul r0, r1, r2; strex r0, r1, [r2]", NONE },
	{ ".inst.w 0xffffffff", NONE, ".inst 0xffffffff" },
	{ ".inst.n 0xb700", NONE, ".inst 0xb700" },
};

static const struct row m_profile_rows[] = {
	{ "bxns lr", INDIRECT(RET), "bxns lr" },
	{ "bxns r3", INDIRECT(0), "bxns r3" },
	{ "blxns r12", INDIRECT(CALL), "blxns r12" },
	{ "it eq; bxnseq lr", INDIRECT(RET | IF) },
	{ "bxaut r12, lr, sp", INDIRECT(0), "bxaut r12, lr, sp" },
	{ "le lr, #-4094", DIRECT(IF, -4090) },
	{ "le lr, #-6", DIRECT(IF, -2), "le lr, #0xffe" },
	{ "le #-8", DIRECT(IF, -4), "le #0xffc" },
	{ "letp lr, #-16", DIRECT(IF, -12), "letp lr, #0xff4" },
	{ "wls lr, r2, #4094", DIRECT(IF, 4098), "wls lr, r2, #0x2002" },
	{ "wlstp.8 lr, r2, #2", DIRECT(IF, 6), "wlstp.8 lr, r2, #0x1006" },
	{ "wlstp.32 lr, r0, #8", DIRECT(IF, 12), "wlstp.32 lr, r0, #0x100c" },
	{ "clrm {r0, r1, lr, apsr}; clrm {r2, r3}", NONE, "clrm {r0, r1, lr, apsr}" },
	{ "dls lr, r0; dlstp.16 lr, r0; lctp", NONE, ".inst 0xf040e001" },
	{ "bf #4, #8; bfx #4, lr; bfl #4, #8; bflx #4, r0", NONE },
	{ "sg; tt r0, r1; pacbti r12, lr, sp; aut r12, lr, sp", NONE },
	{ "bti; autg r0, r1, r2; pacg r0, r1, r2", NONE },
	{ "sqshl r0, #1; uqrshl r0, r1; csel r0, r1, r2, eq", NONE },
	{ "vpst; vaddt.i32 q0, q0, q0", NONE },
	{ "mrs r0, primask", NONE, "mrs r0, primask" },
};

static void check_row(struct scanner *scanner, enum tw_isa isa, const struct row *row,
		      const uint8_t *code)
{
	struct scan_request request = { .code = code,
					.size = 2 * SLOT,
					.limit = SLOT,
					.isa = isa,
					.optional_waypoints = UINT8_MAX };
	uint32_t instructions = 1;
	struct instruction_text text;
	struct stretch got;

	for (const char *at = row->source; *at; at++)
		instructions += *at == ';';
	REQUIRE_OK(scanner_scan(scanner, &request, &got));
	REQUIRE(got.waypoint == row->waypoint && got.branch_flags == row->flags &&
			got.displacement == row->displacement,
		"%s: waypoint %d, flags %#x, displacement %d", row->source, got.waypoint,
		got.branch_flags, got.displacement);
	REQUIRE(row->waypoint ? got.instructions == instructions : got.size == SLOT,
		"%s: %u instructions in %u bytes", row->source, got.instructions, got.size);

	request.optional_waypoints = 0;
	REQUIRE_OK(scanner_scan(scanner, &request, &got));
	REQUIRE(got.waypoint ==
			(row->waypoint == TW_WAYPOINT_WAIT || row->waypoint == TW_WAYPOINT_BARRIER
				 ? 0
				 : row->waypoint),
		"%s: waypoint %d where waits are not traced", row->source, got.waypoint);

	REQUIRE_OK(scanner_text(scanner, isa, 0, code, SLOT, 0x1000, &text));
	REQUIRE(!row->text || !strcmp(text.text, row->text), "%s: shown as %s", row->source,
		text.text);
}

static void check_rows(enum assembly_target target, enum tw_isa isa, const struct row *rows,
		       size_t count)
{
	struct bytes code;
	char *source;
	size_t size;
	FILE *file = open_memstream(&source, &size);

	REQUIRE(file, "out of memory");
	fputs(isa == TW_ISA_T32 ? ".thumb\n" : "", file);
	for (size_t i = 0; i < count; i++)
		fprintf(file, "%s\n.org %zu\n", rows[i].source, (i + 1) * SLOT);
	fprintf(file, ".space %d\n", SLOT);
	REQUIRE_OK(fclose(file));
	code = assemble(target, source);
	for (enum tw_walker walker = TW_WALKER_FAST; walker <= TW_WALKER_CAPSTONE; walker++) {
		struct scanner *scanner = scanner_new(walker);

		for (size_t i = 0; i < count; i++)
			check_row(scanner, isa, &rows[i], code.items + i * SLOT);
		scanner_free(scanner);
	}
	ARRAY_FREE(&code);
	free(source);
}

TEST(a64)
{
	check_rows(ASSEMBLE_A64, TW_ISA_A64, a64_rows, ARRAY_SIZE(a64_rows));
}

TEST(a32)
{
	check_rows(ASSEMBLE_AARCH32, TW_ISA_A32, a32_rows, ARRAY_SIZE(a32_rows));
}

TEST(t32)
{
	check_rows(ASSEMBLE_AARCH32, TW_ISA_T32, t32_rows, ARRAY_SIZE(t32_rows));
}

TEST(m_profile)
{
	check_rows(ASSEMBLE_M_PROFILE, TW_ISA_T32, m_profile_rows, ARRAY_SIZE(m_profile_rows));
}

RUN_TESTS(cmocka_unit_test(a64), cmocka_unit_test(a32), cmocka_unit_test(t32),
	  cmocka_unit_test(m_profile))
