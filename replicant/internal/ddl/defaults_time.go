package ddl

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/events"
)

// The spellings of dates capture year, month, day, hour, minute, second and fraction.
// Those of times capture days, hours, minutes, seconds and fraction.
var (
	dateSpellings = []*regexp.Regexp{
		regexp.MustCompile(`^(\d{4}|\d\d)[[:punct:]](\d\d?)[[:punct:]](\d\d?)` +
			`(?:[ T](\d\d?)(?:[[:punct:]](\d\d?)(?:[[:punct:]](\d\d?)(?:\.(\d*))?)?)?)?$`),
		regexp.MustCompile(`^(\d{4}|\d\d)(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(?:\.(\d*))?)?$`),
	}
	timeSpellings = []*regexp.Regexp{
		regexp.MustCompile(`^(?:(\d\d?) )?(\d{1,3}):(\d\d?)(?::(\d\d?)(?:\.(\d*))?)?$`),
		regexp.MustCompile(`^()(\d{1,3})(\d\d)(\d\d)(?:\.(\d*))?$`),
		regexp.MustCompile(`^()()(\d\d?)(\d\d)(?:\.(\d*))?$`),
		regexp.MustCompile(`^()()()(\d\d?)(?:\.(\d*))?$`),
	}
	zoneOffset = regexp.MustCompile(`^([-+])(\d\d?):(\d\d)$`)
)

// matchFields returns the captures of the first spelling that fits, or nil.
func matchFields(spellings []*regexp.Regexp, text string) []string {
	for _, spelling := range spellings {
		if match := spelling.FindStringSubmatch(text); match != nil {
			return match[1:]
		}
	}
	return nil
}

// atoi reads a few digits that a pattern has matched. None are 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func fullYear(twoDigits int) int {
	if twoDigits < 70 {
		return 2000 + twoDigits
	}
	return 1900 + twoDigits
}

// microseconds returns a fraction of a second as a column with scale decimals stores it,
// which after rounding can be a whole second.
func (s *session) microseconds(fraction string, scale int) (int, bool) {
	unit := atoi("1000000"[:1+maxFraction-scale])
	micros := atoi((fraction + "000000")[:maxFraction])
	if s.roundsFractions() {
		micros += unit / 2
	}
	return micros - micros%unit, len(fraction) <= maxFraction || !s.roundsFractions()
}

func (s *session) storedDate(c *events.Column, v literal) (string, bool) {
	text := strings.Trim(v.data, " ")
	if v.kind == number && text == "0" {
		text = "0000-00-00"
	}
	f := matchFields(dateSpellings, text)
	if f == nil || v.kind == octets || v.kind == number && text[0] == '0' && v.data != "0" {
		return "", false
	}
	at := events.Civil{Year: atoi(f[0]), Month: atoi(f[1]), Day: atoi(f[2]), Hour: atoi(f[3]), Minute: atoi(f[4]), Second: atoi(f[5])}
	micros, ok := s.microseconds(f[6], c.Scale)
	zero := at == events.Civil{} && micros == 0
	if len(f[0]) == 2 && !zero {
		at.Year = fullYear(at.Year)
	}
	if !ok || at.Month > 12 || at.Day > 31 || at.Hour > 23 || at.Minute > 59 || at.Second > 59 {
		return "", false
	}
	shift := time.Duration(micros/1e6) * time.Second
	at.Microsecond = micros % 1e6
	if c.Type == events.Timestamp && !zero {
		offset, known := s.utcOffset()
		if !known {
			return "", false
		}
		shift -= offset
	}
	if shift != 0 {
		if !at.Exists() || at.Year == 0 || c.Type == events.Date && at.Hour == 23 {
			return "", false
		}
		t := time.UnixMicro(at.UnixMicro()).UTC().Add(shift)
		at.Year, at.Month, at.Day = t.Year(), int(t.Month()), t.Day()
		at.Hour, at.Minute, at.Second = t.Clock()
	}
	return string(c.AppendText(nil, events.CivilValue(at))), true
}

// utcOffset knows no named zone but UTC, because the server's rules for it may not be ours.
func (s *session) utcOffset() (time.Duration, bool) {
	match := zoneOffset.FindStringSubmatch(s.zone)
	if match == nil {
		return 0, strings.EqualFold(s.zone, "UTC")
	}
	offset := time.Duration(atoi(match[2])*60+atoi(match[3])) * time.Minute
	if match[1] == "-" {
		offset = -offset
	}
	return offset, true
}

func (s *session) storedTime(c *events.Column, v literal) (string, bool) {
	text, negative := strings.CutPrefix(strings.Trim(v.data, " "), "-")
	f := matchFields(timeSpellings, text)
	if f == nil || v.kind == octets {
		return "", false
	}
	micros, ok := s.microseconds(f[4], c.Scale)
	total := int64((atoi(f[0])*24+atoi(f[1]))*3600+atoi(f[2])*60+atoi(f[3]))*1e6 + int64(micros)
	if negative {
		total = -total
	}
	return string(c.AppendText(nil, events.IntValue(total))), ok
}
