package aside

import (
	"fmt"
	"slices"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
)

func TestARecordFindsItsTrigger(t *testing.T) {
	table := postgres.Name{Schema: "s", Name: "t"}
	named := func(name, oid string) store.Trigger {
		return store.Trigger{Table: table, Name: name, OID: oid, Witness: "9"}
	}
	records := []store.Trigger{named("a", "1"), named("b", "2")}
	present := []Trigger{{Trigger: named("renamed", "1"), Disabled: true}, {Trigger: named("a", "2"), Disabled: true}}
	for witness, want := range map[string][]string{
		"9":        {"renamed true", "a true"},
		"restored": {"a true", "b false"},
	} {
		var got []string
		for _, trigger := range match(records, witness, present) {
			got = append(got, fmt.Sprint(trigger.Name, " ", trigger.Disabled))
		}
		if !slices.Equal(got, want) {
			t.Errorf("witness %s: got %q, want %q", witness, got, want)
		}
	}
}
