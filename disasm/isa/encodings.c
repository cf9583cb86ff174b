/* The waypoints that are known by their bits. */
#include "disasm/isa/isa.h"

/* The displacements of A64's direct branches. */
#define A64_IMM26 GENMASK(25, 0)
#define A64_IMM19 GENMASK(23, 5)
#define A64_IMM14 GENMASK(18, 5)

#define A64_IMM9	GENMASK(13, 5)
#define T32_LOOP_IMMH	GENMASK(10, 1)
#define T32_LOOP_IMML	BIT(11)
#define T32_PC_IS_AHEAD 4

/* The middle columns: waypoint, flags and target. */
#define ORDINARY	 TW_WAYPOINT_NONE, 0, TARGET_NONE
#define STAYS(waypoint)	 TW_WAYPOINT_##waypoint, 0, TARGET_NONE
#define JUMP(field)	 TW_WAYPOINT_DIRECT, 0, TARGET_##field
#define JUMP_IF(field)	 TW_WAYPOINT_DIRECT, TW_BRANCH_CONDITIONAL, TARGET_##field
#define CALL(field)	 TW_WAYPOINT_DIRECT, TW_BRANCH_CALL, TARGET_##field
#define INDIRECT	 TW_WAYPOINT_INDIRECT, 0, TARGET_NONE
#define INDIRECT_CALL	 TW_WAYPOINT_INDIRECT, TW_BRANCH_CALL, TARGET_NONE
#define RETURN		 TW_WAYPOINT_INDIRECT, TW_BRANCH_RETURN, TARGET_NONE
#define EXCEPTION_RETURN TW_WAYPOINT_INDIRECT, TW_BRANCH_EXCEPTION_RETURN, TARGET_NONE

/* Armv8.0, commonest first. Capstone knows these; the rows are the fast walker's short cut. */
static const struct encoding a64_plain[] = {
	{ 0xff000010, 0x54000000, JUMP_IF(A64_IMM19), NULL }, /* B.cond, AL and NV too */
	{ 0xfc000000, 0x94000000, CALL(A64_IMM26), NULL },    /* BL */
	{ 0xfc000000, 0x14000000, JUMP(A64_IMM26), NULL },    /* B */
	{ 0x7e000000, 0x34000000, JUMP_IF(A64_IMM19), NULL }, /* CBZ, CBNZ */
	{ 0xfffffc1f, 0xd65f0000, RETURN, NULL },	      /* RET */
	{ 0x7e000000, 0x36000000, JUMP_IF(A64_IMM14), NULL }, /* TBZ, TBNZ */
	{ 0xffffffdf, 0xd503205f, STAYS(WAIT), NULL },	      /* WFE, WFI */
	{ 0xfffff01f, 0xd503201f, ORDINARY, NULL },	      /* NOP, BTI and the other hints */
	{ 0xfffffc1f, 0xd63f0000, INDIRECT_CALL, NULL },      /* BLR */
	{ 0xfffffc1f, 0xd61f0000, INDIRECT, NULL },	      /* BR */
	{ 0xfffff0ff, 0xd50330df, STAYS(ISB), NULL },	      /* ISB */
	{ 0xffffffff, 0xd69f03e0, EXCEPTION_RETURN, NULL },   /* ERET */
};

