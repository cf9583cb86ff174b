#include "tests/support/assemble.h"

#include "tests/support/test.h"

#include <fcntl.h>
#include <gelf.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
	const char *triple;
	const char *features;
} targets[] = {
	[ASSEMBLE_A64] = { "-triple=aarch64", "-mattr=+all" },
	[ASSEMBLE_AARCH32] = { "-triple=armv7a", "-mattr=+virtualization,+trustzone,+neon,"
						 "+acquire-release" },
	[ASSEMBLE_M_PROFILE] = { "-triple=thumbv8.1m.main", "-mattr=+mve,+lob,+pacbti,+8msecext" },
};

struct bytes elf_section_bytes(const char *path, const char *name)
{
	struct bytes bytes = { 0 };
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t names;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	REQUIRE(elf && !elf_getshdrstrndx(elf, &names), "cannot read %s", path);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Shdr header;

		if (data && gelf_getshdr(section, &header) &&
		    !strcmp(elf_strptr(elf, names, header.sh_name), name))
			bytes_put(&bytes, data->d_buf, data->d_size);
	}
	elf_end(elf);
	close(fd);
	REQUIRE(bytes.count && !bytes.failed, "%s has no %s", path, name);
	return bytes;
}

const char *assemble_object(enum assembly_target target, const char *source)
{
	const char *object = scratch_path("assembled.o");
	const char *arguments[] = { "llvm-mc-19",
				    targets[target].triple,
				    targets[target].features,
				    "-filetype=obj",
				    "--no-warn",
				    "-o",
				    object,
				    scratch_file("assembled.s", source, strlen(source)),
				    NULL };
	int status;
	pid_t child;

	REQUIRE(!posix_spawnp(&child, arguments[0], NULL, NULL, (char **)arguments, environ),
		"cannot run %s", arguments[0]);
	REQUIRE(waitpid(child, &status, 0) == child && !status, "%s refused the source",
		arguments[0]);
	return object;
}

struct bytes assemble(enum assembly_target target, const char *source)
{
	return elf_section_bytes(assemble_object(target, source), ".text");
}
