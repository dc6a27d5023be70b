package aside

import (
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

func TestADefinitionIsWrittenBackWithAllItsOptions(t *testing.T) {
	for definition, want := range map[string]string{
		`FOREIGN KEY (a, "b, ""(c)") REFERENCES "s(".p(x, "PERIOD y") ON DELETE SET NULL (a) NOT VALID`: `("a", "b, ""(c)") REFERENCES "s"."p" ("x", "PERIOD y") ON DELETE SET NULL (a) NOT VALID`,
		`FOREIGN KEY (a, PERIOD b) REFERENCES p(x, PERIOD y) NOT ENFORCED`:                              `("a", PERIOD "b") REFERENCES "s"."p" ("x", PERIOD "y") NOT ENFORCED`,
		`FOREIGN KEY (a) REFERENCES p(x, y)`:                                                            "",
		`CHECK (a > b)`:                                                                                 "",
	} {
		k := Key{}
		k.Name = "fk"
		k.Child.Table, k.Parent.Table = postgres.Name{Schema: "s", Name: "c"}, postgres.Name{Schema: "s", Name: "p"}
		k.Child.Numbers, k.Parent.Numbers = []string{"1", "2"}, []string{"1", "2"}
		isRead := parseDefinition(&k.ForeignKey, definition)
		if isRead != (want != "") || isRead && k.Add() != `ALTER TABLE "s"."c" ADD CONSTRAINT "fk" FOREIGN KEY `+want {
			t.Errorf("%s: read is %t, and gives %s", definition, isRead, k.Add())
		}
	}
}
