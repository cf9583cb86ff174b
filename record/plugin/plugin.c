/* The QEMU plugin: reports each block that the guest runs, each system call, and maybe each access.
 */
#include "record/plugin/handlers.h"
#include "record/plugin/qemu.h"
#include "record/plugin/regions.h"
#include "record/plugin/watchdog.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* All that a block's callback is given. Blocks have at most 512 instructions. */
#define BLOCK_ADDRESS GENMASK(53, 0)
#define BLOCK_COUNT   GENMASK(63, 54)

/* And an access's: the instruction, and how many follow it in its block. */
#define ACCESS_OPCODE	 GENMASK(31, 0)
#define ACCESS_FOLLOWING GENMASK(47, 32)

/* Of an A64 opcode: the classes of data processing, which cannot fault. */
#define A64_IMMEDIATE_MASK  GENMASK(28, 26)
#define A64_IMMEDIATE_CLASS BIT(28)
#define A64_REGISTER_CLASS  (BIT(27) | BIT(25)) /* floating point and SIMD too */

enum {
	BLOCKS_BETWEEN_TIMES = 256,
	GUEST_PR_SET_NAME = 15,
	GUEST_MAP_FIXED = 0x10,
	GUEST_MREMAP_FIXED = 2,
};

struct plugin_thread {
	struct sender sender;
	struct regions_sent regions;
	uint32_t *not_begun; /* in the slot, or else spare */
	uint32_t spare;
	uint32_t blocks_to_time;
	bool forking;
};

int qemu_plugin_version;

static struct channel *channel;
static _Atomic uintptr_t guest_base; /* what QEMU adds to a guest address */
static bool has_watchdog;	     /* in this process */
static _Thread_local struct plugin_thread self __attribute__((tls_model("initial-exec")));

/* QEMU reads the version after it has loaded us. From 9.0 on it refuses 1, and before that 2. */
__attribute__((constructor)) static void choose_version(void)
{
	qemu_plugin_version = dlsym(RTLD_DEFAULT, "qemu_plugin_num_vcpus") ? 2 : 1;
}

static void send_time(void)
{
	send_report(&self.sender, (struct plugin_report){ monotonic_time(), .kind = REPORT_TIME });
	self.blocks_to_time = BLOCKS_BETWEEN_TIMES;
}

static NEVER_INLINE void catch_up(void)
{
	if (!self.not_begun) {
		/* Without it, a thread could wait for ever on a recorder that was killed. */
		has_watchdog = has_watchdog || watchdog_start(channel);
		if (has_watchdog)
			sender_open(&self.sender, channel);
		else
			channel->untraced_threads++;
		self.not_begun = self.sender.slot ? &self.sender.slot->not_begun : &self.spare;
	}
	regions_send(&self.sender, &self.regions);
}

static void on_block(unsigned vcpu, void *data)
{
	uint64_t address = FIELD_GET(BLOCK_ADDRESS, (uintptr_t)data);
	uint16_t count = (uint16_t)FIELD_GET(BLOCK_COUNT, (uintptr_t)data);
	uintptr_t last = guest_base + address + (uint64_t)(count - 1) * A64_SIZE;

	(void)vcpu;
	if (UNLIKELY(self.regions.generation != regions_generation))
		catch_up();
	if (UNLIKELY(channel->stopped))
		return;
	if (UNLIKELY(*self.not_begun))
		send_report(&self.sender,
			    (struct plugin_report){ .kind = REPORT_UNFINISHED,
						    .count = (uint16_t)*self.not_begun });
	if (UNLIKELY(!self.blocks_to_time--))
		send_time();
	if (!sender_has_room(&self.sender))
		return;
	*self.not_begun = count - 1U;
	send_report(
		&self.sender,
		(struct plugin_report){
			.kind = handlers_may_be_entered(address) ? REPORT_HANDLER_BLOCK
								 : REPORT_BLOCK,
			.value = address,
			.count = count,
			/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the guest's memory. */
			.word = load_le32((const uint8_t *)last),
		});
}

/* If the instruction faults, nothing of ours runs afterwards, so its place is left beforehand. */
static void on_instruction(unsigned vcpu, void *data)
{
	(void)vcpu;
	*self.not_begun = (uint32_t)(uintptr_t)data;
}

static void on_access(unsigned vcpu, uint32_t info, uint64_t address, void *data)
{
	(void)vcpu;
	send_report(&self.sender,
		    (struct plugin_report){
			    .kind = qemu_plugin_mem_is_store(info) ? REPORT_STORE : REPORT_LOAD,
			    .value = address,
			    .word = (uint32_t)FIELD_GET(ACCESS_OPCODE, (uintptr_t)data),
			    .count = (uint16_t)FIELD_GET(ACCESS_FOLLOWING, (uintptr_t)data) });
}

static bool can_fault(uint32_t opcode)
{
	return (opcode & A64_IMMEDIATE_MASK) != A64_IMMEDIATE_CLASS &&
	       (opcode & A64_REGISTER_CLASS) != A64_REGISTER_CLASS;
}

