#include "textflag.h"

// SPREAD fills reg with the byte in AX.
#define SPREAD(reg) \
	IMULL  $0x01010101, AX; \
	MOVQ   AX, reg;         \
	PSHUFD $0, reg, reg

// MATCH stores the bits of 16 bytes in each of the three words of a marks.
#define MATCH(from, to) \
	MOVOU    from(SI), X4;    \
	MOVO     X4, X5;          \
	MOVO     X4, X6;          \
	MOVO     X4, X7;          \
	PCMPEQB  X0, X4;          \
	PCMPEQB  X1, X5;          \
	PCMPEQB  X2, X6;          \
	PCMPEQB  X3, X7;          \
	POR      X7, X6;          \
	PMOVMSKB X4, AX;          \
	PMOVMSKB X6, BX;          \
	PMOVMSKB X5, DX;          \
	MOVW     AX, to(DI);      \
	MOVW     BX, (8+to)(DI);  \
	MOVW     DX, (16+to)(DI)

// func mark(dst []marks, data []byte, delim, quote byte)
TEXT ·mark(SB), NOSPLIT, $0-50
	MOVQ    dst_base+0(FP), DI
	MOVQ    dst_len+8(FP), CX
	MOVQ    data_base+24(FP), SI
	MOVBLZX delim+48(FP), AX
	SPREAD(X0)
	MOVBLZX quote+49(FP), AX
	SPREAD(X1)
	MOVL    $10, AX
	SPREAD(X2)
	MOVL    $13, AX
	SPREAD(X3)
	JMP     test

word:
	MATCH(0, 0)
	MATCH(16, 2)
	MATCH(32, 4)
	MATCH(48, 6)
	ADDQ $64, SI
	ADDQ $24, DI

test:
	DECQ CX
	JGE  word
	RET
