package store

import (
	"strings"
	"testing"
)

// The record is as this release stores it, and every later one must read it.
func TestAStoredForeignKeyIsReadWhole(t *testing.T) {
	const stored = `{"version":1,"id":"x","stream":"s","name":"fk",` +
		`"child":{"table":{"schema":"public","name":"line"},"oid":"11","columns":["item","at"],"numbers":["2","3"]},` +
		`"parent":{"table":{"schema":"public","name":"item"},"oid":"12","columns":["id","at"],"numbers":["1","2"]},` +
		`"period":true,"options":" DEFERRABLE","validated":true,"comment":"c","always_fires":true,"witness":"13"}`
	if k, err := parseForeignKey([]byte(stored)); err != nil || marshal(k) != stored {
		t.Errorf("got %s, %v", marshal(k), err)
	}
	for value, want := range map[string]string{
		`{"version":2,"child":7}`: "upgrade replicant",
		stored[:40]:               "is damaged",
		strings.Replace(stored, `["2","3"]`, "[]", 1): "is damaged",
	} {
		if _, err := parseForeignKey([]byte(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", value, err, want)
		}
	}
}
