// Package human writes durations, counts, names and rows for people to read.
package human

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Duration gives d in its two largest units. A negative one counts as zero.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	d = max(0, d)
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		return d.Truncate(time.Second).String()
	case d < day:
		return fmt.Sprintf("%dh%dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return strings.Replace(fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour), "d0h", "d", 1)
}

// Seconds is Duration for a number of seconds.
func Seconds(seconds float64) string { return Duration(time.Duration(seconds * float64(time.Second))) }

// Count gives n, which is not negative, with a comma between thousands.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Counted gives n with a noun whose plural ends in s, as in "1 row" or "1,200 rows".
func Counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}
