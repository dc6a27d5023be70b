package main

import (
	"strings"
	"testing"
)

func TestAdvisedReloads(t *testing.T) {
	for message, want := range map[string]string{
		"stopped": "",
		"run: replicant reload a.b; you can skip transaction x":                                "replicant reload a.b",
		`run: replicant reload 'a.it'\''s; x' a.c (if so)`:                                     `replicant reload 'a.it'\''s; x' a.c`,
		"and run: replicant reload a.t --skip-changes":                                         "replicant reload --skip-changes a.t",
		"run `replicant reload --skip-changes a.my $table` now":                                "replicant reload --skip-changes 'a.my $table'",
		"run replicant reload for its table":                                                   "replicant reload DATABASE.TABLE",
		"`replicant reload --truncate=always a.b`; or `replicant reload --truncate=never a.b`": "replicant reload --truncate=always a.b|replicant reload --truncate=never a.b",
	} {
		if got := strings.Join(advisedReloads(message), "|"); got != want {
			t.Errorf("%s gives %s", message, got)
		}
	}
}
