package postgres

import (
	"strings"
	"testing"
)

func TestHowATableWithHooksIsWritten(t *testing.T) {
	allowed, denied, inherited := replicaRole{exists: true, allowed: true}, replicaRole{exists: true}, replicaRole{exists: true, isDefault: true}
	trigger := func(enabled string) hook { return hook{kind: userTrigger, name: "t", enabled: enabled} }
	check, cascade := hook{kind: constraintTrigger, enabled: onOrigin}, hook{kind: cascadeTrigger, enabled: onOrigin}
	for name, c := range map[string]struct {
		hooks   []hook
		role    replicaRole
		replica bool
		fix     string
	}{
		"only foreign keys":                        {hooks: []hook{check, cascade}, role: allowed},
		"a trigger":                                {hooks: []hook{trigger(onOrigin)}, role: allowed, replica: true},
		"a trigger for replicas":                   {hooks: []hook{trigger(onReplica)}, role: allowed, replica: true},
		"one that is wanted or off":                {hooks: []hook{trigger("A"), trigger(disabled), check}, role: denied},
		"no privilege":                             {hooks: []hook{trigger(onOrigin)}, role: denied, fix: "GRANT SET"},
		"a trigger and a foreign key":              {hooks: []hook{trigger(onOrigin), check}, role: allowed, fix: "DISABLE TRIGGER"},
		"the setting is named":                     {hooks: []hook{trigger(onOrigin), check}, role: allowed, fix: `set target.triggers = "disable"`},
		"it has not reached this one":              {hooks: []hook{trigger(onOrigin), check}, role: replicaRole{exists: true, disables: true}, fix: "covers only"},
		"the role is the user's default":           {hooks: []hook{trigger(onOrigin), check}, role: inherited},
		"that default switches a cascade off":      {hooks: []hook{cascade}, role: inherited, fix: "ENABLE ALWAYS"},
		"an engine without the role":               {hooks: []hook{trigger("A")}, fix: "DROP TRIGGER"},
		"an engine without it, and a disabled one": {hooks: []hook{trigger(disabled), check}},
	} {
		replica, err := needsReplicaRole(Name{Schema: "s", Name: "t"}, c.hooks, c.role)
		if replica != c.replica || (err != nil) != (c.fix != "") || err != nil && !strings.Contains(err.Error(), c.fix) {
			t.Errorf("%s: got %t, %v", name, replica, err)
		}
	}
}

func TestAStepTellsTheTableThatItWrites(t *testing.T) {
	odd := Name{Schema: `a"."b`, Name: "c\\\n\""}
	for _, head := range []string{"INSERT INTO ", "UPDATE ", "DELETE FROM ", "TRUNCATE "} {
		if got, writes := writtenTable(head + odd.String() + ` AS w, "x"."y"`); !writes || got != odd {
			t.Errorf("%s gave %s", head, got)
		}
	}
	if _, writes := writtenTable("ALTER TABLE " + odd.String()); writes {
		t.Error("DDL writes rows")
	}
}
