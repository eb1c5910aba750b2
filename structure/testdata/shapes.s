# Code whose exact layout the tests rely on.
	.text

	.macro function name
	.globl \name
	.type \name, @function
\name:
	.endm

	function sized
	.fill 4, 1, 0x90
	.size sized, 4
	.fill 4, 1, 0x90

	function unsized
	.cfi_startproc
	.fill 4, 1, 0x90
	.cfi_endproc
	.fill 4, 1, 0x90

	function bare
	.fill 4, 1, 0x90

	function outer
	.fill 2, 1, 0x90
	function inner
	.fill 2, 1, 0x90
	.size inner, 2
	.fill 2, 1, 0x90
	.size outer, 6

	function spins
	.fill 8, 1, 0x90
	pause
	.fill 8, 1, 0x90
	.size spins, . - spins

	function traps
	endbr64
	mov $0x050f90f3, %eax	# holds the bytes of PAUSE and SYSCALL
	vzeroupper
	syscall
	nop
	ret
	.size traps, . - traps

	.section .note.GNU-stack, "", @progbits
