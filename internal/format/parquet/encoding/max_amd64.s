//go:build !purego

#include "textflag.h"

// func maxAVX2(codes []uint32) uint32
//
// There are at least 16 codes. The last 16 are taken first, so the loop needs no tail.
TEXT ·maxAVX2(SB), NOSPLIT, $0-28
	MOVQ    codes_base+0(FP), SI
	MOVQ    codes_len+8(FP), CX
	LEAQ    -64(SI)(CX*4), DX
	VMOVDQU (DX), Y0
	VMOVDQU 32(DX), Y1

loop:
	VPMAXUD (SI), Y0, Y0
	VPMAXUD 32(SI), Y1, Y1
	ADDQ    $64, SI
	CMPQ    SI, DX
	JB      loop

	VPMAXUD      Y1, Y0, Y0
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
