package dml

import (
	"strings"

	"github.com/replicant-cdc/replicant/internal/target"
)

// PostgreSQL's index entries end at 2,704 bytes, and MySQL's keys may be longer. A table that
// meets such a key gets a unique index on digests in place of its primary key.

// Digest returns what such an index holds of a value whose type has that name in pg_type.
func Digest(expr, base string) string {
	switch base {
	case "text", "varchar":
		// An index may not call convert_to. Once its backslashes are doubled, decode gives the bytes of a text too.
		return "sha256(decode(replace(" + expr + ", chr(92), repeat(chr(92), 2)), 'escape'))"
	case "bytea":
		return "sha256(" + expr + ")"
	}
	return expr
}

// keyFields returns the fields by which a row is found, compared as the key's index has them.
func (t *Table) keyFields() []field {
	fields := t.fields(t.Source.Key)
	for i, f := range fields {
		if t.Shape.DigestKey != "" {
			fields[i].compared = func(expr string) string { return Digest(expr, f.codec.Target.Base) }
		}
	}
	return fields
}

// keyIndex returns the parts of the key's index.
func (t *Table) keyIndex() string {
	var parts []string
	for _, f := range t.keyFields() {
		parts = append(parts, f.compare(target.Quote(f.codec.Target.Name)))
	}
	return strings.Join(parts, ", ")
}
