//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func decodeSnappy(dst []byte, d int, src []byte, s int) (dEnd, sEnd int)
//
// SI and DI are the next tag and the next output, R8 and R9 their limits, and R10
// the start of the output. AX is the tag, BX the offset, CX the kind, R12 the
// length and R13 where the bytes come from.
TEXT ·decodeSnappy(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), R10
	MOVQ dst_len+8(FP), R9
	LEAQ -const_snappySlack(R10)(R9*1), R9
	MOVQ d+24(FP), DI
	ADDQ R10, DI
	MOVQ src_base+32(FP), SI
	MOVQ src_len+40(FP), R8
	LEAQ -const_snappySlack(SI)(R8*1), R8
	ADDQ s+56(FP), SI
	LEAQ ·snappyTable(SB), R11

next:
	CMPQ    SI, R8
	JAE     done
	MOVBLZX (SI), AX
	PCALIGN $32

loop:
	CMPQ    DI, R9
	JAE     done
	LEAQ    (AX)(AX*1), DX
	MOVL    1(SI), BX
	ANDL    snappyEntry_offsetMask(R11)(DX*8), BX
	ORL     snappyEntry_offsetHigh(R11)(DX*8), BX
	MOVL    snappyEntry_length(R11)(DX*8), R12
	MOVQ    DI, R13
	SUBQ    BX, R13
	CMPQ    R13, R10
	JLT     done
	CMPL    BX, snappyEntry_minOffset(R11)(DX*8)
	JB      slower

	// Load the next tag as if this were a literal and as if it were a copy, then choose.
	MOVL    AX, CX
	SHRL    $2, AX
	LEAQ    1(SI), BX
	ANDL    $3, CX
	LEAQ    2(SI)(AX*1), DX
	MOVBLZX 2(SI)(AX*1), R14
	MOVBLZX 1(SI)(CX*1), AX
	LEAQ    (BX)(CX*1), SI
	CMOVQEQ BX, R13
	CMOVQEQ DX, SI
	CMOVLEQ R14, AX
	MOVOU   (R13), X0
	MOVOU   X0, (DI)
	ADDQ    R12, DI
	CMPQ    SI, R8
	JB      loop

done:
	SUBQ R10, DI
	SUBQ src_base+32(FP), SI
	MOVQ DI, dEnd+64(FP)
	MOVQ SI, sEnd+72(FP)
	RET

slower:
	MOVL  AX, CX
	ANDL  $3, CX
	JEQ   literal
	CMPL  CX, $3
	JEQ   done
	TESTL BX, BX
	JEQ   done
	LEAQ  1(SI)(CX*1), SI
	CMPL  BX, R12
	JAE   copy64
	ADDQ  DI, R12
	CMPL  BX, $8
	JEQ   period8
	JA    overlap

	// Double a short pattern until a word can be copied at a time.
widen:
	MOVQ (R13), AX
	MOVQ AX, (DI)
	ADDQ BX, DI
	ADDQ BX, BX
	CMPQ BX, $8
	JB   widen

overlap:
	MOVQ (R13), AX
	MOVQ AX, (DI)
	ADDQ $8, R13
	ADDQ $8, DI
	CMPQ DI, R12
	JB   overlap
	MOVQ R12, DI
	JMP  next

	// Equal 8-byte values are common.
period8:
	MOVQ       (R13), X0
	PUNPCKLQDQ X0, X0
	MOVOU      X0, (DI)
	MOVOU      X0, 16(DI)
	MOVOU      X0, 32(DI)
	MOVOU      X0, 48(DI)
	MOVQ       R12, DI
	JMP        next

literal:
	CMPL AX, $(60<<2)
	JAE  long
	LEAQ 1(SI), R13
	LEAQ 1(SI)(R12*1), SI

copy64:
	MOVOU (R13), X0
	MOVOU 16(R13), X1
	MOVOU 32(R13), X2
	MOVOU 48(R13), X3
	MOVOU X0, (DI)
	MOVOU X1, 16(DI)
	MOVOU X2, 32(DI)
	MOVOU X3, 48(DI)
	ADDQ  R12, DI
	JMP   next

	// A literal whose length takes one or two more bytes.
long:
	MOVBLZX 1(SI), R12
	LEAQ    2(SI), R13
	JEQ     sized
	CMPL    AX, $(61<<2)
	JNE     done
	MOVWLZX 1(SI), R12
	INCQ    R13

sized:
	LEAQ 1(R13)(R12*1), DX
	LEAQ 1(DI)(R12*1), R12
	CMPQ DX, R8
	JA   done
	CMPQ R12, R9
	JA   done
	MOVQ DX, SI

bulk:
	MOVOU (R13), X0
	MOVOU 16(R13), X1
	MOVOU 32(R13), X2
	MOVOU 48(R13), X3
	MOVOU X0, (DI)
	MOVOU X1, 16(DI)
	MOVOU X2, 32(DI)
	MOVOU X3, 48(DI)
	ADDQ  $64, R13
	ADDQ  $64, DI
	CMPQ  DI, R12
	JB    bulk
	MOVQ  R12, DI
	JMP   next
