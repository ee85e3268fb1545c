package simd

import "math/bits"

// MarkOthers sets bit i of words where values[i] is not value, and clears it where it is. It reports whether any is.
func MarkOthers(words []uint64, values []uint32, value uint32) (found bool) {
	words = words[:(len(values)+63)/64]
	for i := range words {
		words[i] = ^uint64(0)
	}
	for i := markOthers(words, values, value); i < len(values); i++ {
		if values[i] == value {
			words[i>>6] &^= 1 << (i & 63)
		}
	}
	all := ^uint64(0)
	for _, word := range words {
		all &= word
	}
	return all != ^uint64(0)
}

// Spread moves the first values to the places whose bits are set in words, and puts filler in the others.
func Spread(values []uint32, words []uint64, filler uint32) {
	count, whole := 0, len(values)/64
	for _, word := range words[:whole] {
		count += bits.OnesCount64(word)
	}
	if rest := len(values) % 64; rest > 0 {
		count += bits.OnesCount64(words[whole] << (64 - rest))
	}
	front := inEights(len(values))
	for i := len(values) - 1; i >= front; i-- {
		value := filler
		if words[i>>6]>>(i&63)&1 != 0 {
			count--
			value = values[count]
		}
		values[i] = value
	}
	spread(values[:front], words, count, filler)
}
