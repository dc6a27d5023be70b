package debezium

import (
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/connect"
)

// Debezium's PostgreSQL connector writes -infinity as these, whatever the unit. No MySQL date has them.
var (
	minusInfiniteDay     = events.IntValue(-2147472691)
	minusInfiniteInstant = events.IntValue(-9223372036832400000)
	minusInfiniteText    = connect.Text("-infinity").Value
)

func minusInfinity(s *connect.Schema) events.Value {
	switch s.Type {
	case connect.Int32:
		return minusInfiniteDay
	case connect.Int64:
		return minusInfiniteInstant
	default:
		return minusInfiniteText
	}
}

func isDate(c *events.Column) bool {
	return c.Type == events.Date || c.Type == events.DateTime || c.Type == events.Timestamp
}

// replaceDate returns what stands for a day that the calendar lacks.
func (e *Encoder) replaceDate(col *column, v events.Value) (connect.Datum, error) {
	warning, err := e.options.Dates.Judge(v, col.identifies)
	if err != nil {
		return connect.Datum{}, columnError{col.index, err}
	}
	e.noteConversion(col, warning)
	return connect.Datum{Value: col.zeroDate}.When(format.IsZeroDate(v)), nil
}
