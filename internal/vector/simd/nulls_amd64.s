//go:build !purego

#include "textflag.h"

// func markOthersAVX2(marks *uint64, values *uint32, count int, value uint32)
TEXT ·markOthersAVX2(SB), NOSPLIT, $0-28
	MOVQ         marks+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         count+16(FP), CX
	MOVL         value+24(FP), AX
	VMOVD        AX, X0
	VPBROADCASTD X0, Y0

loop:
	VPCMPEQD  (SI), Y0, Y1
	VMOVMSKPS Y1, AX
	NOTL      AX
	MOVB      AX, (DI)
	INCQ      DI
	ADDQ      $32, SI
	SUBQ      $8, CX
	JNE       loop
	VZEROUPPER
	RET

// func spreadAVX2(values *uint32, count int, marks *uint64, marked int, filler uint32)
//
// It works from the back, eight places at a time. DX is how many values are still to be moved.
TEXT ·spreadAVX2(SB), NOSPLIT, $0-36
	MOVQ         values+0(FP), SI
	MOVQ         count+8(FP), CX
	MOVQ         marks+16(FP), BX
	MOVQ         marked+24(FP), DX
	MOVL         filler+32(FP), AX
	VMOVD        AX, X0
	VPBROADCASTD X0, Y0
	LEAQ         ·sources(SB), R8
	LEAQ         (SI)(CX*4), DI
	SHRQ         $3, CX

loop:
	MOVBLZX   -1(BX)(CX*1), AX
	VPMOVSXBD (R8)(AX*8), Y1
	POPCNTL   AX, AX
	SUBQ      AX, DX
	VPERMD    (SI)(DX*4), Y1, Y2
	VBLENDVPS Y1, Y0, Y2, Y2
	SUBQ      $32, DI
	VMOVDQU   Y2, (DI)
	DECQ      CX
	JNE       loop
	VZEROUPPER
	RET
