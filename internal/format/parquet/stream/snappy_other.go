//go:build !amd64 || purego

package stream

func decodeSnappy(dst []byte, d int, src []byte, s int) (int, int) {
	return decodeSnappyPortable(dst, d, src, s)
}
