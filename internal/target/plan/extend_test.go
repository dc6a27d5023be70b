package plan

import (
	"testing"

	"github.com/replicant-cdc/replicant/internal/target/catalog"
	"github.com/replicant-cdc/replicant/internal/target/mapping"
)

func TestTypesOnlyWiden(t *testing.T) {
	for _, c := range []struct{ stored, arriving, want string }{
		{"int4", "int8", "int8"},
		{"int8", "int4", ""},
		{"int8", "numeric(20,0)", "numeric(20,0)"},
		{"int4", "numeric(6,2)", "numeric(12,2)"},
		{"numeric(20,0)", "int8", ""},
		{"numeric(10,2)", "numeric(6,4)", "numeric(12,4)"},
		{"numeric", "numeric(6,4)", ""},
		{"int4", "text", "text"},
		{"text", "int4", ""},
		{"date", "timestamp", "timestamp"},
	} {
		if got := widened(&catalog.Column{Type: c.stored, Base: mapping.Base(c.stored)}, c.arriving); got != c.want {
			t.Errorf("%s with %s gives %q, want %q", c.stored, c.arriving, got, c.want)
		}
	}
}
