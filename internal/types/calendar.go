package types

// The calendar is the proleptic Gregorian one, with a year 0 (1 BC). Its
// arithmetic counts years from March, so that the leap day comes last, and from
// an era long before any DATE, so that nothing is negative.
const (
	daysPerEra = 146_097 // In 400 years.
	erasBack   = 20_000
	epochDay   = erasBack*daysPerEra + 719_468

	// MaxYear bounds the years, on both sides of zero, whose days fit a DATE.
	MaxYear = 5_877_640
)

// Lengths of time in microseconds.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
)

// DaysOf returns the DATE of a day. The month is from 1 to 12 and the year
// within MaxYear; days past the month's end run on into the next.
func DaysOf(year, month, day int) int32 {
	y, m := uint64(int64(year)+erasBack*400), uint64(month-3)
	if month < 3 {
		y, m = y-1, m+12
	}
	return int32(int64(y*365+y/4-y/100+y/400+(153*m+2)/5) + int64(day) - 1 - epochDay)
}

// CivilOf is the inverse of DaysOf.
func CivilOf(days int32) (year, month, day int) {
	quarters := 4*uint64(int64(days)+epochDay) + 3
	century, inCentury := quarters/daysPerEra, quarters%daysPerEra|3
	inYear := inCentury % 1461 / 4
	m := (5*inYear + 2) / 153
	year, month, day = int(century*100+inCentury/1461)-erasBack*400, int(m)+3, int(inYear-(153*m+2)/5)+1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

// DaysInMonth returns the length of a month, from 1 to 12.
func DaysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month>>3)&1
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// MakeDate is DaysOf for parts that may not name a day.
func MakeDate(year, month, day int) (int32, bool) {
	if year < -MaxYear || year > MaxYear || month < 1 || month > 12 || day < 1 || day > 28 && day > DaysInMonth(year, month) {
		return 0, false
	}
	return DaysOf(year, month, day), true
}

// MakeTimestamp returns the TIMESTAMP that lies micros after a day's start, and whether it fits.
func MakeTimestamp(days int32, micros int64) (int64, bool) {
	return Mul64(int64(days), MicrosPerDay).Add(Widen(micros)).Int64()
}

// SplitTimestamp returns the DATE and TIME of a TIMESTAMP.
func SplitTimestamp(timestamp int64) (days int32, micros int64) {
	days, micros = int32(timestamp/MicrosPerDay), timestamp%MicrosPerDay
	if micros < 0 {
		return days - 1, micros + MicrosPerDay
	}
	return days, micros
}
