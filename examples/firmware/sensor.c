/* A Cortex-M3 averages the readings that an interrupt brings, until a batch has no valid one. */
#include <stdint.h>

/* NOLINTNEXTLINE(performance-no-int-to-ptr): these are the core's registers. */
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define NVIC_ISER	  REGISTER(0xe000e100)
#define NVIC_STIR	  REGISTER(0xe000ef00)
#define SCB_CCR		  REGISTER(0xe000ed14)
#define CCR_DIV_0_TRP	  (1 << 4)

enum {
	BATCH_SIZE = 8,
	LAST_GOOD_READING = 80,
	ALARM_LEVEL = 1000,
};

static volatile uint32_t readings[BATCH_SIZE], taken, level;

static void sensor_interrupt(void)
{
	taken++;
	readings[taken % BATCH_SIZE] = taken <= LAST_GOOD_READING ? 100 + taken * 37 % 50 : 0;
}

static void read_batch(void)
{
	for (int i = 0; i < BATCH_SIZE; i++) {
		NVIC_STIR = 0;
		__asm__ volatile("dsb; isb" : : : "memory");
	}
}

static uint32_t average(void)
{
	uint32_t sum = 0, valid = 0;

	for (int i = 0; i < BATCH_SIZE; i++) {
		sum += readings[i];
		valid += readings[i] != 0;
	}
	return sum / valid;
}

static void raise_alarm(void)
{
	level = ALARM_LEVEL;
}

static void reset(void)
{
	SCB_CCR |= CCR_DIV_0_TRP;
	NVIC_ISER = 1;
	for (;;) {
		read_batch();
		level = average();
		if (level > ALARM_LEVEL)
			raise_alarm();
	}
}

/* Semihosting's SYS_EXIT stops the emulator. */
static void hard_fault(void)
{
	__asm__ volatile("movs r0, #0x18; ldr r1, =0x20026; bkpt 0xab" : : : "r0", "r1");
}

__attribute__((section(".vectors"), used)) static const struct {
	uint32_t stack;
	void (*handlers[16])(void); /* by the exception's number, from 1 */
} vectors = { 0x20001000, { [0] = reset, [2] = hard_fault, [15] = sensor_interrupt } };