static const struct encoding a64_beyond[] = {
	{ 0xfffffbff, 0xd65f0bff, RETURN, "reta{k10}" },
	{ 0xfffffbe0, 0xd65f0be0, RETURN, "reta{k10}sppcr {x0}" },
	{ 0xffc0001f, 0x5500001f, RETURN, "reta{k21}sppc {m5}" },
	{ 0xfffff800, 0xd71f0800, INDIRECT, "bra{k10} {x5}, {p0}" },
	{ 0xfffff800, 0xd73f0800, INDIRECT_CALL, "blra{k10} {x5}, {p0}" },
	{ 0xfffff81f, 0xd61f081f, INDIRECT, "bra{k10}z {x5}" },
	{ 0xfffff81f, 0xd63f081f, INDIRECT_CALL, "blra{k10}z {x5}" },
	{ 0xfffffbff, 0xd69f0bff, EXCEPTION_RETURN, "ereta{k10}" },
	{ 0xffffffff, 0xd6ff03e0, EXCEPTION_RETURN, "texit" },
	{ 0xffffffff, 0xd6ff07e0, EXCEPTION_RETURN, "texit nb" },
	{ 0xff000010, 0x54000010, JUMP_IF(A64_IMM19), "bc.{c0} {t}" },
	{ 0x7f00c000, 0x74000000, JUMP_IF(A64_IMM9), "cb{g21} {s0}, {s16}, {t}" },
	{ 0xff00c000, 0x74008000, JUMP_IF(A64_IMM9), "cbb{g21} {s0}, {s16}, {t}" },
	{ 0xff00c000, 0x7400c000, JUMP_IF(A64_IMM9), "cbh{g21} {s0}, {s16}, {t}" },
	{ 0x7f004000, 0x75000000, JUMP_IF(A64_IMM9), "cb{l21} {s0}, {i15}, {t}" },
	{ 0xffffffe0, 0xd5031000, STAYS(WAIT), "wfet {x0}" },
	{ 0xffffffe0, 0xd5031020, STAYS(WAIT), "wfit {x0}" },
	{ 0xffffffe0, 0xd5233060, STAYS(TSTART), "tstart {x0}" },
};

static const struct encoding a32_beyond[] = {
	{ 0xff000000, 0xfe000000, ORDINARY, NULL },	  /* MCR2, which the next mask would take */
	{ 0x0fff0fff, 0x0e070f95, STAYS(ISB), NULL },	  /* MCR p15, 0, Rt, c7, c5, 4 */
	{ 0x0fff0fdf, 0x0e070f9a, STAYS(BARRIER), NULL }, /* MCR p15, 0, Rt, c7, c10, 4 or 5 */
	{ 0xfff000e0, 0xf5700040, STAYS(BARRIER), NULL }, /* DSB, DMB */
	{ 0xff000000, 0xf3000000, ORDINARY, NULL },	  /* vector arithmetic, likewise */
	{ 0x0ffffffe, 0x0320f002, STAYS(WAIT), NULL },	  /* WFE, WFI: mere hints to Capstone 5 */
};

static const struct encoding t32_beyond[] = {
	{ 0xffff0000, 0x47740000, RETURN, "bxns lr" },
	{ 0xff870000, 0x47040000, INDIRECT, "bxns {r19}" },
	{ 0xff870000, 0x47840000, INDIRECT_CALL, "blxns {r19}" },
	{ 0xfff00ff0, 0xfb500f10, INDIRECT, "bxaut {r12}, {r16}, {r0}" },
	{ 0xffff0000, 0xe89f0000, ORDINARY, "clrm {{L0}}" }, /* reads as an LDM from the PC */
	{ 0xfff0d000, 0xf3d08000, EXCEPTION_RETURN, NULL },  /* SUBS PC, LR; ERET */
	{ 0xffff0fff, 0xee070f95, STAYS(ISB), NULL },	     /* MCR p15, 0, Rt, c7, c5, 4 */
	{ 0xffff0fdf, 0xee070f9a, STAYS(BARRIER), NULL },    /* MCR p15, 0, Rt, c7, c10, 4 or 5 */
	{ 0xffffffe0, 0xf3bf8f40, STAYS(BARRIER), NULL },    /* DSB, DMB */
	{ 0xffef0000, 0xbf200000, STAYS(WAIT), NULL },	     /* WFE, WFI */
	{ 0xfffffffe, 0xf3af8002, STAYS(WAIT), NULL },	     /* WFE.W, WFI.W */
	/* Armv8.1-M puts its loops where BLX immediate has bit 0 set. */
	{ 0xfffff001, 0xf00fc001, JUMP_IF(T32_LOOP_START), "le lr, {t}" },
	{ 0xfffff001, 0xf01fc001, JUMP_IF(T32_LOOP_START), "letp lr, {t}" },
	{ 0xfffff001, 0xf02fc001, JUMP_IF(T32_LOOP_START), "le {t}" },
	{ 0xfff0f001, 0xf040c001, JUMP_IF(T32_LOOP_END), "wls lr, {r16}, {t}" },
	{ 0xffc0f001, 0xf000c001, JUMP_IF(T32_LOOP_END), "wlstp.{e20} lr, {r16}, {t}" },
	{ 0xf800d001, 0xf000c001, ORDINARY, ".inst {w}" }, /* DLS, LCTP and the branch futures */
};

