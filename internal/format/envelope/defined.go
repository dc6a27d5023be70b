package envelope

import (
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/events"
)

var (
	wholeBases  = []string{"int2", "int4", "int8"}
	numberBases = []string{"int2", "int4", "int8", "float4", "float8", "numeric", "bool"}
	// encodedBases are the types for which a string is taken as base64 if the source's type is not known.
	encodedBases = []string{"bytea", "numeric", "bit", "varbit"}
)

// fromSource returns the column for values that come without a schema, and whose type in the source is known.
func (y typist) fromSource(source *events.Column, stored StoredColumn, e encoding) (column, error) {
	t := source.Type
	isText := t.IsText() || t == events.Enum || t == events.Set || t == events.JSON
	isNumber := t.IsInteger() || t == events.Year || t == events.Decimal || t == events.Float || t == events.Double
	// Text, and numbers among numbers, are judged value by value. A unit says that a number is meant as a time.
	if isJudged := isText || isNumber && slices.Contains(numberBases, stored.Base) || t.IsInteger() && e.unit != 0; !isJudged && stored.Check != nil {
		if err := stored.Check(*source); err != nil {
			return column{}, UnfitError{err}
		}
	}
	stored.Source = source
	var c column
	switch {
	case isText && slices.Contains(encodedBases, stored.Base) && e.binary == "" && e.decimal == "":
		return plain(events.Text, "text", readAny), nil
	case t == events.Decimal, t == events.BigInt && source.Unsigned && e.unit == 0 && !slices.Contains(wholeBases, stored.Base) && stored.Base != "bool":
		if e.scale < 0 {
			e.scale = source.Scale
		}
		c = untypedDecimal(e, source.Scale > 0)
	case t.IsInteger() && e.unit == 0 && (momentTypes[stored.Base] != 0 || stored.Base == "time" || stored.Base == "interval"):
		c = integerColumn(64)
	case t.IsBinary():
		c = plain(events.Blob, "bytea", untypedBytes(e))
	case t == events.Bit:
		c = bitsColumn(max(source.Length, 1))
	case t == events.Date:
		c = y.instantColumn(t, "date", always(day))
	case t == events.DateTime:
		c = y.instantColumn(t, "timestamp", datetimeUnit(source.Scale, e))
	case t == events.Timestamp:
		c = y.instantColumn(t, "timestamptz", func(int64) (time.Duration, error) { return 0, errNotString })
	case t == events.Time && stored.Base != "time":
		c = y.readerFor(StoredColumn{Type: "interval", Base: "interval"}, e)
	default:
		return y.fromTarget(stored, e), nil
	}
	return c.keeping(stored), nil
}

// datetimeUnit goes by Debezium's default: milliseconds up to three decimals, else microseconds.
// No record tells of another time.precision.mode, so only the size of a value can.
func datetimeUnit(decimals int, e encoding) unitOf {
	if e.unit != 0 {
		return always(e.unit)
	}
	confirmed := false
	return func(n int64) (time.Duration, error) {
		size := max(n, -n)
		switch {
		case decimals <= 3 && size < never:
			return time.Millisecond, nil
		case decimals <= 3, size >= never*1000, !confirmed && size > lately && size < soon:
			return 0, unfit("the value seems to be in another unit than DATETIME(%d) has by default: name the unit in receive.encodings", decimals)
		}
		confirmed = confirmed || size >= soon
		return time.Microsecond, nil
	}
}
