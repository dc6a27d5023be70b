package applier

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/replicant-cdc/replicant/apply/internal/applier/fold"
	"github.com/replicant-cdc/replicant/apply/internal/applier/recovery"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/mailbox"
	"github.com/replicant-cdc/replicant/settings"
)

// converter turns source changes into changes that the target can store, and counts the values that settings alter. It does no I/O.
type converter struct {
	dialect       *postgres.Dialect
	log           *slog.Logger
	ignoreDeletes bool
	// maxMessage bounds a row. With nullOversized, a row beyond it loses its largest values.
	maxMessage    int
	nullOversized bool

	total  *atomic.Uint64
	counts map[conversion]int64
}

// conversion is a setting at work on a column.
type conversion struct {
	table  events.TableName
	column string
	by     mapping.Conversion
}

func newConverter(c Config, dialect *postgres.Dialect) *converter {
	return &converter{
		dialect:       dialect,
		log:           c.Logger,
		ignoreDeletes: c.IgnoreDeletes,
		maxMessage:    cmp.Or(int(c.MaxMessageSize), dialect.MaxMessage()),
		nullOversized: c.Rules.Oversized == "null",
		total:         c.Conversions,
		counts:        map[conversion]int64{},
	}
}

// convert leaves from as it is. If the target is known not to take the row, the result says why.
func (v *converter) convert(b *binding, from *events.Change) change {
	c := change{Row: fold.Row{Op: from.Op, Before: from.Before, After: from.After}, from: from, to: b}
	if from.Op == events.Delete && v.ignoreDeletes {
		c.outcome = ignored
		return c
	}
	if from.Op == events.Insert && fold.IsPartial(c.After) && !fillDefaults(&c) {
		c.outcome = leftToRead
		return c
	}
	if from.Table.KeyLeftOut && lacksStoredColumn(from.Table, c.Before) {
		c.refused = fmt.Errorf("the binlog names the row only by its key, of which a column is left out: "+
			"set binlog_row_image = FULL in MySQL, and run: %s --skip-changes", mailbox.ReloadCommand([]events.TableName{from.Table.TableName}))
		return c
	}
	if c.Before != nil && len(from.Table.Key) == 0 && fold.IsPartial(c.After) {
		c.After = fold.Overlay(c.Before, c.After) // the row is removed and added anew, so what is unchanged must be spelled out
	}
	c.refused = v.convertValues(&c)
	if c.refused == nil {
		c.refused = v.fitMessage(&c)
	}
	if c.refused == nil && b.spellings != nil {
		c.refused = cmp.Or(b.spellings.admit(c.Before), b.spellings.admit(c.After))
	}
	if c.refused == nil && b.replaced != nil {
		b.replaced.note(from.Before, c.Before)
		b.replaced.note(from.After, c.After)
	}
	return c
}

// lacksStoredColumn reports whether a partial image leaves out a column that the others do not determine.
func lacksStoredColumn(t *events.Table, image []events.Value) bool {
	for i, v := range image {
		if v.IsAbsent() && !t.Columns[i].Generated {
			return true
		}
	}
	return false
}

// fillDefaults gives an insert's absent columns their defaults, where those are known.
// It returns false if the target requires a value that only the Read which follows will bring.
func fillDefaults(c *change) bool {
	c.After = slices.Clone(c.After)
	for i := range c.After {
		if !c.After[i].IsAbsent() {
			continue
		}
		if value, known := c.from.Table.Columns[i].Fill(); known {
			c.After[i] = value
		} else if column := &c.to.live.Codecs[i].Target; c.from.ReadFollows && column.NotNull && !column.Computed {
			return false
		}
	}
	return true
}

