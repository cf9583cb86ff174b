/*
 * The QEMU plugin: reports each block that the guest runs, each system call, and maybe each access.
 */
#include "image/jitdump.h"
#include "record/plugin/exec.h"
#include "record/plugin/guest_memory.h"
#include "record/plugin/handlers.h"
#include "record/plugin/qemu.h"
#include "record/plugin/regions.h"
#include "record/plugin/watchdog.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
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
	bool maps_jitdump;
	bool is_marked; /* as by handlers_mark() */
};

int qemu_plugin_version;

static struct channel *channel;
static struct guest_process process;
static char program[PATH_MAX];
static bool has_watchdog; /* in this process */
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

static void note_program(void)
{
	const char *path = qemu_plugin_path_to_binary();

	snprintf(process.name, sizeof(process.name), "%s", basename(path));
	if (!realpath(path, program))
		snprintf(program, sizeof(program), "%s", path);
}

static NEVER_INLINE void catch_up(void)
{
	if (!self.not_begun) {
		/* Without it, a thread could wait for ever on a recorder that was killed. */
		has_watchdog = has_watchdog || watchdog_start(channel);
		if (has_watchdog)
			sender_open(&self.sender, channel, &process);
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
	const uint8_t *last = guest_pointer(address + (uint64_t)(count - 1) * A64_SIZE);
	bool may_be_signal = handlers_may_be_entered(address);

	(void)vcpu;
	if (UNLIKELY(self.regions.generation != regions_generation))
		catch_up();
	if (UNLIKELY(channel->stopped))
		return;
	if (UNLIKELY(*self.not_begun))
		send_report(&self.sender,
			    (struct plugin_report){ .kind = REPORT_UNFINISHED,
						    .count = (uint16_t)*self.not_begun });
	if (UNLIKELY(may_be_signal || !self.is_marked))
		handlers_mark();
	self.is_marked = true;
	if (UNLIKELY(!self.blocks_to_time--))
		send_time();
	if (!sender_has_room(&self.sender))
		return;
	*self.not_begun = count - 1U;
	send_report(&self.sender,
		    (struct plugin_report){
			    .kind = may_be_signal ? REPORT_HANDLER_BLOCK : REPORT_BLOCK,
			    .value = address,
			    .count = count,
			    .word = load_le32(last),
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
	if (!code || address % A64_SIZE)
		return;
	guest_base = (uintptr_t)code - address;
	if (!*program)
		note_program();
	if (channel->stopped)
		return;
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

static bool is_jitdump(int32_t fd)
{
	char link[sizeof("/proc/self/fd/-2147483648")], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && is_jitdump_path(path);
}

static void report_syscall(int64_t number, const uint64_t a[])
{
	send_time();
	self.blocks_to_time = 0;
	self.is_marked = false;
	self.maps_jitdump = number == GUEST_MMAP && a[2] & PROT_EXEC && is_jitdump((int32_t)a[4]);
	if (number == GUEST_EXECVE || number == GUEST_EXECVEAT)
		send_string(number == GUEST_EXECVE ? a[0] : a[1]);
	if (number == GUEST_PRCTL && a[0] == GUEST_PR_SET_NAME)
		send_string(a[1]);
	send_report(&self.sender,
		    (struct plugin_report){ .kind = REPORT_SYSCALL, .word = (uint32_t)number });
	if (number == GUEST_RT_SIGACTION)
		note_handler(a[0], a[1]);
	if (number == GUEST_MUNMAP || number == GUEST_MREMAP ||
	    (number == GUEST_MMAP && a[3] & GUEST_MAP_FIXED))
		regions_remove(channel, a[0], a[1]);
	if (number == GUEST_MREMAP && a[3] & GUEST_MREMAP_FIXED)
		regions_remove(channel, a[4], a[2]);
}

static void on_syscall(uint64_t plugin, unsigned vcpu, int64_t number, uint64_t a0, uint64_t a1,
		       uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7)
{
	(void)plugin, (void)vcpu, (void)a5, (void)a6, (void)a7;
	if (!channel->stopped)
		report_syscall(number, (const uint64_t[]){ a0, a1, a2, a3, a4 });
	/* Even once the recording is over, the program must run on as it would have. */
	if (number == GUEST_EXECVE)
		exec_follow(&channel->launcher, self.sender.slot, program,
			    (struct guest_exec){ AT_FDCWD, a0, a1, a2 });
	if (number == GUEST_EXECVEAT)
		exec_follow(&channel->launcher, self.sender.slot, program,
			    (struct guest_exec){ (int32_t)a0, a1, a2, a3 });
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
	/* No code runs from it, but its mapping is what tells a reader of the file. */
	if (self.maps_jitdump && result > 0)
		regions_cover((uint64_t)result, guest_pointer((uint64_t)result), 0);
	self.forking = self.maps_jitdump = false;
}

/* The child of a fork is a new thread, which claims its own slot at its first block. */
static void forget_thread(void)
{
	self = (struct plugin_thread){ 0 };
	has_watchdog = false;
	process.since = monotonic_time();
	process.is_forked = true;
}

/* False if the recorder has gone. Its ID may then be another process's, but not the inode. */
static bool map_channel(const char *path, uint64_t inode)
{
	struct stat status;

	if (stat(path, &status) || status.st_ino != inode || status.st_size != sizeof(*channel))
		return false;

	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return false;
	channel = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return channel != MAP_FAILED && channel->version == CHANNEL_VERSION &&
	       madvise(channel, sizeof(*channel), MADV_DONTDUMP) == 0;
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc, char **argv)
{
	char path[64];
	uint64_t inode;

	(void)info;
	if (argc == 1 && !strcmp(argv[0], PLUGIN_PROBE))
		_exit(PLUGIN_PROBE_STATUS);
	if (argc != 2 || sscanf(argv[0], "channel=%63s", path) != 1 ||
	    sscanf(argv[1], "inode=%" SCNu64, &inode) != 1)
		return -1;
	if (!map_channel(path, inode)) {
		fputs("tracewalk: a program runs untraced, as the recording has ended or is out of its reach\n",
		      stderr);
		return 0;
	}
	if (!regions_init() || pthread_atfork(NULL, note_fork, forget_thread))
		return -1;
	process.since = monotonic_time();
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	qemu_plugin_register_vcpu_syscall_cb(plugin, on_syscall);
	qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_syscall_return);
	return 0;
}
