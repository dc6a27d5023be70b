package target_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// topics holds what a consumer has made of a stream's records, by the name of the table. It reads no schema changes.
type topics map[string]*topic

type topic struct {
	name string
	// rows are under their keys. Without a key that is the whole row, which may occur several times.
	rows map[string][]json.RawMessage
}

type topicRecord struct {
	Topic string
	Key   json.RawMessage
	Value *struct {
		Op            string
		Before, After json.RawMessage
		Source        struct{ Table string }
	}
}

func (all topics) fold(t *testing.T, output string) {
	t.Helper()
	for line := range strings.Lines(output) {
		var r topicRecord
		rig.Must(t, json.Unmarshal([]byte(line), &r))
		if r.Value == nil {
			all.bury(r)
		} else if r.Value.Op != "" {
			all.of(t, r).apply(r)
		}
	}
}

// bury applies a tombstone, which names no table.
func (all topics) bury(r topicRecord) {
	for _, held := range all {
		if held.name == r.Topic {
			delete(held.rows, string(r.Key))
		}
	}
}

func (all topics) of(t *testing.T, r topicRecord) *topic {
	table := r.Value.Source.Table
	for other, held := range all {
		if other != table && held.name == r.Topic {
			t.Fatalf("%s and %s share the topic %s", other, table, r.Topic)
		}
	}
	if all[table] == nil {
		all[table] = &topic{rows: map[string][]json.RawMessage{}}
	}
	all[table].name = r.Topic
	return all[table]
}

func (p *topic) apply(r topicRecord) {
	isNull := func(text json.RawMessage) bool { return len(text) == 0 || string(text) == "null" }
	switch before, after := r.Value.Before, r.Value.After; {
	case r.Value.Op == "t":
		clear(p.rows)
	case isNull(r.Key):
		if held := p.rows[string(before)]; len(held) > 0 {
			p.rows[string(before)] = held[1:]
		}
		if !isNull(after) {
			p.rows[string(after)] = append(p.rows[string(after)], after)
		}
	case isNull(after):
		delete(p.rows, string(r.Key))
	default:
		p.rows[string(r.Key)] = []json.RawMessage{after}
	}
}

// diff lists how a database's tables differ from their topics. It compares the columns that a record has, of the types that read alike in both.
func (all topics) diff(t *testing.T, d *rig.MySQLDatabase) (diffs []string) {
	for _, table := range textRows(t, d, "SELECT table_name AS name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'") {
		name := table["name"].String
		want := textRows(t, d, "SELECT * FROM `"+name+"`")
		for _, row := range all[name].list() {
			var fields map[string]json.RawMessage
			rig.Must(t, json.Unmarshal(row, &fields))
			if i := slices.IndexFunc(want, func(w textRow) bool { return w.matches(fields) }); i >= 0 {
				want = slices.Delete(want, i, i+1)
			} else {
				diffs = append(diffs, fmt.Sprintf("only the topic of %s has %.400s", name, row))
			}
		}
		for _, row := range want {
			diffs = append(diffs, fmt.Sprintf("the topic of %s lacks %.400s", name, fmt.Sprint(row)))
		}
	}
	return diffs
}

func (p *topic) list() []json.RawMessage {
	if p == nil {
		return nil
	}
	return slices.Concat(slices.Collect(maps.Values(p.rows))...)
}

type textRow map[string]sql.NullString

func (w textRow) matches(fields map[string]json.RawMessage) bool {
	for name, want := range w {
		got, isThere := fields[name]
		text := string(bytes.TrimSuffix(got, []byte(".0")))
		_ = json.Unmarshal(got, &text) // a number stays as it is
		if isThere && ((string(got) != "null") != want.Valid || want.Valid && text != want.String) {
			return false
		}
	}
	return true
}

var readAlike = []string{"TINYINT", "SMALLINT", "INT", "BIGINT", "DOUBLE", "CHAR", "VARCHAR", "TEXT", "ENUM", "SET"}

func textRows(t *testing.T, d *rig.MySQLDatabase, query string) (all []textRow) {
	rows, err := d.DB.QueryContext(t.Context(), query)
	rig.Must(t, err)
	defer func() { _ = rows.Close() }()
	columns, err := rows.ColumnTypes()
	rig.Must(t, err)
	for rows.Next() {
		values := many(len(columns), func(int) any { return new(sql.NullString) })
		rig.Must(t, rows.Scan(values...))
		row := textRow{}
		for i, column := range columns {
			if slices.Contains(readAlike, column.DatabaseTypeName()) {
				row[column.Name()] = *values[i].(*sql.NullString)
			}
		}
		all = append(all, row)
	}
	rig.Must(t, rows.Err())
	return all
}
