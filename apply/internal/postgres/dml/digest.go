package dml

import (
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
)

// PostgreSQL's index entries end at 2,704 bytes, and MySQL's keys may be longer. A table that
// meets such a key gets a unique index on digests in place of its primary key.

// Digest returns what such an index holds of a value of that kind.
func Digest(expr string, kind sqltype.Kind) string {
	switch kind {
	case sqltype.Text, sqltype.VarChar:
		// An index may not call convert_to. Once its backslashes are doubled, decode gives the bytes of a text too.
		return "sha256(decode(replace(" + expr + ", chr(92), repeat(chr(92), 2)), 'escape'))"
	case sqltype.CIText:
		return Digest("lower("+expr+"::text)", sqltype.Text)
	case sqltype.Bytea:
		return "sha256(" + expr + ")"
	}
	return expr
}

// keyFields returns the fields by which a row is found, compared as the key's index has them.
func (t *Table) keyFields() []field {
	fields := t.fields(t.Source.Key)
	for i, f := range fields {
		if t.Shape.DigestKey != "" {
			fields[i].compared = func(expr string) string { return Digest(expr, f.codec.Target.Type.Kind) }
		}
	}
	return fields
}

// keyIndex returns the parts of the key's index.
func (t *Table) keyIndex() string {
	var parts []string
	for _, f := range t.keyFields() {
		parts = append(parts, f.compare(postgres.Quote(f.codec.Target.Name)))
	}
	return strings.Join(parts, ", ")
}
