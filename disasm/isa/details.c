/*
 * Waypoints from Capstone's detail structures. Its branch groups and its lists of written registers
 * have holes, so this goes by instruction and operands.
 */
#include "disasm/isa/isa.h"

#include <capstone.h>

#define A32_SETS_FLAGS BIT(20)

static struct meaning staying(enum tw_waypoint waypoint)
{
	return (struct meaning){ .waypoint = (uint8_t)waypoint };
}

static struct meaning indirect(unsigned flags)
{
	return (struct meaning){ .waypoint = TW_WAYPOINT_INDIRECT, .branch_flags = (uint8_t)flags };
}

static struct meaning direct(const cs_insn *insn, int64_t target, unsigned flags)
{
	return (struct meaning){ .displacement = (int32_t)((uint64_t)target - insn->address),
				 .waypoint = TW_WAYPOINT_DIRECT,
				 .branch_flags = (uint8_t)flags };
}

static struct meaning a64_direct(const cs_insn *insn, unsigned flags)
{
	const cs_arm64 *a64 = &insn->detail->arm64;

	return direct(insn, a64->operands[a64->op_count - 1].imm, flags);
}

struct meaning a64_meaning(const cs_insn *insn)
{
	switch (insn->id) {
	case ARM64_INS_B:
		return a64_direct(insn, insn->detail->arm64.cc == ARM64_CC_INVALID
						? 0
						: TW_BRANCH_CONDITIONAL);
	case ARM64_INS_BL:
		return a64_direct(insn, TW_BRANCH_CALL);
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		return a64_direct(insn, TW_BRANCH_CONDITIONAL);
	case ARM64_INS_BR:
		return indirect(0);
	case ARM64_INS_BLR:
		return indirect(TW_BRANCH_CALL);
	case ARM64_INS_RET:
		return indirect(TW_BRANCH_RETURN);
	case ARM64_INS_ERET:
		return indirect(TW_BRANCH_EXCEPTION_RETURN);
	case ARM64_INS_ISB:
		return staying(TW_WAYPOINT_ISB);
	case ARM64_INS_WFE:
	case ARM64_INS_WFI:
		return staying(TW_WAYPOINT_WAIT);
	default:
		return staying(TW_WAYPOINT_NONE);
	}
}

static bool operand_is(const cs_arm *arm, unsigned index, arm_reg reg)
{
	return index < arm->op_count && arm->operands[index].type == ARM_OP_REG &&
	       arm->operands[index].reg == (int)reg;
}

static struct meaning aarch32_direct(const cs_insn *insn, unsigned flags)
{
	const cs_arm *arm = &insn->detail->arm;

	return direct(insn, arm->operands[arm->op_count - 1].imm, flags);
}

/* LDM and POP, whose list begins at operand first and is sorted. */
static struct meaning load_multiple(const cs_arm *arm, unsigned first, bool pops)
{
	if (arm->op_count <= first || !operand_is(arm, arm->op_count - 1U, ARM_REG_PC))
		return staying(TW_WAYPOINT_NONE);
	if (arm->usermode)
		return indirect(TW_BRANCH_EXCEPTION_RETURN);
	return indirect(pops ? TW_BRANCH_RETURN : 0);
}

static struct meaning load(const cs_arm *arm)
{
	const cs_arm_op *base = &arm->operands[1], *step = &arm->operands[2];
	bool pops = arm->op_count == 3 && base->type == ARM_OP_MEM &&
		    base->mem.base == ARM_REG_SP && step->type == ARM_OP_IMM && step->imm >= 0 &&
		    !step->subtracted;

	if (!operand_is(arm, 0, ARM_REG_PC))
		return staying(TW_WAYPOINT_NONE);
	return indirect(pops ? TW_BRANCH_RETURN : 0);
}

static struct meaning data_processing(const cs_insn *insn, enum tw_isa isa)
{
	const cs_arm *arm = &insn->detail->arm;

