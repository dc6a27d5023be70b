package translate

import (
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
)

func timeFunctions() map[string]function {
	all := map[string]function{
		"now current_timestamp": {0, 1, clock(classDateTime, false)}, "utc_timestamp": {0, 1, clock(classDateTime, true)},
		"curdate": {0, 0, clock(classDate, false)}, "utc_date": {0, 0, clock(classDate, true)},
		"curtime": {0, 1, clock(classTime, false)}, "utc_time": {0, 1, clock(classTime, true)},
		"unix_timestamp": {0, 1, unixTime}, "to_days": {1, 1, toDays}, "last_day": {1, 1, lastDay}, "timestampdiff": {3, 3, difference},
		"date_add": {3, 3, shift("+")}, "date_sub": {3, 3, shift("-")},
		"extract": {2, 2, func(t *translator, args []value) value { return field(t, args[1].word(), args[0]) }},
		"date_format": {2, 2, func(t *translator, args []value) value {
			return madeText(t, formatted(t, args[0], constantText(t, args[1], "the format of DATE_FORMAT")))
		}},
	}
	for name, unit := range map[string]string{
		"year": "year", "quarter": "quarter", "month": "month", "dayofmonth": "day", "dayofyear": "day of year", "dayofweek": "day from sunday",
		"weekday": "day from monday", "hour": "hour", "minute": "minute", "second": "second", "microsecond": "microsecond",
	} {
		all[name] = function{1, 1, func(t *translator, args []value) value { return field(t, unit, args[0]) }}
	}
	return all
}

// instant returns SQL for the present.
func instant(t *translator) string {
	t.varies("the clock")
	if t.inTrial {
		return cast(postgres.Quote(Now), "timestamptz")
	}
	return "CURRENT_TIMESTAMP"
}

// clock is for the functions that give the present, in the session's zone or in UTC.
func clock(to class, inUTC bool) func(*translator, []value) value {
	return func(t *translator, args []value) value {
		v := value{sql: invoke("timezone", "'UTC'", instant(t)), class: classDateTime}
		if !inUTC && !t.inTrial { // a trial's sessions are in UTC
			v.sql = "LOCALTIMESTAMP"
		}
		t.readsLocalClock = t.readsLocalClock || !inUTC
		if len(args) > 0 {
			v.scale = constant(t, args[0], "the precision of the clock")
		}
		if to != classDate {
			v.sql = cutOff(v.sql, v.scale)
		}
		return as(t, to, v)
	}
}

// asMoment returns a date, or a date and time.
func asMoment(t *translator, v value) value {
	switch {
	case v.class == classDate:
		return v
	case v.class == classText && v.isLiteral:
		return parseTemporal(t, classDateTime, v)
	}
	return as(t, classDateTime, v)
}

// fields has the SQL for each part of a date and time.
var fields = map[string]string{
	"year": "EXTRACT(year FROM %s)", "quarter": "EXTRACT(quarter FROM %s)", "month": "EXTRACT(month FROM %s)", "day": "EXTRACT(day FROM %s)",
	"hour": "EXTRACT(hour FROM %s)", "minute": "EXTRACT(minute FROM %s)", "second": "floor(EXTRACT(second FROM %s))",
	"microsecond":     "CAST(EXTRACT(microseconds FROM %s) AS int4) %% 1000000",
	"year of century": "CAST(EXTRACT(year FROM %s) AS int4) %% 100",
	"year_month":      "EXTRACT(year FROM %s) * 100 + EXTRACT(month FROM %[1]s)",
	"day of year":     "EXTRACT(doy FROM %s)", "day from sunday": "EXTRACT(dow FROM %s) + 1", "day from monday": "EXTRACT(isodow FROM %s) - 1",
}

func field(t *translator, unit string, v value) value {
	format, known := fields[unit]
	if !known {
		return t.refuse("the unit %s is not translated", strings.ToUpper(unit))
	}
	if _, isOfClock := unitSeconds[unit]; v.class != classDate || isOfClock || unit == "microsecond" {
		v = as(t, classDateTime, v)
	}
	return int4Of("CAST(" + fmt.Sprintf(format, v.sql) + " AS int4)")
}

