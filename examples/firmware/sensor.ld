SECTIONS {
	.vectors 0 : { KEEP(*(.vectors)) }
	.text 0x100 : { *(.text*) }
	.bss 0x20000000 : { *(.bss*) }
	/DISCARD/ : { *(.ARM.exidx*) }
}
