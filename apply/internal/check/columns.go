package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/finding"
	"github.com/replicant-cdc/replicant/settings"
)

const columnsCheck = "target.columns"

// WarnsOfValues reports whether a finding only says that a column of the target takes fewer values than MySQL's.
// Every warning of columnsCheck does.
func WarnsOfValues(f events.Finding) bool {
	return f.Check == columnsCheck && f.Severity == events.Warning
}

func (t *inspection) checkShape(source *events.Table, shape *catalog.Table) {
	alter := "ALTER TABLE " + shape.Name.String()
	for i := range source.Columns {
		name := t.mapper.Column(source, i)
		if column := shape.Column(name); column == nil {
			fix := fmt.Sprintf("%s ADD COLUMN %s %s;", alter, postgres.Quote(name), t.mapper.Type(source, i))
			if i != shard.Column(source) {
				fix += " -- or to leave it out, " + mapping.AdviseLeavingOut(source, i)
			}
			t.note(finding.Fail(columnsCheck, fix,
				"table %s in the target has no column %q for column %q of %s",
				shape.Name, name, source.Columns[i].Name, source.TableName).With(t.mismatchEffect()))
		} else if !column.Computed {
			t.checkColumn(source, i, shape.Name, column)
		}
	}
	t.checkTypes(source, shape)
	key := t.mapper.Columns(source, source.Key)
	// A column that is left out takes the key with it.
	mayGo := slices.ContainsFunc(source.Key, func(i int) bool { return i != shard.Column(source) && shape.Column(t.mapper.Column(source, i)) == nil })
	if len(key) > 0 && !mayGo && !enforcesKey(shape, key) {
		columns := postgres.QuoteAll("", key)
		t.note(finding.Fail(targetCheck, fmt.Sprintf("%s ADD UNIQUE (%s);", alter, columns),
			"table %s in the target needs a primary key or a unique index on (%s), the key of %s",
			shape.Name, columns, source.TableName).With(t.mismatchEffect()))
	}
}

// enforcesKey reports whether a table of the target keeps the values of these columns unique.
func enforcesKey(shape *catalog.Table, key []string) bool {
	return shape.DigestKey != "" || catalog.SameColumns(key, shape.Key) || slices.ContainsFunc(shape.Indexes, func(x catalog.Index) bool {
		return x.Unique && x.Valid && x.Plain && catalog.SameColumns(x.Columns, key)
	})
}

// checkTypes fails what a stream refuses. The shape is nil for a table that is yet to be created.
func (t *inspection) checkTypes(source *events.Table, shape *catalog.Table) {
	for _, mismatch := range t.mapper.Mismatches(source, shape) {
		t.note(finding.Fail(columnsCheck, mismatch.Fix, "%s", mismatch.Problem).With(t.mismatchEffect()))
	}
}

func (t *inspection) checkColumn(source *events.Table, i int, table postgres.Name, have *catalog.Column) {
	column, name := &source.Columns[i], postgres.Quote(have.Name)
	alter := fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s", table, name)
	where := fmt.Sprintf("column %q of %s", column.Name, source.TableName)
	if t.mapper.Compatibility(source, i, have) == mapping.Narrower {
		t.note(t.narrower(source, i, have))
	}
	if column.Nullable && have.NotNull {
		t.note(finding.Warn(columnsCheck, alter+" DROP NOT NULL;", "%s can be NULL, and %s in the target cannot", where, name))
	}
}

// narrower advises no other type in a table that replicant did not make, since the application expects the one that it has.
func (t *inspection) narrower(source *events.Table, i int, have *catalog.Column) events.Finding {
	if record := t.known[source.TableName]; record != nil && record.Made {
		return t.narrowerWarning(source, i, have, t.retypeFix(source, i, have))
	}
	fix := "none is needed while all values fit; replicant plan counts those that do not"
	if advice := t.mapper.Codec(source, i, *have).AdviseConversion(); advice != "" {
		fix += ", and tells whether to " + advice
	}
	return t.narrowerWarning(source, i, have, fix).With(events.QuietAtStart)
}

