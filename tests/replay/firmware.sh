# shellcheck shell=bash
# firmware FILE TARGET [OPTION...]: main calls twice, and the second call stores to nowhere.
firmware() {
	cat >firmware.s <<-'EOF'
		.syntax unified
		.macro function name
		.type \name, %function
		\name: .cfi_startproc
		.endm
		.cfi_sections .debug_frame
		function main
			nop		@ 8000
			bl leaf		@ 8002
			nop		@ 8006
			bl faults	@ 8008
		.cfi_endproc
		function leaf
			nop		@ 800c
			bx lr		@ 800e
		.cfi_endproc
		function faults
			nop		@ 8010
			str r0, [r1]	@ 8012
		.cfi_endproc
		function on_fault
			nop		@ 8014
			b on_fault	@ 8016
			nop		@ GDB wants four bytes at the program counter
		.cfi_endproc
		.data
		variable: .word 7
	EOF
	clang-19 --target="$2" -g -c firmware.s -o firmware.o
	ld.lld-19 -N -e 0x8000 -Ttext=0x8000 "${@:3}" firmware.o -o "$1"
}

# ETMv4 packets, for printf's %b. Each argument is the last byte of an address of that code, in hex.
atoms_e() { printf '\\xf7%.0s' $(seq "$1"); }
start_at() { printf '%s\\x%02x%s' '\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x00\x04\x83' $((0x$1 / 2)) '\x80\x00\x00\x00'; }
go_to() { printf '\\x9b\\x%02x\\x80\\x00\\x00' $((0x$1 / 2)); }
hard_fault_at() { printf '\\x06\\x07%s' "$(go_to "$1")"; }
overflow() { printf '\\x00\\x05'; }

printf '%b' "$(start_at 00; atoms_e 2; go_to 06; atoms_e 1; hard_fault_at 12; go_to 14; atoms_e 2)" >fault.bin
printf '%b' "$(start_at 00; atoms_e 1; overflow; start_at 06; atoms_e 1; hard_fault_at 12)" >gap.bin
printf '%b' "$(start_at 0c; atoms_e 1; go_to 06; atoms_e 1)" >late.bin
