package events

// Civil is a date and a time of day as MySQL stores them. Unlike time.Time it
// keeps zero dates, zero months and days, and days such as February 30.
type Civil struct {
	Year, Month, Day     int
	Hour, Minute, Second int
	Microsecond          int
}

// CivilValue returns a Value for Civil to read.
func CivilValue(c Civil) Value {
	return IntValue(int64(c.Year)<<46 | int64(c.Month)<<42 | int64(c.Day)<<37 |
		int64(c.Hour)<<32 | int64(c.Minute)<<26 | int64(c.Second)<<20 | int64(c.Microsecond))
}

// Civil returns a DATE, DATETIME or TIMESTAMP.
func (v Value) Civil() Civil {
	w := v.word
	return Civil{
		Year: int(w >> 46), Month: int(w >> 42 & 15), Day: int(w >> 37 & 31),
		Hour: int(w >> 32 & 31), Minute: int(w >> 26 & 63), Second: int(w >> 20 & 63),
		Microsecond: int(w & (1<<20 - 1)),
	}
}

// Exists reports whether the calendar has c's day.
func (c Civil) Exists() bool {
	if c.Month == 2 && c.Day == 29 {
		return c.Year%4 == 0 && (c.Year%100 != 0 || c.Year%400 == 0)
	}
	return c.Month >= 1 && c.Month <= 12 && c.Day >= 1 && c.Day <= daysOfMonth[c.Month]
}

var daysOfMonth = [...]int{1: 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// UnixMicro returns c, taken as UTC, in microseconds since 1970. The day must exist.
func (c Civil) UnixMicro() int64 {
	// Years count from March, which puts the leap day last, and are shifted by
	// one 400-year era so that the divisions never see a negative number.
	const daysPerEra, daysUntil1970 = 146097, 719468
	year, month := c.Year+400, c.Month-3
	if month < 0 {
		year, month = year-1, month+12
	}
	days := year*365 + year/4 - year/100 + year/400 + (153*month+2)/5 + c.Day - 1 - daysPerEra - daysUntil1970
	seconds := int64(days)*86400 + int64(c.Hour*3600+c.Minute*60+c.Second)
	return seconds*1e6 + int64(c.Microsecond)
}