// The lengths of the units.
var (
	unitSeconds = map[string]int{"second": 1, "minute": 60, "hour": 3600}
	unitDays    = map[string]int{"day": 1, "week": 7}
	unitMonths  = map[string]int{"month": 1, "quarter": 3, "year": 12}
)

// shift adds or subtracts an interval. Both sides move a day that a month lacks to that month's last.
func shift(operator string) func(*translator, []value) value {
	return func(t *translator, args []value) value {
		v, amount, unit := asMoment(t, args[0]), args[1], args[2].word()
		var (
			step     int
			stepUnit string
		)
		switch {
		case unitSeconds[unit] > 0:
			step, stepUnit = unitSeconds[unit], "seconds"
		case unitDays[unit] > 0:
			step, stepUnit = unitDays[unit], "days"
		case unitMonths[unit] > 0:
			step, stepUnit = unitMonths[unit], "months"
		default:
			return t.refuse("the unit %s is not translated", strings.ToUpper(unit))
		}
		if amount.class == classText && amount.isLiteral && plainNumber.MatchString(amount.literal) {
			amount = numberLiteral(amount.literal)
		}
		if amount.class > classInteger {
			return t.refuse("it takes %s for the length of an interval", amount.class)
		}
		interval := infix("*", as(t, classFloat, amount).sql, fmt.Sprintf("INTERVAL '%d %s'", step, stepUnit))
		if n, isConstant := amount.smallInteger(); isConstant {
			interval = fmt.Sprintf("INTERVAL '%d %s'", n*step, stepUnit)
		}
		moved := value{sql: infix(operator, as(t, classDateTime, v).sql, interval), class: classDateTime, scale: v.scale}
		if v.class == classDate && unitSeconds[unit] == 0 {
			return as(t, classDate, moved)
		}
		return moved
	}
}

func toDays(t *translator, args []value) value {
	const firstDay = "366" // MySQL counts from the year 0
	return int4Of(infix("+", infix("-", as(t, classDate, args[0]).sql, "DATE '0001-01-01'"), firstDay))
}

func lastDay(t *translator, args []value) value {
	first := invoke("date_trunc", "'month'", as(t, classDateTime, as(t, classDate, args[0])).sql)
	return value{sql: cast(infix("+", first, "INTERVAL '1 month -1 day'"), "date"), class: classDate}
}

// seconds returns SQL for the seconds in an interval, or since 1970, to the microsecond.
func seconds(sql string) string {
	return invoke("round", "CAST(CAST(EXTRACT(epoch FROM "+sql+") AS text) AS numeric)", "6")
}

func difference(t *translator, args []value) value {
	const secondsInDay = 86400
	from, to, unit := as(t, classDateTime, args[0]).sql, as(t, classDateTime, args[1]).sql, args[2].word()
	amount, step := seconds(infix("-", to, from)), unitSeconds[unit]+unitDays[unit]*secondsInDay
	if unitMonths[unit] > 0 {
		if t.isCockroachDB() { // its age of two timestamps goes by the session's zone
			t.varies("a difference in months")
		}
		amount, step = fmt.Sprintf("CAST(EXTRACT(year FROM %s) * 12 + EXTRACT(month FROM %[1]s) AS numeric)", invoke("age", to, from)), unitMonths[unit]
	}
	if step == 0 {
		return t.refuse("the unit %s is not translated", strings.ToUpper(unit))
	}
	return value{sql: invoke("div", amount, fmt.Sprint(step)), class: classInteger, width: sqltype.Numeric}
}

func unixTime(t *translator, args []value) value {
	var at value
	if len(args) == 0 {
		at.sql = instant(t)
	} else {
		at = as(t, classInstant, args[0])
	}
	v := value{sql: invoke("trunc", seconds(invoke("timezone", "'UTC'", at.sql)), fmt.Sprint(at.scale)), class: classDecimal, scale: at.scale, held: at.scale}
	if at.scale == 0 {
		v.class, v.width = classInteger, sqltype.Numeric
	}
	return v
}
