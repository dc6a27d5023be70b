package config

import (
	"reflect"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/settings"
)

func TestExplainedFileReadsBackAsWritten(t *testing.T) {
	const given = `to = "postgresql://app@db/shop"
[source]
exclude = ["shop.log"]
[target]
retry_timeout = "1m"
commit_size = "8MiB"
types = { "*.uuid" = "uuid" }
merge = [{ from = "s*.t", into = "all.t" }]
`
	var original Config
	if err := original.LoadTOML(File{Path: "given.toml", Text: given}); err != nil {
		t.Fatal(err)
	}
	c, err := original.Clone()
	if err != nil || !reflect.DeepEqual(c, &original) {
		t.Fatalf("the clone is %+v, %v", c, err)
	}
	recommendations := []settings.Recommendation{
		{Setting: "target.nul", Value: "replace", Reason: "There are NULs.", Lossy: true},
		{Setting: "target.dead_letters", Value: "true", Reason: "A switch."},
		{Setting: "target.types", Key: "shop.t.a", Value: "int2", Reason: "Both have a 2."},
		{Setting: "target.types", Key: "shop.t.b", Value: "int2", Reason: "Both have a 2."},
		{Setting: "target.types", Key: "shop.t.x\" = \n[y]", Value: "int2", Reason: "A name has a line end:\nto = 'stdout'\x00."},
		{Setting: "target.types", Key: "datetime", Value: "timestamptz", Reason: strings.Repeat("Long. ", 20)},
		{Setting: "source.exclude", Value: "shop.history", Reason: "The target keeps its own."},
	}
	if err := c.Adopt(recommendations); err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := c.WriteExplained(&text, []string{"First."}, recommendations); err != nil {
		t.Fatal(err)
	}
	var read Config
	if err := read.LoadTOML(File{Path: "written.toml", Text: text.String()}); err != nil || !reflect.DeepEqual(&read, c) {
		t.Errorf("it reads back as %+v, %v", read, err)
	}
	for _, want := range []string{
		"# First.\n\nto = ",
		"[source]\n# The target keeps its own.\nexclude = [\"shop.log\", \"shop.history\"]\n",
		"\n\n# A switch.\ndead_letters = true\n",
		"\n\n# LOSES OR CHANGES DATA. There are NULs.\nnul = \"replace\"\n\nretry_timeout",
		"\n\n# Both have a 2.\n\"shop.t.a\" = \"int2\"\n\"shop.t.b\" = \"int2\"\n\n# A name has a line end: to = 'stdout' .\n\"shop.t.x",
		" Long.\n# Long. Long.\ndatetime = ",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("it lacks %q:\n%s", want, &text)
		}
	}
	if len(original.Target.Types) != 1 {
		t.Errorf("the original has changed: %v", original.Target.Types)
	}
}

func TestAdoptRefusesANameThatReadsAsAReference(t *testing.T) {
	err := new(Config).Adopt([]settings.Recommendation{{Setting: "target.databases", Key: "shop", Value: "${env:HOME}"}})
	if err == nil || !strings.Contains(err.Error(), "reference") {
		t.Errorf("got %v", err)
	}
}
