/* Snapshots of one core with a buffer in each format, and of two cores that share little. */
#include "fuzz/seeds/seeds.h"

#include <inttypes.h>
#include <stdio.h>

PRINTF_LIKE(3) static void put_ini(struct bytes *seed, const char *name, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	put_file(seed, name, text, strlen(text));
}

static void put_first_core(struct bytes *seed, const struct scenario *scenario)
{
	const struct tw_registers *registers = &scenario->cpus[0].unit.registers;
	const struct random_code *code = &scenario->images[IMAGE_FIRST_PROCESS];

	put_ini(seed, "cpu0.ini",
		"[device]\nname=cpu_0\nclass=core\ntype=%s\n[regs]\nPC(size:64)=0\n"
		"[dump]\nfile=code.bin\naddress=%#" PRIx64 "\n"
		"[dump.2]\nfile=\"code.bin\"\naddress=0x1000\noffset=4\nlength=8\nspace=EL2\n",
		scenario->plan.m_profile ? "Cortex-M33" : "Cortex-A53", code->address);
	put_ini(seed, "sub/etm0.ini",
		"[device]\nname=ETM_0\nclass=trace_source\ntype=%s\nlocation=address:0x80\n[regs]\n"
		"TRCCONFIGR(0x004)=%#x\nTRCTRACEIDR(id:0x10)=%#x\nTRCIDR0=%#x\nTRCIDR1=%#x\n"
		"TRCIDR2=%#x\nTRCIDR8=%u\n",
		scenario->plan.protocol == TW_PROTOCOL_ETE ? "ETE" : "ETM4.5",
		registers->trcconfigr, registers->trctraceidr, registers->trcidr0,
		registers->trcidr1, registers->trcidr2, registers->trcidr8);

	put_file(seed, "code.bin", code->bytes.items, MIN(code->bytes.count, 128));
}

static void put_one_buffer(struct bytes *seed, const char *format)
{
	put_ini(seed, "trace.ini",
		"[trace_buffers]\nbuffers=b0\n[b0]\nname=ETB\nfile=trace.bin\nformat=%s\n"
		"[core_trace_sources]\ncpu_0=ETM_0\n",
		format);
}

static void put_second_core(struct bytes *seed, const char *format)
{
	put_ini(seed, "trace.ini",
		"[trace_buffers]\nbuffers=b0,b1\n[b0]\nname=ETB\nfile=trace.bin\nformat=%s\n"
		"[b1]\nname=TRBE\nfile=trace.bin, code.bin ; joined\n"
		"[source_buffers]\nETM_0(stream:0)=ETB\nETE_1=TRBE,ETB\nSTM=ETB\n"
		"[core_trace_sources]\ncpu_0=@address:0x80\ncpu_1=ETE_1\n",
		format);
	put_ini(seed, "cpu1.ini",
		"\xef\xbb\xbf[device]\r\nname=cpu_1\r\nclass=core\r\ntype=ARMv8-A\r\n"
		"[dump]\r\nfile=trace.bin\r\naddress=0x1000\r\n");
	put_ini(seed, "ete1.ini",
		"[device]\nname=ETE_1\nclass=trace_source\ntype=ETE\n[regs]\nTRCCONFIGR=1\n"
		"TRCTRACEIDR=2\nTRCIDR0=0\nTRCIDR2=0x1088\nTRCDEVARCH=0x47705a13\n");
	put_ini(seed, "stm.ini",
		"[device]\nname=STM\nclass=trace_source\ntype=STM\n[regs]\nSTMTCSR=0x200000\n");
}

static void make_seed(enum tw_framing framing, const char *format, bool two_cores)
{
	struct scenario_plan plan = small_plan(3 * framing + two_cores);
	struct scenario scenario;
	struct bytes seed = { 0 }, trace = { 0 };

	plan.cpus = 1;
	plan.steps = 20;
	plan.framing = framing;
	scenario_make(&scenario, &plan);
	put_string(&seed, "[snapshot]\nversion=1.0\n[trace]\nmetadata=trace.ini\n"
			  "[device_list]\nd0=cpu0.ini\nd1=sub\\etm0.ini\n");
	if (two_cores)
		put_string(&seed, "d2=cpu1.ini\nd3=ete1.ini\nd4=stm.ini\n");
	(two_cores ? put_second_core : put_one_buffer)(&seed, format);
	put_first_core(&seed, &scenario);
	if (framing == TW_FRAMING_NONE)
		bytes_put(&trace, scenario.cpus[0].trace.items, scenario.cpus[0].trace.count);
	else
		trace = scenario_frames(&scenario);
	put_file(&seed, "trace.bin", trace.items, trace.count);
	save_seed("snapshot", &seed);
	ARRAY_FREE(&trace);
	scenario_free(&scenario);
}

void make_snapshot_seeds(void)
{
	for (int two_cores = 0; two_cores <= 1; two_cores++) {
		make_seed(TW_FRAMING_NONE, "source_data", two_cores);
		make_seed(TW_FRAMING_MEMORY, "coresight", two_cores);
		make_seed(TW_FRAMING_TPIU, "dstream_coresight", two_cores);
	}
}
