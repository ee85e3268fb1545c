//go:build !amd64

package csv

func mark(dst []marks, data []byte, delim, quote byte) { markPortable(dst, data, delim, quote) }
