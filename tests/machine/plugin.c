/* Logs every block of a whole machine. QEMU must run its CPUs in turn, on one thread. */
#include "record/plugin/qemu.h"
#include "tests/machine/block_log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const void *qemu_plugin_insn_data(const struct qemu_instruction *instruction);
void qemu_plugin_outs(const char *text);

int qemu_plugin_version = 1;

static FILE *log_file;
static bool is_logging;

static void on_block(unsigned vcpu, void *data)
{
	struct logged_block *block = data;

	block->cpu = (uint16_t)vcpu;
	if (is_logging && fwrite(block, sizeof(*block), 1, log_file) != 1)
		abort();
	if (block->last_opcode != MARKER_OPCODE)
		return;
	is_logging = !is_logging;
	if (is_logging)
		qemu_plugin_outs(MARKER_LINE);
	else if (fflush(log_file))
		abort();
}

static void on_translation(uint64_t plugin, struct qemu_block *translated)
{
	size_t count = qemu_plugin_tb_n_insns(translated);
	struct logged_block *block = calloc(1, sizeof(*block));

	(void)plugin;
	if (!block)
		abort();
	block->address = qemu_plugin_tb_vaddr(translated);
	block->instructions = (uint16_t)count;
	memcpy(&block->last_opcode,
	       qemu_plugin_insn_data(qemu_plugin_tb_get_insn(translated, count - 1)),
	       sizeof(block->last_opcode));
	qemu_plugin_register_vcpu_tb_exec_cb(translated, on_block, QEMU_NO_REGISTERS, block);
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc, char **argv)
{
	(void)info;
	(void)argc;
	(void)argv;
	log_file = fopen("blocks", "wb");
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	return !log_file;
}
