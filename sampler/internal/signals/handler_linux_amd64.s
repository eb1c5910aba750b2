#include "go_asm.h"
#include "textflag.h"

#define SYS_write 1
#define SIG_IGN 1
#define SIGINFO_SIZE 128

// The kernel calls this with the signal's number in DI, its siginfo in SI and the context in DX.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	MOVL DI, R8
	MOVQ DX, R9
	MOVQ ·pipe(SB), DI
	MOVQ $SIGINFO_SIZE, DX
	MOVQ $SYS_write, AX
	SYSCALL
	MOVQ R8, DI
	MOVQ R9, DX

	IMULQ $action__size, R8
	LEAQ  ·previous(SB), AX
	MOVQ  action_handler(AX)(R8*1), AX
	CMPQ  AX, $SIG_IGN
	JLS   none
	JMP   AX

none:
	RET

TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	LEAQ handler<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
