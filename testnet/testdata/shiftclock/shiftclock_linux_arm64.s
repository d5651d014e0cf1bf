#include "textflag.h"

GLOBL seconds<>(SB), NOPTR, $8

TEXT ·shiftClock(SB), NOSPLIT|NOFRAME, $0-8
	MOVD seconds+0(FP), R0
	MOVD R0, seconds<>(SB)
	MOVD $gettime<>(SB), R0
	MOVD R0, runtime·vdsoClockgettimeSym(SB)
	RET

// clock_gettime(clock R0, timespec R1), as C calls it.
TEXT gettime<>(SB), NOSPLIT|NOFRAME, $0
	MOVW R0, R2
	MOVD $113, R8 // SYS_clock_gettime
	SVC
	CBNZ R2, done // CLOCK_REALTIME
	MOVD $seconds<>(SB), R2
	MOVD (R2), R2
	MOVD (R2), R2
	MOVD (R1), R3
	ADD R2, R3
	MOVD R3, (R1)
done:
	RET
