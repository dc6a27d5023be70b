package journal

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
)

func TestStoredEntries(t *testing.T) {
	const version1 = `{"version":1,"what":"foreign key fk of shop.line","tables":[{"schema":"shop","name":"line"}],` +
		`"basis":"0a1b","final":true,"reopens":true,"undo":["DROP IT"]}`
	want := &Entry{
		ID: 7, State: Done, Version: 1, What: "foreign key fk of shop.line", Tables: []postgres.Name{{Schema: "shop", Name: "line"}},
		Basis: "0a1b", Final: true, Reopens: true, Undo: []string{"DROP IT"},
	}
	if got, err := parse(store.JournalRow{ID: 7, State: "done", Text: version1}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
	if text, _ := json.Marshal(want); string(text) != version1 {
		t.Errorf("the stored form has changed to %s, which needs a new version", text)
	}
	if _, err := parse(store.JournalRow{State: "done", Text: `{"version":2,"undo":{}}`}); !errors.Is(err, errNewer) {
		t.Errorf("a newer entry gives %v", err)
	}
	for _, damaged := range []store.JournalRow{{State: "done", Text: "{"}, {State: "done", Text: "{}"}, {State: "odd", Text: version1}} {
		if _, err := parse(damaged); err == nil || errors.Is(err, errNewer) {
			t.Errorf("%+v gives %v", damaged, err)
		}
	}
}