	/* No wide T32 one writes the PC: Armv8.1-M gives those encodings to its long shifts. */
	if (!operand_is(arm, 0, ARM_REG_PC) || (isa == TW_ISA_T32 && insn->size == 4))
		return staying(TW_WAYPOINT_NONE);
	/* Capstone's update_flags is also set by reading the carry. */
	if (isa == TW_ISA_A32 && load_le32(insn->bytes) & A32_SETS_FLAGS)
		return indirect(TW_BRANCH_EXCEPTION_RETURN);
	if (insn->id == ARM_INS_MOV && operand_is(arm, 1, ARM_REG_LR))
		return indirect(TW_BRANCH_RETURN);
	return indirect(0);
}

static struct meaning aarch32_if_executed(const cs_insn *insn, enum tw_isa isa)
{
	const cs_arm *arm = &insn->detail->arm;

	switch (insn->id) {
	case ARM_INS_B:
		return aarch32_direct(insn, 0);
	case ARM_INS_BL:
		return aarch32_direct(insn, TW_BRANCH_CALL);
	case ARM_INS_CBZ:
	case ARM_INS_CBNZ:
		return aarch32_direct(insn, TW_BRANCH_CONDITIONAL);
	case ARM_INS_BLX:
		if (arm->operands[0].type == ARM_OP_REG)
			return indirect(TW_BRANCH_CALL);
		return aarch32_direct(insn, TW_BRANCH_CALL | TW_BRANCH_EXCHANGE);
	case ARM_INS_BX:
		return indirect(operand_is(arm, 0, ARM_REG_LR) ? TW_BRANCH_RETURN : 0);
	case ARM_INS_BXJ:
	case ARM_INS_TBB:
	case ARM_INS_TBH:
		return indirect(0);
	case ARM_INS_ERET:
	case ARM_INS_RFEDA:
	case ARM_INS_RFEDB:
	case ARM_INS_RFEIA:
	case ARM_INS_RFEIB:
		return indirect(TW_BRANCH_EXCEPTION_RETURN);
	case ARM_INS_POP:
		return load_multiple(arm, 0, true);
	case ARM_INS_LDM:
		return load_multiple(arm, 1, operand_is(arm, 0, ARM_REG_SP) && arm->writeback);
	case ARM_INS_LDMDA:
	case ARM_INS_LDMDB:
	case ARM_INS_LDMIB:
		return load_multiple(arm, 1, false);
	case ARM_INS_LDR:
	case ARM_INS_LDRT:
		return load(arm);
	case ARM_INS_ADC:
	case ARM_INS_ADD:
	case ARM_INS_ADR:
	case ARM_INS_AND:
	case ARM_INS_ASR:
	case ARM_INS_BIC:
	case ARM_INS_EOR:
	case ARM_INS_LSL:
	case ARM_INS_LSR:
	case ARM_INS_MOV:
	case ARM_INS_MVN:
	case ARM_INS_ORR:
	case ARM_INS_ROR:
	case ARM_INS_RRX:
	case ARM_INS_RSB:
	case ARM_INS_RSC:
	case ARM_INS_SBC:
	case ARM_INS_SUB:
#if CS_API_MAJOR >= 5
	case ARM_INS_MOVS:
	case ARM_INS_SUBS:
#endif
		return data_processing(insn, isa);
	case ARM_INS_ISB:
		return staying(TW_WAYPOINT_ISB);
	default:
		return staying(TW_WAYPOINT_NONE);
	}
}

struct meaning aarch32_meaning(const cs_insn *insn, enum tw_isa isa)
{
	struct meaning meaning = aarch32_if_executed(insn, isa);
	arm_cc condition = insn->detail->arm.cc;

	if (is_branch(meaning.waypoint) && condition != ARM_CC_AL && condition != ARM_CC_INVALID)
		meaning.branch_flags |= TW_BRANCH_CONDITIONAL;
	return meaning;
}