static ALWAYS_INLINE const struct encoding *find(const struct encoding *rows, size_t count,
						 uint32_t word)
{
	for (size_t i = 0; i < count; i++)
		if ((word & rows[i].mask) == rows[i].value)
			return &rows[i];
	return NULL;
}

const struct encoding *encoding_beyond_capstone(enum tw_isa isa, uint32_t word)
{
	if (isa == TW_ISA_A64)
		return find(a64_beyond, ARRAY_SIZE(a64_beyond), word);
	if (isa == TW_ISA_A32)
		return find(a32_beyond, ARRAY_SIZE(a32_beyond), word);
	return find(t32_beyond, ARRAY_SIZE(t32_beyond), word);
}

static ALWAYS_INLINE int32_t a64_offset(uint64_t field, uint32_t word)
{
	unsigned bits = (unsigned)__builtin_popcountll(field);

	return (int32_t)sign_extend(FIELD_GET(field, word), bits) * 4;
}

static int32_t t32_loop_size(uint32_t word)
{
	return (int32_t)(FIELD_GET(T32_LOOP_IMMH, word) << 2 | FIELD_GET(T32_LOOP_IMML, word) << 1);
}

static ALWAYS_INLINE int32_t displacement(enum target_field field, uint32_t word)
{
	switch (field) {
	case TARGET_A64_IMM26:
		return a64_offset(A64_IMM26, word);
	case TARGET_A64_IMM19:
		return a64_offset(A64_IMM19, word);
	case TARGET_A64_IMM14:
		return a64_offset(A64_IMM14, word);
	case TARGET_A64_IMM9:
		return a64_offset(A64_IMM9, word);
	case TARGET_T32_LOOP_START:
		return T32_PC_IS_AHEAD - t32_loop_size(word);
	case TARGET_T32_LOOP_END:
		return T32_PC_IS_AHEAD + t32_loop_size(word);
	case TARGET_NONE:
		break;
	}
	return 0;
}

struct meaning encoding_meaning(const struct encoding *encoding, uint32_t word)
{
	return (struct meaning){ .displacement = displacement(encoding->target, word),
				 .waypoint = encoding->waypoint,
				 .branch_flags = encoding->branch_flags };
}

struct meaning a64_meaning_by_mask(uint32_t word)
{
	const struct encoding *encoding = find(a64_plain, ARRAY_SIZE(a64_plain), word);

	if (!encoding)
		encoding = encoding_beyond_capstone(TW_ISA_A64, word);
	return encoding ? encoding_meaning(encoding, word) : (struct meaning){ 0 };
}

struct meaning a32_plain_branch_meaning(uint32_t word)
{
	const int32_t pc_is_ahead = 8;

	return (struct meaning){
		.displacement = pc_is_ahead + (int32_t)sign_extend(word, 24) * 4,
		.waypoint = TW_WAYPOINT_DIRECT,
		.branch_flags = (uint8_t)(FIELD_PREP(TW_BRANCH_CALL, FIELD_GET(BIT(24), word)) |
					  FIELD_PREP(TW_BRANCH_CONDITIONAL,
						     FIELD_GET(A32_CONDITION, word) != A32_ALWAYS)),
	};
}
