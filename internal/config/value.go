package config

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// The parsers' errors finish the sentence "NAME must be ...".

var sizeUnits = map[string]int64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
}

// ParseSize reads a number of bytes, with or without a unit. MB is 10^6; MiB and M are 2^20.
func ParseSize(text string) (int64, error) {
	const maxLength = 64
	malformed := errors.New("a size such as 128MB or 2GiB")
	text = strings.TrimSpace(text)
	unitText := strings.TrimLeft(text, "0123456789.")
	digits := text[:len(text)-len(unitText)]
	unit, known := sizeUnits[strings.ToLower(strings.TrimSpace(unitText))]
	if !known || len(digits) > maxLength || unit == 1 && strings.Contains(digits, ".") {
		return 0, malformed
	}
	number, ok := new(big.Rat).SetString(digits)
	if !ok {
		return 0, malformed
	}
	size := new(big.Int).Mul(number.Num(), big.NewInt(unit))
	if !size.Quo(size, number.Denom()).IsInt64() {
		return 0, errors.New("a size below 8 EiB")
	}
	return size.Int64(), nil
}

// FormatSize writes a number of bytes in the decimal unit that suits it.
func FormatSize(bytes int64) string {
	size, units := float64(bytes), []string{"B", "KB", "MB", "GB", "TB"}
	for size >= 999.95 && len(units) > 1 {
		size, units = size/1000, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + units[0]
}

// ParseBool reads true or false, in any case.
func ParseBool(text string) (bool, error) { return ParseEither(text, "false", "true") }

// ParseEither reads one of two words, in any case, and reports whether it is the second.
func ParseEither(text, first, second string) (bool, error) {
	text = strings.TrimSpace(text)
	if !strings.EqualFold(text, first) && !strings.EqualFold(text, second) {
		return false, fmt.Errorf("%s or %s", first, second)
	}
	return strings.EqualFold(text, second), nil
}

// ParseCount reads a whole number from least to most.
func ParseCount[T int | int64](text string, least, most T) (T, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	switch {
	case err == nil && int64(least) <= n && n <= int64(most):
		return T(n), nil
	case int64(most) == math.MaxInt64 && !errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("a whole number, at least %d", least)
	}
	return 0, fmt.Errorf("a whole number from %d to %d", least, most)
}

// ParsePeriod reads a length of time as Pinot writes it.
func ParsePeriod(text string) (time.Duration, error) { return parsePeriod(text) }
