//go:build !purego

#include "textflag.h"

// The selections keep their output in DI, its length in DX, the table of places
// in R8, the current place in each lane of Y2, and eights in Y3.
#define START_SELECTION \
	LEAQ         ·places(SB), R8 \
	XORQ         DX, DX          \
	VPXOR        Y2, Y2, Y2      \
	MOVL         $8, AX          \
	VMOVD        AX, X3          \
	VPBROADCASTD X3, Y3

// KEEP appends the places of the low eight bits of AX. It writes eight, but never past the current values' own.
#define KEEP \
	VPMOVZXBD (R8)(AX*8), Y5 \
	VPADDD    Y2, Y5, Y5     \
	VMOVDQU   Y5, (DI)(DX*4) \
	POPCNTL   AX, AX         \
	ADDQ      AX, DX         \
	VPADDD    Y3, Y2, Y2

// func selectRange32AVX2(dst, values *uint32, count int, lo, width uint32) int
TEXT ·selectRange32AVX2(SB), NOSPLIT, $0-40
	MOVQ         dst+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         count+16(FP), CX
	MOVL         lo+24(FP), AX
	VMOVD        AX, X0
	VPBROADCASTD X0, Y0
	MOVL         width+28(FP), AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	START_SELECTION

loop:
	VMOVDQU   (SI), Y4
	VPSUBD    Y0, Y4, Y4
	VPMINUD   Y1, Y4, Y5
	VPCMPEQD  Y5, Y4, Y4
	VMOVMSKPS Y4, AX
	KEEP
	ADDQ      $32, SI
	SUBQ      $8, CX
	JNE       loop

	VZEROUPPER
	MOVQ DX, ret+32(FP)
	RET

// func selectRange64AVX2(dst *uint32, values *uint64, count int, lo, width uint64) int
TEXT ·selectRange64AVX2(SB), NOSPLIT, $0-48
	MOVQ         dst+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         count+16(FP), CX
	VPBROADCASTQ lo+24(FP), Y0
	VPBROADCASTQ width+32(FP), Y1
	START_SELECTION

loop:
	PREFETCHT0 1024(SI)
	VMOVDQU    (SI), Y4
	VMOVDQU    32(SI), Y5
	VPSUBQ     Y0, Y4, Y4
	VPSUBQ     Y0, Y5, Y5
	VPCMPGTQ   Y1, Y4, Y4
	VPCMPGTQ   Y1, Y5, Y5
	VMOVMSKPD  Y4, AX
	VMOVMSKPD  Y5, BX
	SHLL       $4, BX
	ORL        BX, AX
	XORL       $255, AX
	KEEP
	ADDQ       $64, SI
	SUBQ       $8, CX
	JNE        loop

	VZEROUPPER
	MOVQ DX, ret+40(FP)
	RET

// func selectOnesAVX2(dst *uint32, flags *uint8, count int) int
TEXT ·selectOnesAVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ flags+8(FP), SI
	MOVQ count+16(FP), CX
	START_SELECTION

loop:
	VMOVQ     (SI), X4
	VPSLLW    $7, X4, X4
	VPMOVMSKB X4, AX
	KEEP
	ADDQ      $8, SI
	SUBQ      $8, CX
	JNE       loop

	VZEROUPPER
	MOVQ DX, ret+24(FP)
	RET

// func furthest32AVX2(values *uint32, count int, base uint32) uint32
TEXT ·furthest32AVX2(SB), NOSPLIT, $0-28
	MOVQ         values+0(FP), SI
	MOVQ         count+8(FP), CX
	MOVL         base+16(FP), AX
	VMOVD        AX, X2
	VPBROADCASTD X2, Y2
	VPXOR        Y0, Y0, Y0

loop:
	VMOVDQU (SI), Y1
	VPSUBD  Y2, Y1, Y1
	VPMAXUD Y1, Y0, Y0
	ADDQ    $32, SI
	SUBQ    $8, CX
	JNE     loop

	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	VZEROUPPER
	MOVL         AX, ret+24(FP)
	RET

// func Prefetch(address uintptr)
TEXT ·Prefetch(SB), NOSPLIT, $0-8
	MOVQ       address+0(FP), AX
	PREFETCHT0 (AX)
	RET

