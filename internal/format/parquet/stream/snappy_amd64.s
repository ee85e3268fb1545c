//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The frame of findTags holds three tables, by the place at which a lane is entered:
// where it is left, and the two halves of the mask of its tags.
#define EXITS 0
#define LOWS 80
#define HIGHS 160

// DOUBLE makes every place's exit (X0) and masks (X1, X2) span twice as many elements.
#define DOUBLE \
	VPSHUFB X0, X1, X3; \
	VPSHUFB X0, X2, X4; \
	VPSHUFB X0, X0, X5; \
	VPOR    X3, X1, X1; \
	VPOR    X4, X2, X2; \
	VPMAXUB X5, X0, X0

// LIST appends the places of the bits of mask, from the base in R9, and moves the base on by eight.
#define LIST(mask) \
	MOVQ    (R11)(mask*8), DX; \
	ADDQ    R9, DX;            \
	MOVQ    DX, (DI);          \
	POPCNTL mask, mask;        \
	LEAQ    (DI)(mask*2), DI;  \
	ADDQ    R10, R9

// PASS fills in the tables for 16 places from which a lane is passed over.
#define PASS(at) \
	VMOVDQU ·lanes+laneConstants_places+at(SB), X0; \
	VMOVDQU X0, EXITS+at(SP);                       \
	VMOVDQU X7, LOWS+at(SP);                        \
	VMOVDQU X7, HIGHS+at(SP)

// func findTags(src *byte, span int, tags *tagList) int
TEXT ·findTags(SB), NOSPLIT, $240-32
	MOVQ    src+0(FP), SI
	MOVQ    span+8(FP), R8
	ADDQ    SI, R8
	MOVQ    tags+16(FP), DI
	XORL    R9, R9
	MOVQ    $0x0008000800080008, R10
	LEAQ    ·bitPlaces(SB), R11
	VPXOR   X7, X7, X7
	PASS(16)
	PASS(32)
	PASS(48)
	PASS(64)
	VMOVDQU ·lanes+laneConstants_places(SB), X8
	VPADDB  ·lanes+laneConstants_twos(SB), X8, X8
	VMOVDQU ·lanes+laneConstants_lowBits(SB), X9
	VMOVDQU ·lanes+laneConstants_highBits(SB), X10
	VMOVDQU ·lanes+laneConstants_copySizes(SB), X11
	VMOVDQU ·lanes+laneConstants_threes(SB), X12
	VMOVDQU ·lanes+laneConstants_sixBits(SB), X13
	VMOVDQU ·lanes+laneConstants_longest(SB), X14

	// AX is the last lane's exit: the place at which this one is entered, plus laneBias+16.
	MOVL $(const_laneBias+16), AX

lane:
	// Take every byte for a tag, and find where the next would be. A rare tag leads to 255.
	VMOVDQU  (SI), X0
	VPAND    X12, X0, X1
	VPSRLW   $2, X0, X0
	VPAND    X13, X0, X0
	VPCMPEQB X7, X1, X2
	VPAND    X2, X0, X0
	VPCMPGTB X14, X0, X2
	VPSHUFB  X1, X11, X1
	VPOR     X2, X0, X0
	VPOR     X1, X0, X0
	VPADDUSB X8, X0, X0
	VMOVDQA  X9, X1
	VMOVDQA  X10, X2
	DOUBLE
	DOUBLE
	DOUBLE
	VMOVDQU  X0, EXITS(SP)
	VMOVDQU  X1, LOWS(SP)
	VMOVDQU  X2, HIGHS(SP)

	MOVBLZX (LOWS-const_laneBias-16)(SP)(AX*1), BX
	MOVBLZX (HIGHS-const_laneBias-16)(SP)(AX*1), CX
	MOVBLZX (EXITS-const_laneBias-16)(SP)(AX*1), AX
	LIST(BX)
	LIST(CX)
	CMPL    AX, $255
	JEQ     listed
	ADDQ    $16, SI
	CMPQ    SI, R8
	JB      lane

	LEAL -const_laneBias-16(R9)(AX*1), AX
	MOVW AX, (DI)
	ADDQ $2, DI

listed:
	SUBQ tags+16(FP), DI
	SHRQ $1, DI
	DECQ DI
	MOVQ DI, ret+24(FP)
	RET

// func copyElements(dst []byte, d int, src *byte, tags *tagList, count int) (dEnd, done int)
//
// CX counts up to zero through the list that ends at R8. DI is the next output, R10
// its start and R9 its limit. For each element, AX is the tag, BX the offset (zero
// for a literal), R12 the length and R13 where the bytes come from.
TEXT ·copyElements(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), R10
	MOVQ dst_len+8(FP), R9
	LEAQ -const_snappySlack(R10)(R9*1), R9
	MOVQ d+24(FP), DI
	ADDQ R10, DI
	MOVQ src+32(FP), R14
	INCQ R14
	MOVQ tags+40(FP), R8
	MOVQ count+48(FP), CX
	LEAQ (R8)(CX*2), R8
	LEAQ ·snappyTable(SB), R11
	NEGQ CX
	JEQ  done
	PCALIGN $32

loop:
	CMPQ    DI, R9
	JAE     done
	MOVWLZX (R8)(CX*2), SI
	ADDQ    R14, SI
	MOVBLZX -1(SI), AX
	ADDL    AX, AX
	MOVL    (SI), BX
	ANDL    snappyEntry_offsetMask(R11)(AX*8), BX
	ORL     snappyEntry_offsetHigh(R11)(AX*8), BX
	MOVL    snappyEntry_length(R11)(AX*8), R12
	MOVQ    DI, R13
	SUBQ    BX, R13
	CMPQ    R13, R10
	JLT     done
	TESTL   $6, AX
	CMOVQEQ SI, R13
	CMPL    BX, snappyEntry_minOffset(R11)(AX*8)
	JB      slower
	MOVOU   (R13), X0
	MOVOU   X0, (DI)
	ADDQ    R12, DI

next:
	INCQ CX
	JNE  loop

done:
	SUBQ R10, DI
	ADDQ count+48(FP), CX
	MOVQ DI, dEnd+56(FP)
	MOVQ CX, done+64(FP)
	RET

slower:
	TESTL $6, AX
	JEQ   apart
	CMPL  BX, R12
	JAE   apart
	TESTL BX, BX
	JEQ   done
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

	// Runs of equal 8-byte values are common.
period8:
	MOVQ       (R13), X0
	PUNPCKLQDQ X0, X0
	MOVOU      X0, (DI)
	MOVOU      X0, 16(DI)
	MOVOU      X0, 32(DI)
	MOVOU      X0, 48(DI)
	MOVQ       R12, DI
	JMP        next

apart:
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
