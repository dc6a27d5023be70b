package debezium

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/connect"
)

// column is a column compiled for the row images or for the key.
type column struct {
	mapping
	// index is its position in a row, and field its name in a record.
	index int
	field string
	inKey bool
	// mask, if set, follows convert.
	mask converter
	// null is what NULL becomes, and zeroDate what a day that the calendar lacks does.
	null, zeroDate events.Value
}

var errNarrowed = errors.New("a REAL is narrowed to a float")

// compileColumn does all but masks and source types.
func (o *Options) compileColumn(t *events.Table, index int) (column, error) {
	c := &t.Columns[index]
	m, err := o.Types.mapType(c)
	switch {
	case err != nil:
		return column{}, err
	case c.Type == events.TinyInt && (c.Length == 1 || o.Columns.BooleansOfAnyWidth) && o.Columns.Booleans.match(qualified(t, c.Name)):
		m = booleanMapping
	case c.Type == events.Double && m.schema.Type == connect.Float && o.Value.Traits().Form != format.JSON:
		m.lossy, m.inspect = true, func(v events.Value) error {
			if float64(float32(v.Float())) != v.Float() {
				return errNarrowed
			}
			return nil
		}
	}
	col := column{mapping: m, index: index, field: o.FieldNames.FieldName(c.Name)}
	fallback, err := col.defaultOf(c)
	if err != nil {
		return column{}, err
	}
	if col.schema = col.schema.WithDefault(fallback); o.Comments {
		col.schema = col.schema.WithDoc(c.Comment)
	}
	switch {
	case c.Nullable:
		col.schema = col.schema.OrNull()
	case col.epoch.IsNull():
	case !fallback.IsNull():
		col.zeroDate = fallback
	default:
		col.zeroDate = col.epoch
	}
	return col, nil
}

func qualified(t *events.Table, name string) string { return t.String() + "." + name }

func (c *Columns) maskOf(name string) *Mask {
	if i := slices.IndexFunc(c.Masks, func(m Mask) bool { return m.Columns.match(name) }); i >= 0 {
		return &c.Masks[i]
	}
	return nil
}

func (c *Columns) includes(name string) bool {
	return (len(c.Include) == 0 || c.Include.match(name)) && !c.Exclude.match(name)
}

// keyOf returns the positions of the columns that key a table's records.
func (c *Columns) keyOf(t *events.Table) (key []int) {
	for _, pattern := range c.Keys {
		for i := range t.Columns {
			if pattern.MatchString(qualified(t, t.Columns[i].Name)) && !slices.Contains(key, i) {
				key = append(key, i)
			}
		}
	}
	if key == nil {
		return t.Key
	}
	return key
}

// withSourceType adds the parameters that tell a column's MySQL type.
func (o *Options) withSourceType(s *connect.Schema, c *events.Column) *connect.Schema {
	const prefix = "__debezium.source.column."
	s = s.WithParameter(prefix+"type", o.Types.typeName(c))
	if length := o.Types.length(c); length > 0 {
		s = s.WithParameter(prefix+"length", strconv.Itoa(length))
	}
	if hasScale(c) {
		s = s.WithParameter(prefix+"scale", strconv.Itoa(c.Scale))
	}
	if o.Comments && c.Comment != "" {
		s = s.WithParameter(prefix+"comment", c.Comment)
	}
	return s.WithParameter(prefix+"name", c.Name)
}

// defaultOf returns the default that Debezium puts in the schema, or NULL.
func (col *column) defaultOf(c *events.Column) (events.Value, error) {
	switch c.Default.Kind {
	case events.LiteralDefault:
		v, err := c.Parse(c.Default.Text)
		switch {
		case err != nil:
			return v, fmt.Errorf("read the default of %w", err)
		case col.isZeroDate(v):
			return connect.Datum{Value: col.epoch}.When(!c.Nullable).Value, nil
		case col.expand == nil && (col.inspect == nil || col.lossy || col.inspect(v) == nil):
			return col.converted(new(connect.Arena), v), nil
		}
	case events.NowDefault:
		if !c.Nullable || c.Type == events.DateTime {
			return col.epoch, nil
		}
	case events.NoDefault, events.ExpressionDefault:
	}
	return events.Value{}, nil
}

func (col *column) isZeroDate(v events.Value) bool { return !col.epoch.IsNull() && !v.Civil().Exists() }

func (col *column) omits(v events.Value) bool { return v.IsAbsent() && col.unavailable.IsNull() }