// START_BITS keeps the words in R9, the last bit's number in each lane of Y1, and 31 in each of Y6.
#define START_BITS \
	VMOVD        AX, X1     \
	VPBROADCASTD X1, Y1     \
	VPCMPEQD     Y6, Y6, Y6 \
	VPSRLD       $27, Y6, Y6

// TEST_BITS sets AX to the bits whose numbers are in Y4.
#define TEST_BITS \
	VPMINUD    Y1, Y4, Y5           \
	VPCMPEQD   Y5, Y4, Y7           \
	VPSRLD     $5, Y5, Y5           \
	VPXOR      Y8, Y8, Y8           \
	VPGATHERDD Y7, (R9)(Y5*4), Y8   \
	VPANDN     Y6, Y4, Y4           \
	VPSLLVD    Y4, Y8, Y8           \
	VMOVMSKPS  Y8, AX

// func selectBits32AVX2(dst *uint32, values unsafe.Pointer, count int, words *uint64, least int64, last uint32) int
TEXT ·selectBits32AVX2(SB), NOSPLIT, $0-56
	MOVQ         dst+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         count+16(FP), CX
	MOVQ         words+24(FP), R9
	MOVQ         least+32(FP), AX
	VMOVQ        AX, X0
	VPBROADCASTD X0, Y0
	MOVL         last+40(FP), AX
	START_BITS
	START_SELECTION

loop:
	VMOVDQU (SI), Y4
	VPSUBD  Y0, Y4, Y4
	TEST_BITS
	KEEP
	ADDQ $32, SI
	SUBQ $8, CX
	JNE  loop

	VZEROUPPER
	MOVQ DX, ret+48(FP)
	RET

// func selectBits64AVX2(dst *uint32, values unsafe.Pointer, count int, words *uint64, least int64, last uint32) int
TEXT ·selectBits64AVX2(SB), NOSPLIT, $0-56
	MOVQ         dst+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         count+16(FP), CX
	MOVQ         words+24(FP), R9
	MOVQ         least+32(FP), AX
	VMOVQ        AX, X0
	VPBROADCASTQ X0, Y0
	MOVL         last+40(FP), AX
	START_BITS
	START_SELECTION
	VPXOR        Y9, Y9, Y9

loop:
	VMOVDQU (SI), Y4
	VMOVDQU 32(SI), Y5
	VPSUBQ  Y0, Y4, Y4
	VPSUBQ  Y0, Y5, Y5

	// Take the low halves, or all ones where the high half is not zero.
	VSHUFPS  $0xdd, Y5, Y4, Y7
	VSHUFPS  $0x88, Y5, Y4, Y4
	VPCMPEQD Y9, Y7, Y7
	VPCMPEQD Y9, Y7, Y7
	VPOR     Y7, Y4, Y4
	VPERMQ   $0xd8, Y4, Y4
	TEST_BITS
	KEEP
	ADDQ $64, SI
	SUBQ $8, CX
	JNE  loop

	VZEROUPPER
	MOVQ DX, ret+48(FP)
	RET

// WIDEN fills CX lanes at DI, a register at a time, from the offsets at SI and the base in AX.
#define WIDEN(BROADCAST, EXTEND, ADD, lanes, step) \
	VMOVQ      AX, X0     \
	BROADCAST  X0, Y0     \
loop:                     \
	PREFETCHT0 512(SI)    \
	EXTEND     (SI), Y1   \
	ADD        Y0, Y1, Y1 \
	VMOVDQU    Y1, (DI)   \
	ADDQ       $step, SI  \
	ADDQ       $32, DI    \
	SUBQ       $lanes, CX \
	JNE        loop       \
	VZEROUPPER

// func widen8To32AVX2(dst, src unsafe.Pointer, count int, base int64)
TEXT ·widen8To32AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ count+16(FP), CX
	MOVQ base+24(FP), AX
	WIDEN(VPBROADCASTD, VPMOVZXBD, VPADDD, 8, 8)
	RET

// func widen16To32AVX2(dst, src unsafe.Pointer, count int, base int64)
TEXT ·widen16To32AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ count+16(FP), CX
	MOVQ base+24(FP), AX
	WIDEN(VPBROADCASTD, VPMOVZXWD, VPADDD, 8, 16)
	RET

