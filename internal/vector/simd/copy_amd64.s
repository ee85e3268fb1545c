//go:build !purego

#include "textflag.h"

// func scatterRows(to, from []uintptr, size int)
TEXT ·scatterRows(SB), NOSPLIT, $0-56
	MOVQ to_base+0(FP), R8
	MOVQ from_base+24(FP), R9
	MOVQ from_len+32(FP), R10
	MOVQ size+48(FP), DX
	XORL BX, BX

row:
	MOVQ       (R8)(BX*8), DI
	MOVQ       (R9)(BX*8), SI
	PREFETCHT0 128(DI)(DX*1)
	CMPQ       DX, $24
	JLE        narrow
	PREFETCHT0 192(DI)(DX*1)

narrow:
	XORL CX, CX

piece:
	MOVOU (SI)(CX*1), X0
	MOVOU X0, (DI)(CX*1)
	ADDQ  $16, CX
	CMPQ  CX, DX
	JLT   piece
	INCQ  BX
	CMPQ  BX, R10
	JLT   row
	RET

// How many records ahead are prefetched.
#define AHEAD 16

// func gatherRecords(to uintptr, room int, records []uintptr) (count, size int)
TEXT ·gatherRecords(SB), NOSPLIT, $0-56
	MOVQ to+0(FP), DI
	MOVQ room+8(FP), R8
	MOVQ records_base+16(FP), R9
	MOVQ records_len+24(FP), R10
	LEAQ -AHEAD(R10), R11
	XORL BX, BX
	XORL R12, R12

record:
	CMPQ BX, R10
	JGE  done
	MOVQ (R9)(BX*8), SI
	MOVL (SI), DX
	LEAQ (R12)(DX*1), R13
	CMPQ R13, R8
	JGT  done
	CMPQ BX, R11
	JGE  copy

	// That record is likely to be as long as this one.
	MOVQ       (8*AHEAD)(R9)(BX*8), AX
	PREFETCHT0 (AX)
	PREFETCHT0 -1(AX)(DX*1)
	PREFETCHT0 512(DI)

copy:
	XORL CX, CX

piece:
	MOVOU (SI)(CX*1), X0
	MOVOU X0, (DI)(CX*1)
	ADDQ  $16, CX
	CMPQ  CX, DX
	JLT   piece
	ADDQ  DX, DI
	MOVQ  R13, R12
	INCQ  BX
	JMP   record

done:
	MOVQ BX, count+40(FP)
	MOVQ R12, size+48(FP)
	RET
