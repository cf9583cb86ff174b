#include "tests/support/assemble.h"

#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

static const char *const targets[] = {
	[ASSEMBLE_A64] = "-triple=aarch64 -mattr=+all",
	[ASSEMBLE_AARCH32] =
		"-triple=armv7a -mattr=+virtualization,+trustzone,+neon,+acquire-release",
	[ASSEMBLE_M_PROFILE] = "-triple=thumbv8.1m.main -mattr=+mve,+lob,+pacbti,+8msecext",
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
	scratch_file("assembled.s", source, strlen(source));
	run_in_scratch("llvm-mc-19 %s -filetype=obj --no-warn -o assembled.o assembled.s",
		       targets[target]);
	return scratch_path("assembled.o");
}

struct bytes assemble(enum assembly_target target, const char *source)
{
	return elf_section_bytes(assemble_object(target, source), ".text");
}