// func widen8To64AVX2(dst, src unsafe.Pointer, count int, base int64)
TEXT ·widen8To64AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ count+16(FP), CX
	MOVQ base+24(FP), AX
	WIDEN(VPBROADCASTQ, VPMOVZXBQ, VPADDQ, 4, 4)
	RET

// func widen16To64AVX2(dst, src unsafe.Pointer, count int, base int64)
TEXT ·widen16To64AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ count+16(FP), CX
	MOVQ base+24(FP), AX
	WIDEN(VPBROADCASTQ, VPMOVZXWQ, VPADDQ, 4, 8)
	RET

// func widen32To64AVX2(dst, src unsafe.Pointer, count int, base int64)
TEXT ·widen32To64AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ count+16(FP), CX
	MOVQ base+24(FP), AX
	WIDEN(VPBROADCASTQ, VPMOVZXDQ, VPADDQ, 4, 16)
	RET

// func indexEndsSSE2(text *byte, starts, gap int, first, last byte) int
//
// There are at least 16 starts. The last 16 are taken together, though they overlap those before.
TEXT ·indexEndsSSE2(SB), NOSPLIT, $0-40
	MOVQ    text+0(FP), SI
	MOVQ    starts+8(FP), CX
	MOVQ    gap+16(FP), DI
	MOVBLZX first+24(FP), AX
	MOVBLZX last+25(FP), BX
	IMULL   $0x01010101, AX
	IMULL   $0x01010101, BX
	MOVQ    AX, X0
	MOVQ    BX, X1
	PSHUFD  $0, X0, X0
	PSHUFD  $0, X1, X1
	ADDQ    SI, DI
	SUBQ    $16, CX
	XORQ    DX, DX

loop:
	MOVOU    (SI)(DX*1), X2
	MOVOU    (DI)(DX*1), X3
	PCMPEQB  X0, X2
	PCMPEQB  X1, X3
	PAND     X3, X2
	PMOVMSKB X2, AX
	TESTL    AX, AX
	JNE      found
	CMPQ     DX, CX
	JEQ      none
	ADDQ     $16, DX
	CMPQ     DX, CX
	CMOVQGT  CX, DX
	JMP      loop

found:
	BSFL AX, AX
	ADDQ DX, AX
	MOVQ AX, ret+32(FP)
	RET

none:
	MOVQ $-1, ret+32(FP)
	RET

// func appendDigitsAVX2(numbers, digits *uint32, count int, radix, zero uint32)
TEXT ·appendDigitsAVX2(SB), NOSPLIT, $0-32
	MOVQ         numbers+0(FP), DI
	MOVQ         digits+8(FP), SI
	MOVQ         count+16(FP), CX
	MOVL         radix+24(FP), AX
	VMOVD        AX, X0
	VPBROADCASTD X0, Y0
	MOVL         zero+28(FP), AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1

loop:
	VPMULLD (DI), Y0, Y2
	VPADDD  (SI), Y2, Y2
	VPSUBD  Y1, Y2, Y2
	VMOVDQU Y2, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	SUBQ    $8, CX
	JNE     loop
	VZEROUPPER
	RET

// func lookUpAVX2(dst unsafe.Pointer, sel *uint32, count int, table *[16]uint32)
TEXT ·lookUpAVX2(SB), NOSPLIT, $0-32
	MOVQ    dst+0(FP), DI
	MOVQ    sel+8(FP), SI
	MOVQ    count+16(FP), CX
	MOVQ    table+24(FP), AX
	VMOVDQU (AX), Y0
	VMOVDQU 32(AX), Y1

loop:
	VMOVDQU   (SI), Y2
	VPERMD    Y0, Y2, Y3
	VPERMD    Y1, Y2, Y4
	VPSLLD    $28, Y2, Y2
	VBLENDVPS Y2, Y4, Y3, Y3
	VMOVDQU   Y3, (DI)
	ADDQ      $32, SI
	ADDQ      $32, DI
	SUBQ      $8, CX
	JNE       loop
	VZEROUPPER
	RET
