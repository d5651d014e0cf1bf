#include "textflag.h"

GLOBL seconds<>(SB), NOPTR, $8

TEXT ·shiftClock(SB), NOSPLIT, $0-8
	MOVQ seconds+0(FP), AX
	MOVQ AX, seconds<>(SB)
	LEAQ gettime<>(SB), AX
	MOVQ AX, runtime·vdsoClockgettimeSym(SB)
	RET

// clock_gettime(clock DI, timespec SI), as C calls it.
TEXT gettime<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ $228, AX // SYS_clock_gettime
	SYSCALL
	TESTL DI, DI // CLOCK_REALTIME
	JNE done
	MOVQ seconds<>(SB), CX
	MOVQ (CX), CX
	ADDQ CX, (SI)
done:
	RET
