//go:build !cgo && linux && amd64

#include "textflag.h"

// The runtime calls through these pointers, if they are set, in C's convention.
DATA _cgo_mmap(SB)/8, $mmapFromC<>(SB)
GLOBL _cgo_mmap(SB), NOPTR, $8
DATA _cgo_sigaction(SB)/8, $sigactionFromC<>(SB)
GLOBL _cgo_sigaction(SB), NOPTR, $8

// C expects these registers to be kept, and Go keeps none but BP. The arguments lie below them.
#define SAVE MOVQ BX, 56(SP); MOVQ R12, 64(SP); MOVQ R13, 72(SP); MOVQ R14, 80(SP); MOVQ R15, 88(SP)
#define RESTORE MOVQ 56(SP), BX; MOVQ 64(SP), R12; MOVQ 72(SP), R13; MOVQ 80(SP), R14; MOVQ 88(SP), R15

TEXT mmapFromC<>(SB), NOSPLIT, $96-0
	SAVE
	MOVQ DI, 0(SP)
	MOVQ SI, 8(SP)
	MOVQ DX, 16(SP)
	MOVQ CX, 24(SP)
	MOVQ R8, 32(SP)
	MOVQ R9, 40(SP)
	CALL ·record(SB)
	CALL ·mmap(SB)
	MOVQ 48(SP), AX
	RESTORE
	RET

TEXT sigactionFromC<>(SB), NOSPLIT, $96-0
	SAVE
	MOVQ DI, 0(SP)
	MOVQ SI, 8(SP)
	MOVQ DX, 16(SP)
	CALL ·sigaction(SB)
	MOVQ 24(SP), AX
	RESTORE
	RET
