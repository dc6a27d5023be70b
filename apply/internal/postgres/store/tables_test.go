package store

import (
	"reflect"
	"testing"
)

func TestAStoredReconciliationIsRead(t *testing.T) {
	const stored = `{"id":"x","source":{},"phase":"live","staging":"reload_a_b","replaced_letters":[7],` +
		`"reconciling":{"place":2,"linked":true,"keeps_rows":true,"pass":1,"adding":true,"after":["5","a"],"disturbed":true}}`
	table, err := Tables{}.parse([]byte(stored))
	if err != nil {
		t.Fatal(err)
	}
	want := &Reconciliation{Place: 2, Linked: true, KeepsRows: true, Pass: 1, Adding: true, After: []string{"5", "a"}, Disturbed: true}
	if !reflect.DeepEqual(table.Reconciling, want) || !reflect.DeepEqual(table.ReplacedLetters, []int64{7}) {
		t.Errorf("got %+v and %v", table.Reconciling, table.ReplacedLetters)
	}
}

func TestAStoredProfileIsRead(t *testing.T) {
	for stored, want := range map[string]bool{`{"source":{},"made":true}`: false, `{"source":{},"made":true,"for_application":true}`: true} {
		if table, err := (Tables{}).parse([]byte(stored)); err != nil || table.ForApplication != want {
			t.Errorf("%s gives %+v, %v", stored, table, err)
		}
	}
}
