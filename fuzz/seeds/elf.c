/* Small ELF files of each sort that is loaded in a way of its own, made by LLVM's tools. */
#include "fuzz/seeds/seeds.h"
#include "tests/support/toolchain.h"

#define PACKED "-z max-page-size=4 -z norelro --build-id "

static const char a64[] = ".globl _text, _ZN2ns1fIiEEvT_\n.type _ZN2ns1fIiEEvT_, %function\n"
			  "_text: cbz x0, 1f\nbl _ZN2ns1fIiEEvT_\n1: ret\n"
			  "_ZN2ns1fIiEEvT_: nop\nb.ne _text\nbl outside\nret\n"
			  ".size _ZN2ns1fIiEEvT_, 16\n.weak outside\n";

static const char a32[] = ".globl _text, thumb\n.weak outside\n.type _text, %function\n"
			  "_text: bl outside\nb _text\n.word 1\n"
			  ".thumb\n.thumb_func\nthumb: bl thumb\nb.w outside\nbx lr\n";

static const char cortex_m[] = ".cpu cortex-m33\n.eabi_attribute 67, \"2.09\"\n.globl _text\n"
			       ".thumb_func\n_text: nop\nbx lr\n";

static const struct sort {
	const char *name;
	const char *target;
	const char *flags; /* NULL: it is not linked */
	const char *source;
} sorts[] = {
	{ "vmlinux", "aarch64 -dwarf-version=5", PACKED "-e _text", a64 },
	{ "library.so", "aarch64", PACKED "-shared", a64 },
	{ "big", "aarch64_be", PACKED "-e _text --compress-debug-sections=zlib", a64 },
	{ "module.ko", "aarch64", NULL, a64 },
	{ "arm.ko", "armv7a-eabi", NULL, a32 },
	{ "be32", "armebv7a-eabi", PACKED "-e _text", a32 },
	{ "be32-stripped", "armebv7a-eabi", PACKED "-e _text -s", a32 },
	{ "firmware", "thumbv8m.main-eabi", PACKED "-e _text", cortex_m },
};

static void save_file(const char *path, const char *beside)
{
	struct bytes seed = bytes_of_file(path);

	if (beside)
		put_scratch_file(&seed, beside);
	save_seed("elf", &seed);
}

static void make_image_seeds(void)
{
	static const char *const names[] = { "firmware.hex", "firmware.srec", "firmware.bin",
					     "library.so" };

	run_in_scratch("llvm-objcopy-19 -O ihex firmware firmware.hex; "
		       "llvm-objcopy-19 -O srec firmware firmware.srec; "
		       "llvm-objcopy-19 -O binary firmware firmware.bin");
	FOR_ROWS(name, names) {
		struct bytes seed = bytes_of_file(scratch_path(*name));

		save_seed("image", &seed);
	}
}

void make_elf_seeds(void)
{
	FOR_ROWS(sort, sorts)
		save_file(build_elf(sort->name, sort->target, sort->flags, sort->source), NULL);
	save_file(SOURCE_DIR "/examples/capture/primes", NULL);

	run_in_scratch("llvm-objcopy-19 --only-keep-debug vmlinux vmlinux.debug; "
		       "llvm-objcopy-19 -S --add-gnu-debuglink=vmlinux.debug vmlinux stripped; "
		       "llvm-objcopy-19 --strip-sections vmlinux bare; "
		       "touch -t 202001010000 library.so; zip -qX0 app.apk library.so");
	save_file(scratch_path("stripped"), "vmlinux.debug");
	save_file(scratch_path("bare"), NULL);
	save_file(scratch_path("app.apk"), NULL);
	make_image_seeds();
}
