package mapping

import (
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// applicationType returns the type that programs expect for column i, if that is not the lossless one. It goes
// by the definition alone, so a value may not fit, and then stops the stream.
func (m *Mapper) applicationType(t *events.Table, i int) (sqltype.Type, bool) {
	switch c := &t.Columns[i]; {
	case isFlag(t, i):
		return sqltype.Of(sqltype.Bool), true
	case c.Type == events.BigInt:
		return sqltype.Of(sqltype.Int8), true
	case c.Type == events.Time:
		return sqltype.Sized(sqltype.Time, c.Scale), true
	case c.Type == events.DateTime:
		return sqltype.Sized(sqltype.Timestamp, c.Scale), true
	case c.Type == events.Timestamp:
		return sqltype.Sized(sqltype.TimestampTZ, c.Scale), true
	case m.foldsCase(c) && hasLength(c) && m.Dialect.Name == postgres.PostgreSQL.Name: // CockroachDB has no domains
		return sqltype.CITextOf(m.Table(t.TableName).Schema, c.Length), true
	case m.foldsCase(c):
		return sqltype.Of(sqltype.CIText), true
	case hasLength(c): // char(n) would pad the values, which MySQL does not show
		return sqltype.Sized(sqltype.VarChar, c.Length), true
	}
	return sqltype.Type{}, false
}

func hasLength(c *events.Column) bool {
	return (c.Type == events.Char || c.Type == events.VarChar) && c.Length > 0
}

// isFlag reports whether column i is declared as a boolean, and is not the id of a row. MySQL 8 forgets the width of an
// unsigned TINYINT(1), so that is none. Ids stay numbers on both sides of a foreign key, whose other side may be any TINYINT.
func isFlag(t *events.Table, i int) bool {
	c := &t.Columns[i]
	declared := c.Type == events.TinyInt && c.Length == 1 && !c.Unsigned || c.Type == events.Bit && c.Length <= 1
	if !declared || c.AutoIncrement {
		return false
	}
	refers := slices.ContainsFunc(t.ForeignKeys, func(k events.ForeignKey) bool {
		return len(k.Columns) == 1 && strings.EqualFold(k.Columns[0], c.Name)
	})
	return c.Type == events.Bit || !refers && !slices.Equal(shard.OwnKey(t), []int{i})
}

// foldsCase reports whether a column is to be citext. Under a Turkish collation I and i are two letters, which citext would merge.
func (m *Mapper) foldsCase(c *events.Column) bool {
	isText := c.Type.IsText() || c.Type == events.Enum || c.Type == events.Set
	isTurkish := strings.Contains(c.Collation, "_turkish_") || strings.Contains(c.Collation, "_tr_")
	return isText && ignoresCase(c) && !isTurkish && m.Dialect.HasCIText()
}

// Fold returns a name of MySQL's as target.names has it. Like PostgreSQL with a name that is not quoted, it lowers only ASCII letters.
func (r *Rules) Fold(name string) string {
	if !r.LowerNames {
		return name
	}
	return strings.Map(func(c rune) rune {
		if 'A' <= c && c <= 'Z' {
			return c - 'A' + 'a'
		}
		return c
	}, name)
}
