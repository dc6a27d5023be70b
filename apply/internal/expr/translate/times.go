package translate

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

var (
	dateText = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d(?:\.(\d{1,6}))?)?))?$`)
	timeText = regexp.MustCompile(`^-?\d{1,3}:[0-5]\d(?::[0-5]\d(?:\.(\d{1,6}))?)?$`)
)

// isDateText reports whether text is a day of the calendar in ISO's form, with or without a time.
func isDateText(text string) bool {
	match := dateText.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	day, err := time.Parse(time.DateOnly, match[1])
	return err == nil && day.Year() > 0
}

// asTemporal converts a value of another class to a date or a time.
func asTemporal(t *translator, to class, v value) value {
	result := value{class: to, scale: v.scale, unprintable: v.unprintable && to != classDate}
	switch {
	case v.class == classJSON:
		return as(t, to, unquote(t, []value{v}))
	case v.class == classText:
		return as(t, to, parseTemporal(t, to, v))
	case !v.class.hasDate():
		return t.refuseConversion(v, to)
	case v.class == classInstant:
		return as(t, to, value{sql: inZone(t, v.sql), class: classDateTime, scale: v.scale})
	case to == classInstant && t.readsLocalClock:
		result.sql = cast(v.sql, "timestamptz")
	case to == classInstant:
		result.sql = inZone(t, as(t, classDateTime, v).sql)
	case to == classTime:
		result.sql = cast(cast(as(t, classDateTime, v).sql, "time"), "interval")
	case to == classDate:
		result.sql, result.scale = cast(v.sql, "date"), 0
	default:
		result.sql = cast(v.sql, "timestamp")
	}
	return result
}

// parseTemporal reads text as a time, or else as a date. The target's own casts from text depend on the session.
func parseTemporal(t *translator, to class, v value) value {
	switch clock := timeText.FindStringSubmatch(v.literal); {
	case to == classTime && clock != nil:
		return value{sql: "INTERVAL " + v.sql, class: classTime, scale: len(clock[1])}
	case isDateText(v.literal):
		match := dateText.FindStringSubmatch(v.literal)
		if match[2] == "" {
			return value{sql: "DATE " + v.sql, class: classDate}
		}
		return value{sql: "TIMESTAMP " + v.sql, class: classDateTime, scale: len(match[3])}
	case v.isLiteral:
		return t.refuse("it takes %s for %s", v.sql, to)
	case to == classDate:
		field := func(start, length string) string { return cast(invoke("substring", v.sql, start, length), "int4") }
		return value{sql: invoke("make_date", field("1", "4"), field("6", "2"), field("9", "2")), class: classDate}
	}
	return t.refuseConversion(v, to)
}

// inZone converts between an instant and the application's clock, in either direction.
func inZone(t *translator, sql string) string {
	if t.Zone == nil {
		return t.refuse("it depends on the time zone, which target.datetime_zone does not give").sql
	}
	// The target reads an offset as POSIX does, with the other sign.
	name := t.Zone.String()
	if offset, isEast := strings.CutPrefix(name, "+"); isEast {
		name = "UTC-" + offset
	} else if offset, isWest := strings.CutPrefix(name, "-"); isWest {
		name = "UTC+" + offset
	}
	return invoke("timezone", postgres.Literal(name), sql)
}

// withDecimals returns a time with so many decimals of a second. MySQL rounds it, and MariaDB cuts it off.
func withDecimals(t *translator, v value, decimals int) value {
	if v.class == classDate || v.class == classNull {
		return v
	}
	sql := v.sql
	switch {
	case v.scale <= decimals:
	case v.class == classInstant:
		inUTC := value{sql: invoke("timezone", "'UTC'", v.sql), class: classDateTime, scale: v.scale}
		sql = invoke("timezone", "'UTC'", withDecimals(t, inUTC, decimals).sql)
	case t.MariaDB:
		sql = cutOff(v.sql, decimals)
	case v.class == classTime:
		sql = cast(v.sql, fmt.Sprintf("interval(%d)", decimals))
	default: // the target's own cast rounds a half down before the year 2000
		sql = cutOff(infix("+", v.sql, fmt.Sprintf("INTERVAL '%d microseconds'", lastDigit(decimals)/2)), decimals)
	}
	return value{sql: sql, class: v.class, scale: decimals}
}

const maxDecimals = 6

// lastDigit returns the microseconds in the last of so many decimals of a second.
func lastDigit(decimals int) int { return int(math.Pow10(maxDecimals - max(decimals, 0))) }

// cutOff drops the further decimals of a timestamp or an interval.
func cutOff(sql string, decimals int) string {
	switch {
	case decimals >= maxDecimals:
		return sql
	case decimals == 0:
		return invoke("date_trunc", "'second'", sql)
	}
	excess := fmt.Sprintf("CAST(CAST(EXTRACT(microseconds FROM %s) AS int4) %% %d AS float8)", sql, lastDigit(decimals))
	return infix("-", sql, infix("*", excess, "INTERVAL '1 microsecond'"))
}

// printTemporal returns SQL for a date or a time as MySQL prints it.
func printTemporal(t *translator, v value) string {
	switch {
	case v.class == classDate:
		return formatted(t, v, "%Y-%m-%d")
	case v.class == classTime:
		return t.refuseConversion(v, classText).sql
	case v.scale == 0:
		return formatted(t, v, "%Y-%m-%d %H:%i:%s")
	}
	return invoke("substring", formatted(t, v, "%Y-%m-%d %H:%i:%s.%f"), "1", fmt.Sprint(len(time.DateTime)+1+v.scale))
}

// specifiers has the unit of each that DATE_FORMAT may have, and the number of its digits. With none it has no leading zeros.
var specifiers = map[byte]struct {
	unit   string
	digits int
}{
	'Y': {"year", 4}, 'y': {"year of century", 2}, 'm': {"month", 2}, 'c': {"month", 0}, 'd': {"day", 2}, 'e': {"day", 0}, 'j': {"day of year", 3},
	'H': {"hour", 2}, 'k': {"hour", 0}, 'i': {"minute", 2}, 's': {"second", 2}, 'S': {"second", 2}, 'f': {"microsecond", 6},
}

var formatPart = regexp.MustCompile(`(?s)%.?|[^%]+`)

// formatted does without the target's to_char, which no generated column or index may call.
func formatted(t *translator, v value, format string) string {
	var parts []string
	hasField := false
	for _, part := range formatPart.FindAllString(format, -1) {
		specifier, known := specifiers[part[len(part)-1]]
		switch {
		case part == "%T":
			parts, hasField = append(parts, formatted(t, v, "%H:%i:%s")), true
		case part[0] != '%', part == "%%":
			parts = append(parts, postgres.Literal(strings.TrimPrefix(part, "%")))
		case !known:
			return t.refuse("%s of DATE_FORMAT is not translated", part).sql
		case specifier.digits == 0:
			parts, hasField = append(parts, cast(field(t, specifier.unit, v).sql, "text")), true
		default:
			parts, hasField = append(parts, invoke("lpad", cast(field(t, specifier.unit, v).sql, "text"), fmt.Sprint(specifier.digits), "'0'")), true
		}
	}
	if !hasField {
		return t.refuse("DATE_FORMAT has no field").sql
	}
	return infix("||", parts...)
}