func (t *inspection) narrowerWarning(source *events.Table, i int, have *catalog.Column, fix string) events.Finding {
	outcome := "which refuses or rounds some of its values"
	if t.settings.Rounding != "allow" {
		outcome = "so a value that does not fit stops the stream"
	}
	return finding.Warn(columnsCheck, fix, "%s, %s", mapping.Pairing(source, i, have), outcome)
}

// retypeFix does not advise against a type that was probably chosen on purpose, such as text for bytes or uuid for text.
func (t *inspection) retypeFix(source *events.Table, i int, have *catalog.Column) string {
	codec, from := t.mapper.Codec(source, i, *have), source.Columns[i].Type
	bytesAsText := from.IsBinary() && have.Type.Kind == sqltype.Text
	parsed := (from.IsBinary() || from.IsText()) && have.Type.Kind.In(sqltype.UUID, sqltype.JSON, sqltype.JSONB)
	if bytesAsText || parsed {
		return "-- None is needed while all values fit. For others: " + codec.Retype()
	}
	return codec.Retype()
}

// checkLabels warns of the labels of an ENUM that an enum type in the target lacks.
func (t *inspection) checkLabels(ctx context.Context, source *events.Table, shape *catalog.Table) error {
	for i, c := range source.Columns {
		have := shape.Column(t.mapper.Column(source, i))
		if c.Type != events.Enum || have == nil || have.Domain || have.Type.Kind.IsCommon() {
			continue
		}
		labels, err := t.ask(ctx, "SELECT enumlabel FROM pg_enum WHERE enumtypid = $1", shape.Layout.Types[have.Name].OID)
		if err != nil {
			return err
		}
		var fixes []string
		for _, label := range c.Labels {
			if len(labels) > 0 && !slices.Contains(labels, label) {
				fixes = append(fixes, fmt.Sprintf("ALTER TYPE %s ADD VALUE %s;", have.Type, postgres.Literal(label)))
			}
		}
		if len(fixes) > 0 {
			t.note(finding.Warn(columnsCheck, strings.Join(fixes, "\n"), "%s, which lacks some of its labels",
				mapping.Pairing(source, i, have)))
		}
	}
	return nil
}

// checkExtraColumns finds columns of the target's own that the stream's inserts would leave without a value.
func (t *inspection) checkExtraColumns(ctx context.Context, source *events.Table, shape *catalog.Table) error {
	var written []string
	for i := range source.Columns {
		written = append(written, t.mapper.Column(source, i))
	}
	if !slices.ContainsFunc(shape.Columns, func(c catalog.Column) bool { return c.NotNull && !slices.Contains(written, c.Name) }) {
		return nil
	}
	required, err := t.ask(ctx, `SELECT a.attname FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1 AND c.relname = $2 AND a.attnum > 0 AND NOT a.attisdropped AND a.attnotnull AND NOT a.atthasdef AND a.attidentity::text = ''`,
		shape.Name.Schema, shape.Name.Name)
	for _, name := range required {
		// The engine fills its hidden columns, which the shape leaves out.
		if c := shape.Column(name); c != nil && !c.Computed && !slices.Contains(written, name) {
			fix := fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s DROP NOT NULL;", shape.Name, postgres.Quote(name))
			cause := fmt.Sprintf("%s has no such column", source.TableName)
			if _, isLeftOut := source.LeftOut[name]; isLeftOut {
				cause = "columns.include or columns.exclude leaves it out"
			}
			t.note(finding.Fail(columnsCheck, fix, "column %q of %s in the target is NOT NULL without a default, and %s", name, shape.Name, cause))
		}
	}
	return err
}

// checkSizes warns of columns whose values can be too large. It skips an engine whose limit is about MySQL's own, a gigabyte.
func (t *inspection) checkSizes(source *events.Table) {
	limit := t.db.Dialect.MaxValue
	if limit > 512<<20 || t.settings.Oversized == "null" {
		return
	}
	if large := finding.LargerThan(source, limit); len(large) > 0 {
		t.note(finding.Warn(events.SinkSize, `target.oversized = "null" # to store NULL in place of such a value`,
			"%s of %q can hold more than the %s that %s stores, and a larger value stops the stream",
			strings.Join(large, ", "), source.TableName, settings.Size(limit), t.db.Dialect.Name).With(events.QuietAtStart))
	}
}
