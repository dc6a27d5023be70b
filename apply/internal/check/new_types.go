package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/columnkey"
	"github.com/replicant-cdc/replicant/internal/core/finding"
)

const profileCheck = "target.profile"

// newTypes checks the types that the profile and target.types give the tables which are yet to be created.
type newTypes struct{ *inspection }

// checkChosenTypes warns of the narrower types that target.types gives a table that is yet to be created.
func (t newTypes) checkChosenTypes(source *events.Table) {
	for i := range source.Columns {
		rule, chosen := t.mapper.Rules.TypeRule(source, i)
		have := &catalog.Column{Name: t.mapper.Column(source, i), Type: sqltype.Parse(rule.Value)}
		if chosen && t.mapper.Compatibility(source, i, have) == mapping.Narrower {
			fix := fmt.Sprintf("none is needed while all values fit; for others, remove %q from target.types", rule.Key)
			t.note(t.narrowerWarning(source, i, have, fix))
		}
	}
}

// citextSQL tells whether the extension citext is installed, whether the server has it, whether the user could install
// it, and whether the database's locale knows the case of more than ASCII. From release 13 on, it needs no superuser.
const citextSQL = `SELECT EXISTS (SELECT 1 FROM pg_extension WHERE extname = 'citext'), EXISTS (SELECT 1 FROM pg_available_extensions WHERE name = 'citext'),
current_schema() IS NOT NULL AND (current_setting('is_superuser') = 'on'
  OR current_setting('server_version_num')::int >= 130000 AND has_database_privilege(current_database(), 'CREATE')),
getdatabaseencoding() <> 'UTF8' OR lower(chr(196)) = chr(228)`

// checkCIText checks that the tables which are yet to be created can have their citext columns.
func (t newTypes) checkCIText(ctx context.Context) error {
	example := t.firstCIText()
	if example == "" || t.db.Dialect.Name != postgres.PostgreSQL.Name {
		return nil
	}
	answers, err := t.ask(ctx, citextSQL)
	if err != nil {
		return err
	}
	switch installed, available, permitted := answers[0] == "t", answers[1] == "t", answers[2] == "t"; {
	case installed:
	case !available:
		t.note(finding.Fail(profileCheck, "install PostgreSQL's contrib package on the server, or give such columns another type in target.types",
			"%s is to be citext, and the target's server lacks that extension", example).With(t.mismatchEffect()))
	case !permitted:
		t.note(finding.Fail(profileCheck, "-- As a superuser, in database "+t.database+":\nCREATE EXTENSION citext;",
			"%s is to be citext, and user %s cannot install that extension", example, t.user).With(t.mismatchEffect()))
	}
	if answers[3] != "t" {
		t.note(finding.Warn(profileCheck, "create the database with a locale such as en_US.UTF-8 or C.UTF-8, and name that in --to",
			"the target database's locale knows the case of ASCII letters only, so citext tells Ä from ä, as in %s", example))
	}
	return nil
}

func (t newTypes) firstCIText() string {
	for _, source := range t.missing {
		for i, c := range source.Columns {
			if t.mapper.Type(source, i).Kind == sqltype.CIText {
				return fmt.Sprintf("column %q of %s", c.Name, source.TableName)
			}
		}
	}
	return ""
}

// checkJoins warns of the foreign keys between new tables that cutover could not add, because of the types that their sides get.
func (t newTypes) checkJoins() {
	tables := map[events.TableName]*events.Table{}
	for _, source := range t.missing {
		tables[source.TableName] = source
	}
	for _, child := range t.missing {
		for _, k := range child.ForeignKeys {
			if parent := tables[k.Parent]; parent != nil {
				t.checkJoin(child, parent, k)
			}
		}
	}
}

func (t newTypes) checkJoin(child, parent *events.Table, k events.ForeignKey) {
	for n := range min(len(k.Columns), len(k.ParentColumns)) {
		i, j := child.ColumnIndex(k.Columns[n]), parent.ColumnIndex(k.ParentColumns[n])
		if i < 0 || j < 0 || child.Columns[i].Mask.Kind != "" || parent.Columns[j].Mask.Kind != "" {
			continue
		}
		if own, referred := t.mapper.Type(child, i), t.mapper.Type(parent, j); !joins(own.Kind, referred.Kind) {
			fix := fmt.Sprintf("add %q = %q to target.types", t.mapper.Rules.KeyName(child.TableName)+"."+child.Columns[i].Name, referred.Bare())
			t.note(finding.Warn(keysCheck, fix, "column %q of %s is to be %s and refers to column %q of %s, which is to be %s, so no foreign key can join them",
				child.Columns[i].Name, child.TableName, own, parent.Columns[j].Name, parent.TableName, referred))
		}
	}
}

// joins reports whether a foreign key's column of one kind can refer to another. It gives a type that it does not know the benefit of the doubt.
func joins(child, parent sqltype.Kind) bool {
	return child == parent || !child.IsCommon() || !parent.IsCommon() ||
		child.IsInteger() && parent.IsExact() || child.IsAnyText() && parent.IsText() || child.HasDate() && parent.HasDate()
}

// checkWideKeys warns of the patterns in target.types that match no column. A type that no column has is no sign of a slip.
func (t newTypes) checkWideKeys() {
	source := t.request.Source
	if source.Truncated || len(source.Tables) == 0 {
		return
	}
	for _, text := range slices.Sorted(maps.Keys(t.settings.Types)) {
		key, err := columnkey.Parse(text)
		if err != nil || key.Kind != columnkey.Pattern {
			continue
		}
		if !slices.ContainsFunc(source.Tables, func(table events.CapturedTable) bool { return t.mapper.Rules.Describes(key, table.Table) }) {
			t.note(finding.Warn(keysCheck, "correct or remove the key, unless such columns are yet to come",
				"target.types has the key %q, which matches no column of a captured table", text))
		}
	}
}
