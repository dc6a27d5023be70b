//go:build apps

package apps

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// answer is the outcome of one operation. The drivers under testdata print each as a line of JSON.
type answer struct {
	Operation string `json:"operation"`
	Value     any    `json:"answer"`
	Error     string `json:"error"`
}

// drive runs a driver, and returns its answers. Any other output is a complaint of the application's.
func drive(t *testing.T, interpreter rig.Interpreter, args ...string) (answers []answer) {
	t.Helper()
	printed, err := interpreter.Run(args...)
	rig.Must(t, err)
	for line := range strings.Lines(printed) {
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber() // a float64 would hide a difference between large integers
		var a answer
		if decoder.Decode(&a) != nil {
			t.Errorf("the application printed: %s", line)
			continue
		}
		answers = append(answers, a)
	}
	return answers
}

// compare fails the test unless every operation has succeeded on both sides, with the same answer.
func compare(t *testing.T, mysql, postgres []answer) {
	t.Helper()
	if len(mysql) == 0 || len(mysql) != len(postgres) {
		t.Fatalf("%d operations ran on MySQL, and %d on PostgreSQL", len(mysql), len(postgres))
	}
	for i, want := range mysql {
		got := postgres[i]
		switch diff := firstDifference(want.lines(), got.lines()); {
		case want.Error != "":
			t.Errorf("%s: it failed on MySQL: %s", want.Operation, want.Error)
		case got.Error != "":
			t.Errorf("%s: it failed on PostgreSQL: %s", want.Operation, got.Error)
		case diff != "":
			t.Errorf("%s: the answers differ %s", want.Operation, diff)
		default:
			t.Logf("same on both: %s: %.100q", got.Operation, fmt.Sprint(got.Value))
		}
	}
}

func (a answer) lines() []string {
	text, _ := json.MarshalIndent(a.Value, "", " ") // it was read from JSON
	return strings.Split(string(text), "\n")
}

// firstDifference shows where two answers part, or is empty if they are equal.
func firstDifference(mysql, postgres []string) string {
	if slices.Equal(mysql, postgres) {
		return ""
	}
	at := 0
	for at < min(len(mysql), len(postgres)) && mysql[at] == postgres[at] {
		at++
	}
	around := func(lines []string) string { return strings.Join(lines[max(at-4, 0):min(at+3, len(lines))], "\n") }
	return fmt.Sprintf("at line %d\nMySQL:\n%.1000s\nPostgreSQL:\n%.1000s", at+1, around(mysql), around(postgres))
}