static void *as_data(uint64_t value)
{
	return (void *)(uintptr_t)value; /* NOLINT(performance-no-int-to-ptr): it is never read. */
}

static void watch_accesses(struct qemu_block *block, const uint8_t *code, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t opcode = load_le32(code + i * A64_SIZE);

		if (can_fault(opcode))
			qemu_plugin_register_vcpu_mem_cb(
				qemu_plugin_tb_get_insn(block, i), on_access, QEMU_NO_REGISTERS,
				QEMU_LOADS_AND_STORES,
				as_data(opcode | FIELD_PREP(ACCESS_FOLLOWING, count - 1 - i)));
	}
}

static void on_translation(uint64_t plugin, struct qemu_block *block)
{
	uint64_t address = qemu_plugin_tb_vaddr(block);
	size_t count = qemu_plugin_tb_n_insns(block);
	const uint8_t *code =
		count ? qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0)) : NULL;

	(void)plugin;
	if (!code || address % A64_SIZE || channel->stopped)
		return;
	guest_base = (uintptr_t)code - address;
	regions_cover(address, code, count * A64_SIZE);
	qemu_plugin_register_vcpu_tb_exec_cb(
		block, on_block, QEMU_NO_REGISTERS,
		as_data(FIELD_PREP(BLOCK_ADDRESS, address) | FIELD_PREP(BLOCK_COUNT, count)));
	for (size_t i = 1; i < count; i++)
		if (i == count - 1 || can_fault(load_le32(code + i * A64_SIZE)))
			qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(block, i),
							       on_instruction, QEMU_NO_REGISTERS,
							       as_data(count - 1 - i));
	if (channel->wants_accesses)
		watch_accesses(block, code, count);
}

/* Reads as much as is there: a system call's pointer may be bad. */
static size_t read_guest(uint64_t address, void *data, size_t size)
{
	int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	ssize_t got = memory < 0 ? 0 : pread(memory, data, size, (off_t)(guest_base + address));

	if (memory >= 0)
		close(memory);
	return (size_t)MAX(got, 0);
}

static void note_handler(uint64_t number, uint64_t address)
{
	uint8_t action[2 * sizeof(uint64_t)]; /* the handler and the flags */

	if (address && read_guest(address, action, sizeof(action)) == sizeof(action))
		handlers_install(number, load_le64(action), load_le64(action + sizeof(uint64_t)));
}

static void send_string(uint64_t address)
{
	char text[PATH_MAX];

	send_data(&self.sender, text, strnlen(text, read_guest(address, text, sizeof(text))));
}

static void on_syscall(uint64_t plugin, unsigned vcpu, int64_t number, uint64_t a0, uint64_t a1,
		       uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7)
{
	(void)plugin, (void)vcpu, (void)a5, (void)a6, (void)a7;
	if (channel->stopped)
		return;
	send_time();
	self.blocks_to_time = 0;
	if (number == GUEST_EXECVE || number == GUEST_EXECVEAT)
		send_string(number == GUEST_EXECVE ? a0 : a1);
	if (number == GUEST_PRCTL && a0 == GUEST_PR_SET_NAME)
		send_string(a1);
	send_report(&self.sender,
		    (struct plugin_report){ .kind = REPORT_SYSCALL, .word = (uint32_t)number });
	if (number == GUEST_RT_SIGACTION)
		note_handler(a0, a1);
	if (number == GUEST_MUNMAP || number == GUEST_MREMAP ||
	    (number == GUEST_MMAP && a3 & GUEST_MAP_FIXED))
		regions_remove(channel, a0, a1);
	if (number == GUEST_MREMAP && a3 & GUEST_MREMAP_FIXED)
		regions_remove(channel, a4, a2);
}

static void note_fork(void)
{
	self.forking = true;
}

/* The parent counts a new process, since the program may end before that has claimed a slot. */
static void on_syscall_return(uint64_t plugin, unsigned vcpu, int64_t number, int64_t result)
{
	(void)plugin, (void)vcpu, (void)number;
	if (self.forking && result > 0)
		channel->forks++;
	self.forking = false;
}

/* The child of a fork is a new thread, which claims its own slot at its first block. */
static void forget_thread(void)
{
	self = (struct plugin_thread){ 0 };
	has_watchdog = false;
}

static bool map_channel(const char *argument)
{
	struct stat status;
	int fd;

	if (sscanf(argument, "fd=%d", &fd) != 1 || fstat(fd, &status) ||
	    status.st_size != sizeof(*channel))
		return false;
	channel = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return channel != MAP_FAILED && channel->version == CHANNEL_VERSION &&
	       madvise(channel, sizeof(*channel), MADV_DONTDUMP) == 0;
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc, char **argv)
{
	(void)info;
	if (argc == 1 && !strcmp(argv[0], PLUGIN_PROBE))
		_exit(PLUGIN_PROBE_STATUS);
	if (argc != 1 || !map_channel(argv[0]) || !regions_init() ||
	    pthread_atfork(NULL, note_fork, forget_thread))
		return -1;
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	qemu_plugin_register_vcpu_syscall_cb(plugin, on_syscall);
	qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_syscall_return);
	return 0;
}
