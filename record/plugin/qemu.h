/*
 * The part of QEMU's plugin interface that we use, which is the same from version 1 to 6. Debian
 * ships no header for it.
 */
#ifndef RECORD_PLUGIN_QEMU_H
#define RECORD_PLUGIN_QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QEMU_EXPORT __attribute__((visibility("default")))

struct qemu_info;
struct qemu_block;
struct qemu_instruction;

enum qemu_callback_flags {
	QEMU_NO_REGISTERS
};

enum qemu_access_kinds {
	QEMU_LOADS_AND_STORES = 3
};

typedef void qemu_translated(uint64_t plugin, struct qemu_block *block);
typedef void qemu_executing(unsigned vcpu, void *data);
typedef void qemu_accessed(unsigned vcpu, uint32_t info, uint64_t address, void *data);
typedef void qemu_syscall(uint64_t plugin, unsigned vcpu, int64_t number, uint64_t a0, uint64_t a1,
			  uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6,
			  uint64_t a7);
typedef void qemu_syscall_return(uint64_t plugin, unsigned vcpu, int64_t number, int64_t result);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, qemu_translated *callback);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, qemu_syscall *callback);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, qemu_syscall_return *callback);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block, qemu_executing *callback,
					  enum qemu_callback_flags flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_instruction *instruction,
					    qemu_executing *callback,
					    enum qemu_callback_flags flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_instruction *instruction, qemu_accessed *callback,
				      enum qemu_callback_flags flags, enum qemu_access_kinds kinds,
				      void *data);

/* Only on a thread of the guest. The caller owns it. */
const char *qemu_plugin_path_to_binary(void);
bool qemu_plugin_mem_is_store(uint32_t info);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_block *block);
size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
const uint8_t *qemu_plugin_insn_haddr(const struct qemu_instruction *instruction);

/* What QEMU looks for in a plugin. */
QEMU_EXPORT extern int qemu_plugin_version;
QEMU_EXPORT int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc,
				    char **argv);

#endif