func (v *converter) convertValues(c *change) error {
	key := c.from.Table.Key
	for i, codec := range c.to.live.Codecs {
		if codec.Target.Computed {
			continue
		}
		if codec.Target.Identity && changesColumn(c, i) {
			return fmt.Errorf("it changes a column that is GENERATED ALWAYS in the target: run %s",
				plan.AdviseGeneratedByDefault(c.to.live.Shape.Name, codec.Target.Name))
		}
		if c.After != nil && !codec.Passes(c.After[i]) {
			value, by, err := codec.Convert(c.After[i])
			if err != nil {
				return err
			}
			if by != "" {
				c.After = withValue(c.After, i, value)
				v.count(conversion{c.from.Table.TableName, codec.Source.Name, by})
			}
		}
		// Of the row before, only the columns that find it matter.
		if c.Before != nil && (len(key) == 0 || slices.Contains(key, i)) {
			value, by, err := codec.Convert(c.Before[i])
			if err != nil {
				return err
			}
			if value.IsAbsent() && len(key) > 0 {
				return fmt.Errorf("the change lacks key column %q", codec.Source.Name)
			}
			if by != "" {
				c.Before = withValue(c.Before, i, value)
			}
		}
	}
	return nil
}

// changesColumn reports whether an update is known to give column i a new value. In a record's old row, only the key can be trusted.
func changesColumn(c *change, i int) bool {
	key := c.from.Table.Key
	return c.Before != nil && c.After != nil && !c.After[i].IsAbsent() && !c.Before[i].Equal(c.After[i]) &&
		(slices.Contains(key, i) || c.to.feed == fromMySQL && len(key) > 0)
}

func withValue(image []events.Value, i int, value events.Value) []events.Value {
	image = slices.Clone(image)
	image[i] = value
	return image
}

// fitMessage refuses a converted change whose row does not fit a message, or leaves out its largest values
// if the settings allow. The engine would answer such a message by closing the connection.
func (v *converter) fitMessage(c *change) error {
	if mapping.MayOverflow(c.After, v.maxMessage) {
		image, nulled, err := v.fitImage(c, c.After)
		if err != nil {
			return err
		}
		c.After = image
		for _, i := range nulled {
			v.count(conversion{c.from.Table.TableName, c.from.Table.Columns[i].Name, mapping.Oversized})
		}
	}
	// A row without a key is found by its values, as they were stored.
	if len(c.from.Table.Key) == 0 && mapping.MayOverflow(c.Before, v.maxMessage) {
		image, _, err := v.fitImage(c, c.Before)
		if err != nil {
			return err
		}
		c.Before = image
	}
	return nil
}

func (v *converter) fitImage(c *change, image []events.Value) (fitted []events.Value, nulled []int, err error) {
	nulled, fits := mapping.Overflow(c.to.live.Codecs, image, v.maxMessage)
	if !fits || len(nulled) > 0 && !v.nullOversized {
		fix := `drop NOT NULL from its large columns in the target, and set target.oversized to "null"`
		if fits {
			fix = fmt.Sprintf(`set target.oversized to "null", which gives up column %q of this row`,
				c.from.Table.Columns[nulled[0]].Name)
		}
		if v.dialect.Name == postgres.CockroachDB.Name {
			fix = "raise both the cluster setting sql.conn.max_read_buffer_message_size and target.max_message_size, or " + fix
		}
		return nil, nil, fmt.Errorf("%s is larger than the %s that the target takes in one message: %s",
			recovery.Row(c.from), settings.Size(v.maxMessage), fix)
	}
	fitted = slices.Clone(image)
	for _, i := range nulled {
		fitted[i] = events.Value{}
	}
	return fitted, nulled, nil
}

func (v *converter) count(c conversion) {
	v.total.Add(1)
	v.counts[c]++
	if v.counts[c] == 1 {
		v.log.Warn("converting values that the target cannot store",
			"table", c.table.String(), "column", c.column, "setting", "target."+string(c.by))
	}
}

func (v *converter) logTotals() {
	for c, count := range v.counts {
		v.log.Warn("values were converted",
			"table", c.table.String(), "column", c.column, "setting", "target."+string(c.by), "count", count)
	}
}
